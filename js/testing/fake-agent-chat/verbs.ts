// What the broker does for each verb, and what the CLI prints of it.
import { type Command, failed, lastValue, type Output, printed } from "./commands.js";
import type { Profile } from "./profiles.js";
import { change, hexId, Roster, type StoredAgent } from "./roster.js";
import type { FakeAgent, FakeAsk, FakeEffect, FakeVerb } from "./types.js";

/** A command, with all that the broker needs from outside the journal, so that every replay gives the same result. */
export interface Request extends Command {
  callId: string;
  /** The agent, label or message id that the command is about. */
  subject: string;
  /** The brief, message or question. */
  text: string;
  cwd: string;
  caller: string;
  profile?: Profile | string;
}

interface Answer {
  msgId: string;
  questionId: string;
  outcome: "answered" | "dismissed";
  text: string;
  by: "human";
  at: number;
}

/** What a verb acts on. */
export class BrokerState {
  readonly roster = new Roster();
  readonly asks = new Map<string, FakeAsk>();
  readonly answers: Answer[] = [];
  readonly effects: FakeEffect[] = [];
  /** For each message id, how many answers `--since` passes over. */
  readonly answersBefore = new Map<string, number>();
  now = 0;

  nextMsgId(answersBefore = this.answers.length): string {
    const msgId = hexId(2 ** 30 + this.answersBefore.size);
    this.answersBefore.set(msgId, answersBefore);
    return msgId;
  }

  /** Closes a question, if it is open. */
  settle(questionId: string, outcome: Answer["outcome"], text: string): FakeAsk | undefined {
    const ask = this.asks.get(questionId);
    if (ask?.state !== "open") return undefined;
    ask.state = outcome;
    const msgId = this.nextMsgId(this.answers.length + 1);
    this.answers.push({ msgId, questionId, outcome, text, by: "human", at: this.now });
    return ask;
  }

  record({ verb, callId, text }: Request, { name, agentId }: { name: string; agentId?: string }): void {
    const details = { ...(agentId !== undefined && { agentId }), ...(text !== "" && { text }) };
    this.effects.push({ verb: verb as FakeEffect["verb"], name, ...details, callId, at: this.now });
  }
}

const ASK_LABEL = /^[a-z0-9][a-z0-9._-]{0,47}$/;
const MAX_ASK_LENGTH = 4000;
const MAX_OPEN_ASKS = 20;
const NOT_DONE: Partial<Record<FakeVerb, string>> = {
  spawn: "Not spawned",
  retire: "Not retired",
  park: "Not parked",
  resume: "Not resumed",
  send: "Not delivered",
};

/** How the CLI prints a refusal. `lastLine` is a spawn's code or what a resume knows of the transcript. */
export function refusal(verb: FakeVerb, reason: string, lastLine?: string): Output {
  const last = lastLine ?? (verb === "resume" ? "transcript: not looked up" : undefined);
  const prefix = NOT_DONE[verb];
  return prefix === undefined ? failed(reason) : printed([`${prefix}: ${reason}`, ...(last ? [last] : [])], 1);
}

const noAgent = ({ verb, subject }: Request): Output => refusal(verb, `no agent named "${subject}"`);

function holder(brokerState: BrokerState, name: string): StoredAgent | undefined {
  const agent = brokerState.roster.newest(name);
  return agent?.state === "retired" ? undefined : agent;
}

function spawn(brokerState: BrokerState, request: Request, state: "live" | "spawning"): Output {
  const { subject: name, profile = "no profile" } = request;
  if (typeof profile === "string") return refusal("spawn", profile);
  if (holder(brokerState, name)) {
    return refusal("spawn", `the name "${name}" is held by a live agent; retire it or choose another`);
  }
  const account = lastValue(request, "--account") ?? null;
  const host = lastValue(request, "--host");
  const agent = brokerState.roster.add(
    {
      name,
      state,
      profile: request.operands[1] ?? "",
      surface: lastValue(request, "--surface") ?? profile.surface,
      model: profile.model,
      cwd: request.cwd,
      spawnedBy: request.caller,
      launchedBy: lastValue(request, "--launched-by") ?? null,
      account,
      worktree: profile.isolation === "worktree" ? "on-disk" : "none",
    },
    brokerState.now,
  );
  brokerState.record(request, agent);
  const spawned = `Spawned ${name} (${agent.agentId})${host ? ` on ${host}` : ""}.`;
  return printed(account === null ? [spawned] : [`account: ${account}`, spawned]);
}

function filtered(brokerState: BrokerState, request: Request): FakeAgent[] {
  const name = lastValue(request, "--name");
  const prefix = lastValue(request, "--prefix") ?? "";
  const spawner = request.flags["--mine"] ? request.caller : lastValue(request, "--spawner");
  const { "--state": states, "--include-retired": includeRetired } = request.flags;
  return brokerState.roster
    .rows()
    .filter((row) => includeRetired || !row.retired)
    .filter((row) => (name ?? row.name) === row.name && row.name.startsWith(prefix))
    .filter((row) => (spawner ?? row.spawnedBy) === row.spawnedBy && (states?.includes(row.state) ?? true));
}

function ls(brokerState: BrokerState, request: Request): Output {
  const rows = filtered(brokerState, request).map(({ worktree: _, ...row }) => row);
  if (request.flags["--json"]) return printed([JSON.stringify(rows, null, 2)]);
  return printed(rows.map((row) => [row.name, row.status, row.profile, row.cwd].join("  ")));
}

