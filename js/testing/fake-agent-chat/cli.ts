// One run of the executable.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Broker, callJournal } from "./broker.js";
import { type Command, failed, lastValue, type Output, parse } from "./commands.js";
import { findProfile, SURFACES } from "./profiles.js";
import { STATUS_OF_STATE } from "./roster.js";
import type { FakeVerb } from "./types.js";
import { type Request, refusal } from "./verbs.js";

/** How long each verb waits for the broker, and what it then says. */
const NO_REPLY: Record<FakeVerb, [ms: number, line: string]> = {
  spawn: [60_000, "broker did not answer spawn_result"],
  retire: [60_000, "broker did not answer spawn_result"],
  resume: [
    60_000,
    "broker did not answer spawn_result: the broker may still resume <name>. Before retrying, check the roster.",
  ],
  park: [60_000, "the broker did not answer park; it may predate CC-282, so restart the broker"],
  ls: [30_000, "broker did not answer agents_result"],
  send: [5_000, "broker did not answer send_result"],
  dismiss: [5_000, "broker did not answer answer_result"],
  ask: [5_000, "broker too old: it did not answer service_ask; it needs a restart"],
  answers: [5_000, "broker too old: it did not answer answers_since; it needs a restart"],
};

const CONNECTION_LOST = "broker restarting: the connection to the agent-chat broker was lost";
const STDIN_FLAGS = ["--brief-stdin", "--message-stdin", "--text-stdin"];
const STOCK_WAKE_TEXT = "You have been resumed. Carry on with your task.";

/** Runs the command in `process.argv` against the double whose folder is `home`. */
export function main(home: string, lacks: readonly string[]): void {
  const at = Date.now();
  const id = `${process.pid}-${process.hrtime.bigint()}`;
  const argv = process.argv.slice(2);
  const parsed = parse(argv, lacks);
  const command = "verb" in parsed ? parsed : undefined;
  const stdin = STDIN_FLAGS.some((flag) => command?.flags[flag]) ? readFileSync(0, "utf8") : "";
  // macOS gives every process the first of these.
  const { __CF_USER_TEXT_ENCODING: _, ...env } = process.env as Record<string, string>;
  const calls = callJournal(home);
  calls.append({
    id,
    ...(command && { verb: command.verb }),
    argv,
    stdin,
    cwd: process.cwd(),
    env,
    pid: process.pid,
    at,
  });

  const { stdout, stderr, status } =
    "verb" in parsed ? (inputError(parsed, stdin) ?? callBroker(home, toRequest(home, id, parsed, stdin))) : parsed;
  writeFileSync(1, stdout);
  writeFileSync(2, stderr);
  calls.append({ id, status });
  process.exitCode = status;
}

/** What the CLI itself refuses, before it contacts the broker. */
function inputError(command: Command, stdin: string): Output | undefined {
  const { verb, operands, flags } = command;
  const blank = stdin.trim() === "";
  if (flags["--brief-stdin"] && operands.length > 2) {
    return failed("--brief-stdin reads the brief from stdin; do not also pass it as arguments");
  }
  if (flags["--brief-stdin"] && blank) return failed("--brief-stdin got an empty brief on stdin");
  if (flags["--message-stdin"] && flags["--message"]) {
    return failed("--message-stdin reads the message from stdin; do not also pass --message");
  }
  if (flags["--message-stdin"] && blank) return failed("--message-stdin got an empty message on stdin");
  if (verb === "ask" && textOf(command, stdin).trim() === "") {
    return failed("the question is empty: pass words or --text-stdin", 2);
  }
  if (verb === "retire" && operands.length === (flags["--finished"] ? 1 : 0)) {
    return failed("Invalid arguments: pass either a name or --finished", 64);
  }
  if (!/^[1-9]\d*$/.test(lastValue(command, "--limit") ?? "1")) return failed("--limit must be a number above 0", 2);
  const choices = {
    "--surface": SURFACES,
    "--source": ["watchdog", "shepherd", "console"],
    "--spawned-as": ["shepherd", "burndown"],
    "--state": Object.keys(STATUS_OF_STATE),
    "--format": ["line"],
  };
  for (const [flag, allowed] of Object.entries(choices)) {
    if (flags[flag]?.every((value) => allowed.includes(value)) ?? true) continue;
    const reason = `${flag} must be one of ${allowed.join(", ")}`;
    return verb === "resume" ? failed(`Invalid arguments: ${reason}`, 64) : failed(reason);
  }
  return undefined;
}

