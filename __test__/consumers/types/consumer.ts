// What a consumer writes. It is compiled, never run.
import {
  type AgentChatCall,
  type AgentLineage,
  type AgentRecord,
  type AgentRole,
  type AgentRow,
  type AnswersPage,
  askHuman,
  type BootPacket,
  BrokerUnavailableError,
  bootPacket,
  DEFAULT_BOOT_PRIORITY,
  DEFAULT_PARK_TIMEOUT_MS,
  DispatchError,
  type DispatchRequest,
  DispatchTimeoutError,
  dataFence,
  dispatchToAgentChat,
  execSafe,
  execSafeAsync,
  lastFencedJson,
  lintPrefixSections,
  listAgentLineage,
  listAgents,
  messageAgent,
  minimalEnv,
  nodeBootReaders,
  observeAgentChatCalls,
  type ParkResult,
  PrefixLintError,
  type PrefixViolation,
  parkAgent,
  type RetireResult,
  readAnswers,
  resumeAgent,
  resumeArgs,
  retire,
  type SafeExecResult,
  spawnAsCaller,
} from "@titan-design/agent-dispatch";
import { createClient } from "@titan-design/agent-dispatch/client";
import { createHarness, defineTool, judgeToolCall } from "@titan-design/agent-dispatch/harness";
import {
  type Limits,
  limitsSchema,
  type ParsedLimits,
  parseLimits,
  resolveLimits,
} from "@titan-design/agent-dispatch/limits";
import { LimitsBlockMissingError, loadLimits } from "@titan-design/agent-dispatch/limits/node";
import { AgentFailedError, agentRun, type FailureKind } from "@titan-design/agent-dispatch/run";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** Compiles only if `value` has exactly the type `Expected`, which `any` has not. */
declare function typed<Expected>(): <Actual>(
  value: Actual,
  ...mismatch: Same<Actual, Expected> extends true ? [] : [never]
) => void;

declare const bin: string;
declare const signal: AbortSignal;

export async function verbs(record: AgentRecord, round: number) {
  const role: AgentRole = `fix-round-${round}`;
  const request: DispatchRequest = { agentChatBinPath: bin, peerName: "a", profile: "p", brief: "b", cwd: "/", role };
  const allowed = ["p"] as const;
  typed<string>()((await dispatchToAgentChat({ ...request, ...record, launchedBy: "shepherd" }, 1, allowed)).peerName);
  typed<string[]>()((await spawnAsCaller({ ...request, name: "a", remoteControl: true }, 1)).lines);
  typed<AgentRow[]>()(await listAgents(bin, 1, { includeRetired: true }, signal));
  typed<AgentLineage>()(await listAgentLineage(bin, 1));
  typed<RetireResult>()(await retire(bin, "a", 1, { force: true, caller: "b" }, signal));
  typed<ParkResult>()(await parkAgent(bin, "a", DEFAULT_PARK_TIMEOUT_MS, { noFixRoundCheck: true }));
  typed<string[]>()((await resumeAgent(bin, "a", "text", 1, { launchedBy: "shepherd" })).lines);
  typed<Promise<void>>()(messageAgent(bin, "a", "text", 1, { source: "console" }));
  typed<string>()(await askHuman(bin, { as: "a", text: "?", options: ["yes"] }, 1));
  typed<AnswersPage>()(await readAnswers(bin, "a", undefined, 1));
  typed<() => void>()(observeAgentChatCalls((call) => typed<AgentChatCall>()(call)));
  typed<SafeExecResult>()(execSafe(bin, resumeArgs("id", "text"), minimalEnv(), 1));
  typed<SafeExecResult>()(await execSafeAsync(bin, allowed, process.env, 1, "input", "/", signal));

  // @ts-expect-error: not a wake source
  await messageAgent(bin, "a", "text", 1, { source: "cron" });
  // @ts-expect-error: the timeout is required
  await parkAgent(bin, "a");
  // @ts-expect-error: not a role
  await dispatchToAgentChat({ ...request, role: "boss" }, 1, allowed);
}

