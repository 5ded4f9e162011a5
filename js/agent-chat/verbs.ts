import { addon } from "../addon.js";
import type {
  AgentReport,
  AnswersPage,
  AskRequest,
  DispatchRequest,
  DispatchResult,
  LaunchedBy,
  MessageOptions,
  ParkOptions,
  RetireOptions,
  RetireResult,
  SpawnAsCallerRequest,
} from "../generated/agent-chat.js";
import { DispatchError } from "../generated/errors.js";
import type { AgentRow } from "../generated/roster.js";
import type { Job } from "../job.js";
import { checkSignal } from "../options.js";
import { type Answer, awaitCall, type Listener } from "./call.js";
import { type ChatHost, chatHost, identityIn } from "./environment.js";
import type { AgentLineage } from "./roster.js";

/** The agent that was started, and what the CLI said. Its lines keep their indentation. */
export interface SpawnAsCallerResult extends AgentReport {}
/** The agent that was resumed, and what the CLI said. */
export interface ResumeAgentResult extends AgentReport {}
/** The agent that was parked, and what the CLI said. */
export interface ParkResult extends AgentReport {}

/** A timeout that suits `parkAgent`, which is the time that the CLI itself waits for the broker. */
export const DEFAULT_PARK_TIMEOUT_MS = 60_000;

type Context = [host: ChatHost, timeoutMs: number, aborted: boolean, listener: Listener];

function run<T>(
  timeoutMs: number,
  signal: AbortSignal | undefined,
  start: (context: Context) => Job,
): Promise<Answer<T>> {
  checkSignal(signal, DispatchError);
  return awaitCall((aborted, listener) => start([chatHost(), timeoutMs, aborted, listener]), signal, {
    runsAtOnce: true,
  });
}

/**
 * Starts an agent, if its profile is in `allowedProfiles` and is installed as headless. The brief goes on stdin.
 * After a `DispatchTimeoutError` the agent may be running, so read the roster before trying again.
 */
export async function dispatchToAgentChat(
  request: DispatchRequest,
  timeoutMs: number,
  allowedProfiles: readonly string[],
  signal?: AbortSignal,
): Promise<DispatchResult> {
  const { value } = await run<DispatchResult>(timeoutMs, signal, (context) =>
    addon().dispatch(context, request, allowedProfiles),
  );
  return value;
}

/** Starts an agent on behalf of the agent that this process runs in, with any profile and on any surface. */
export async function spawnAsCaller(
  request: SpawnAsCallerRequest,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<SpawnAsCallerResult> {
  const { value } = await run<AgentReport>(timeoutMs, signal, (context) =>
    addon().spawnAsCaller(context, request, identityIn(process.env)),
  );
  return value;
}

/**
 * Reads the roster; with `includeRetired` a name can appear more than once. It is never cached, and a read blocks the
 * broker: `./client` shares one between callers.
 */
export async function listAgents(
  agentChatBinPath: string,
  timeoutMs: number,
  options?: { includeRetired?: boolean | undefined },
  signal?: AbortSignal,
): Promise<AgentRow[]> {
  const { rows } = await run(timeoutMs, signal, (context) => addon().listAgents(context, agentChatBinPath, options));
  return rows;
}

/** Reads the roster with its retired agents, or without them from a CLI that is too old. */
export async function listAgentLineage(
  agentChatBinPath: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<AgentLineage> {
  const { rows, value: complete } = await run<boolean>(timeoutMs, signal, (context) =>
    addon().listLineage(context, agentChatBinPath),
  );
  return { rows, complete };
}

/** Ends an agent for good and frees its name. */
export async function retire(
  agentChatBinPath: string,
  name: string,
  timeoutMs: number,
  options?: RetireOptions,
  signal?: AbortSignal,
): Promise<RetireResult> {
  const { value } = await run<RetireResult>(timeoutMs, signal, (context) =>
    addon().retire(context, agentChatBinPath, name, options),
  );
  return value;
}

/** Frees the worktree of an agent that has exited. The agent keeps its name and can be resumed. */
export async function parkAgent(
  agentChatBinPath: string,
  name: string,
  timeoutMs: number,
  options?: ParkOptions,
  signal?: AbortSignal,
): Promise<ParkResult> {
  const { value } = await run<AgentReport>(timeoutMs, signal, (context) =>
    addon().park(context, agentChatBinPath, name, options),
  );
  return value;
}

/** Continues the conversation of an agent that has exited. The message stays out of the process table. */
export async function resumeAgent(
  agentChatBinPath: string,
  name: string,
  message: string,
  timeoutMs: number,
  launch?: LaunchedBy,
  signal?: AbortSignal,
): Promise<ResumeAgentResult> {
  const { value } = await run<AgentReport>(timeoutMs, signal, (context) =>
    addon().resume(context, agentChatBinPath, name, message, launch),
  );
  return value;
}

/**
 * Sends text to a live agent, keeping it out of the process table. After a `DispatchTimeoutError` it may have been
 * delivered, and the roster cannot tell.
 */
export async function messageAgent(
  agentChatBinPath: string,
  name: string,
  text: string,
  timeoutMs: number,
  options?: MessageOptions,
  signal?: AbortSignal,
): Promise<void> {
  await run(timeoutMs, signal, (context) => addon().message(context, agentChatBinPath, name, text, options));
}

/** Puts a question to the human and gives its id. It does not wait for the reply: see `readAnswers`. */
export async function askHuman(
  agentChatBinPath: string,
  request: AskRequest,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<string> {
  const { value } = await run<string>(timeoutMs, signal, (context) => addon().ask(context, agentChatBinPath, request));
  return value;
}

/** Reads the replies to questions asked under `label`, starting after the reply `since`. */
export async function readAnswers(
  agentChatBinPath: string,
  label: string,
  since: string | undefined,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<AnswersPage> {
  const { value } = await run<AnswersPage>(timeoutMs, signal, (context) =>
    addon().answers(context, agentChatBinPath, label, since),
  );
  return value;
}

/** Withdraws a question. */
export async function dismissAsk(
  agentChatBinPath: string,
  msgId: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<void> {
  await run(timeoutMs, signal, (context) => addon().dismiss(context, agentChatBinPath, msgId));
}