function textOf(command: Command, stdin: string): string {
  const { verb, operands, flags } = command;
  switch (verb) {
    case "spawn":
      return flags["--brief-stdin"] ? stdin.replace(/\r?\n$/, "") : operands.slice(2).join(" ");
    case "resume":
      return flags["--message-stdin"] ? stdin : (lastValue(command, "--message") ?? STOCK_WAKE_TEXT);
    case "ask":
      return flags["--text-stdin"] ? stdin : operands.join(" ");
    default:
      return operands.slice(1).join(" ");
  }
}

function toRequest(home: string, callId: string, command: Command, stdin: string): Request {
  const [first, profile = ""] = command.operands;
  return {
    ...command,
    callId,
    subject: lastValue(command, "--as") ?? lastValue(command, "--name") ?? first ?? "",
    text: textOf(command, stdin),
    cwd: process.cwd(),
    caller: process.env.AGENT_CHAT_NAME || "human",
    ...(command.verb === "spawn" && { profile: findProfile(join(home, "profiles"), profile) }),
  };
}

function callBroker(home: string, request: Request): Output {
  const { verb, subject } = request;
  const broker = new Broker(home, request.callId);
  broker.submit({ type: "request", request, delayed: false }, Date.now());
  if (broker.fault?.kind === "delay") {
    sleep(broker.fault.ms);
    broker.submit({ type: "request", request, delayed: true }, Date.now());
  }

  const { fault } = broker;
  const isService = verb === "ask" || verb === "answers";
  const [patienceMs, noReply] = NO_REPLY[verb];
  const giveUp = (ms = patienceMs): Output => {
    sleep(ms);
    return failed(noReply.split("<name>").join(subject), isService ? 69 : 1);
  };
  switch (fault?.kind) {
    case "refuse": {
      const retryable = fault.retryable === undefined ? "" : ` retryable: ${fault.retryable}`;
      return refusal(
        verb,
        fault.reason,
        verb === "spawn" && fault.code ? `code: ${fault.code}${retryable}` : undefined,
      );
    }
    case "down":
      if (process.env.AGENT_CHAT_NO_AUTOSTART !== "1") {
        return failed("could not reach or start the agent-chat broker", isService ? 69 : 1);
      }
      return failed(
        "broker unavailable: no broker is listening and AGENT_CHAT_NO_AUTOSTART=1 forbids starting one",
        verb === "ls" || verb === "spawn" || verb === "send" ? 1 : 69,
      );
    case "restarting":
      return failed(`${CONNECTION_LOST} and is being re-established. This ${verb} was NOT sent; retry it within 9 s.`);
    case "lost-reply":
      return failed(
        `${CONNECTION_LOST} before its reply arrived. Delivery is unknown — it may already have been received and ` +
          "acted on. Check before retrying; the broker should be reachable again within 9 s.",
      );
    case "silent":
    case "drop":
      return giveUp(fault.giveUpMs);
    case "output":
      return { stdout: fault.stdout ?? "", stderr: fault.stderr ?? "", status: fault.status ?? 0 };
    case "late":
      if (fault.ms > (fault.giveUpMs ?? patienceMs)) return giveUp(fault.giveUpMs);
      sleep(fault.ms);
      break;
    case "slow-reply":
      sleep(fault.ms);
      break;
  }
  while (broker.reply === undefined) {
    sleep(1);
    broker.catchUp(Date.now());
  }
  return broker.reply;
}

function sleep(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