function retire(brokerState: BrokerState, request: Request): Output {
  const finished = () => filtered(brokerState, request).filter((row) => row.state === "exited");
  const names = request.flags["--finished"] ? finished().map((row) => row.name) : [request.subject];
  const lines: string[] = [];
  for (const name of names) {
    const agent = holder(brokerState, name);
    if (!agent) return noAgent(request);
    lines.push(request.flags["--dry-run"] ? `Would retire ${name}.` : `Retired ${name}.`);
    if (request.flags["--dry-run"]) continue;
    change(agent, { state: "retired" }, brokerState.now);
    brokerState.record(request, agent);
  }
  return printed(lines);
}

function park(brokerState: BrokerState, request: Request): Output {
  const name = request.subject;
  const agent = holder(brokerState, name);
  if (!agent) return noAgent(request);
  if (agent.state !== "exited") {
    return refusal("park", `${name} is ${agent.state}; park takes only an agent whose process has exited`);
  }
  if (agent.worktree === "none") return refusal("park", `${name} holds no worktree agent-chat allocated`);
  if (agent.worktree === "parked") return refusal("park", `the worktree of ${name} is not on disk; nothing to park`);
  agent.worktree = "parked";
  brokerState.record(request, agent);
  return printed([`Parked ${name}.`, `Bring it back with: agent-chat agent resume ${name}`]);
}

function resume(brokerState: BrokerState, request: Request, state: "live" | "spawning"): Output {
  const name = request.subject;
  const agent = brokerState.roster.newest(name);
  if (!agent) return noAgent(request);
  if (agent.state === "retired") {
    return refusal("resume", `${name} was retired, which gave up its name. Spawn a new agent instead.`);
  }
  if (agent.state !== "exited") return refusal("resume", `${name} is already live; message it instead`);
  if (!agent.transcriptExists) {
    return refusal("resume", `${name} has no conversation to resume`, `no transcript found at ${agent.transcriptPath}`);
  }
  const surface = lastValue(request, "--surface") ?? "headless";
  change(agent, { state, surface, worktree: agent.worktree === "none" ? "none" : "on-disk" }, brokerState.now);
  brokerState.record(request, agent);
  return printed([
    `Resumed ${name} on its existing conversation, keeping its name. Reach it with chat_send.`,
    `transcript found: ${agent.transcriptPath}`,
  ]);
}

function send(brokerState: BrokerState, request: Request): Output {
  const agent = brokerState.roster.newest(request.subject);
  if (agent?.state !== "live") return refusal("send", `no active session named "${request.subject}"`);
  brokerState.record(request, agent);
  return printed([`Delivered to ${agent.name} (msg_id ${brokerState.nextMsgId()}).`]);
}

function ask(brokerState: BrokerState, request: Request): Output {
  const { subject: label, text } = request;
  if (!ASK_LABEL.test(label)) return failed(`the label "${label}" does not match ${ASK_LABEL.source}`);
  if (holder(brokerState, label)) return failed(`the label "${label}" is an agent's name`);
  if (text.length > MAX_ASK_LENGTH) return failed(`the question is longer than ${MAX_ASK_LENGTH} characters`);
  const open = [...brokerState.asks.values()].filter((each) => each.as === label && each.state === "open");
  if (open.length >= MAX_OPEN_ASKS) return failed(`"${label}" already has ${MAX_OPEN_ASKS} open asks`);
  const msgId = brokerState.nextMsgId();
  const recommended = lastValue(request, "--recommended");
  const task = lastValue(request, "--task");
  const details = { ...(recommended !== undefined && { recommended }), ...(task !== undefined && { task }) };
  brokerState.asks.set(msgId, {
    msgId,
    as: label,
    text,
    options: request.flags["--option"] ?? [],
    ...details,
    state: "open",
  });
  brokerState.record(request, { name: label });
  return printed([request.flags["--json"] ? JSON.stringify({ msgId }) : msgId]);
}

function answers(brokerState: BrokerState, request: Request): Output {
  const since = lastValue(request, "--since");
  const start = since === undefined ? 0 : brokerState.answersBefore.get(since);
  if (start === undefined) return failed(`no message ${since}`);
  const page = brokerState.answers
    .slice(start)
    .filter((answer) => brokerState.asks.get(answer.questionId)?.as === request.subject)
    .slice(0, Number(lastValue(request, "--limit") ?? 50));
  if (request.flags["--json"]) return printed([JSON.stringify({ answers: page, next: page.at(-1)?.msgId })]);
  return printed(page.map((answer) => [answer.msgId, answer.questionId, answer.outcome, answer.text].join("  ")));
}

function dismiss(brokerState: BrokerState, request: Request): Output {
  const dismissed = brokerState.settle(request.subject, "dismissed", "");
  if (!dismissed) return failed(`no open question ${request.subject}`);
  brokerState.record(request, { name: dismissed.as });
  return printed([`Dismissed ${request.subject}.`]);
}

/** Each verb's action. `state` is what a spawned or resumed agent becomes. */
export const ACTIONS: Record<FakeVerb, typeof spawn> = { spawn, ls, retire, park, resume, send, ask, answers, dismiss };