export function rows(row: AgentRow): AgentRow {
  typed<string | null | undefined>()(row.predecessor);
  typed<boolean | undefined>()(row.retired);
  const names = { name: "", agentId: "", state: "", presence: "", status: "", profile: "", surface: "" };
  return { ...names, cwd: "", sessionId: "", generation: 1 };
}

export class Held extends DispatchError {
  override name = "Held";
}

export function errors(error: unknown): Error[] {
  if (error instanceof DispatchError) typed<boolean | undefined>()(error.retryable);
  if (error instanceof AgentFailedError) typed<FailureKind>()(error.kind);
  const violations: PrefixViolation[] = error instanceof PrefixLintError ? error.violations : lintPrefixSections([]);
  return [
    new DispatchTimeoutError("late"),
    new BrokerUnavailableError("down", { cause: error }),
    new LimitsBlockMissingError("none"),
    new PrefixLintError(violations),
  ];
}

export function briefs(verify: string | undefined) {
  typed<unknown>()(lastFencedJson(dataFence("log", "")));
  const readers = nodeBootReaders({ repoRoot: "/", gitBin: bin, readTask: (id) => ({ id, estimate: 2 }) });
  const options = { priority: DEFAULT_BOOT_PRIORITY, caps: { plan: 10 } };
  typed<BootPacket>()(bootPacket({ task: { id: "T-1" }, repo: { verify }, readers, options }));
  // @ts-expect-error: not a section
  bootPacket({ task: { id: "T-1" }, repo: {}, readers, options: { priority: ["readme"] } });
}

export const configSchema = z.object({ port: z.number(), limits: limitsSchema.optional() });

export function gate(config: z.infer<typeof configSchema>) {
  const block: Limits | undefined = config.limits;
  typed<ParsedLimits>()(loadLimits("limits.json", { key: "limits" }));
  const result = resolveLimits(parseLimits(block), {
    pool: "main",
    now: new Date(),
    answeredQuestions: new Set(["q"]),
  });
  // @ts-expect-error: a closed result has no limits
  result.limits;
  if (result.open) typed<number>()(result.limits.ceiling_five_hour);
  else typed<string>()(result.reason);
  return result;
}

export const client = createClient({ binPath: fakeAgentChat().binPath, allowedProfiles: ["p"] });
export const harness = createHarness({ provider: "claude" });
export const double = defineTool({
  name: "double",
  description: "Doubles a number",
  inputSchema: z.object({ number: z.number() }),
  handler: ({ number }) => number * 2,
});

export async function runs() {
  typed<AgentRow | undefined>()(await client.agent("a", { signal }));
  const answer = await agentRun("?", z.object({ files: z.array(z.string()) }));
  typed<string[]>()(answer.value.files);
  typed<unknown>()((await agentRun("?", { type: "object" })).value);
  const verdict = judgeToolCall({ cwd: "/", toolIntents: ["readRepo"] }, { tool: "Read", input: {} });
  if (!verdict.allow) typed<string>()(verdict.reason);
  // @ts-expect-error: not a provider
  createHarness({ provider: "other" });
  const result = await harness.run({
    cwd: "/",
    prompt: { userPrompt: "?" },
    toolIntents: ["mcp"],
    tools: [double],
    outputSchema: z.boolean(),
    onEvent: (event) => event.type === "text_delta" && typed<string>()(event.text),
  });
  typed<boolean | undefined>()(result.output);
  return [answer, result] as const;
}

export async function gates(row: AgentRow): Promise<void> {
  const request = { peerName: "a", profile: "p", brief: "Go.", cwd: "." };
  const joined = await client.dispatch(request, { ifExists: "join", beforeSend: async () => ({ configDir: "/a" }) });
  typed<AgentRow | undefined>()(joined.row);
  await client.dispatch(request, { beforeSend: async () => {} });
  await client.wake("a", "Go.", { beforeSend: ({ via }) => typed<"message" | "resume">()(via) });
  typed<Date>()(client.status().since);
  // The known states are offered, and a newer broker's still fit.
  typed<"exited">()(row.state as Extract<AgentRow["state"], "exited">);
  row.state = "hibernating";
  // @ts-expect-error: the key is configDir
  await client.dispatch({ peerName: "a", profile: "p", brief: "Go.", cwd: ".", config_dir: "/a" });
}
