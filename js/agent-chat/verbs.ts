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
import type { AgentRow } from "../generated/roster.js";
import { type Job, native } from "../native.js";
import { type Answer, awaitCall } from "./call.js";
import { chatHost, identityIn } from "./environment.js";
import type { AgentLineage } from "./roster.js";

/** The agent that was started, and what the CLI said. Its lines keep their indentation. */
export interface SpawnAsCallerResult extends AgentReport {}
/** The agent that was resumed, and what the CLI said. */
export interface ResumeAgentResult extends AgentReport {}
/** The agent that was parked, and what the CLI said. */
export interface ParkResult extends AgentReport {}

/** A timeout that suits `parkAgent`, which is the time that the CLI itself waits for the broker. */
export const DEFAULT_PARK_TIMEOUT_MS = 60_000;

type Verb =
  | "dispatch"
  | "spawnAsCaller"
  | "listAgents"
  | "listLineage"
  | "retire"
  | "park"
  | "resume"
  | "message"
  | "ask"
  | "answers"
  | "dismiss";

function run<T>(
  verb: Verb,
  timeoutMs: number,
  signal: AbortSignal | undefined,
  ...args: unknown[]
): Promise<Answer<T>> {
  const addon = native<Record<Verb, (...args: unknown[]) => Job>>();
  return awaitCall(
    (aborted, listener) => addon[verb]([chatHost(), timeoutMs, aborted, listener], ...args),
    signal,
    true,
  );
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
  return (await run<DispatchResult>("dispatch", timeoutMs, signal, request, allowedProfiles)).value;
}

/** Starts an agent on behalf of the agent that this process runs in, with any profile and on any surface. */
export async function spawnAsCaller(
  request: SpawnAsCallerRequest,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<SpawnAsCallerResult> {
  return (await run<AgentReport>("spawnAsCaller", timeoutMs, signal, request, identityIn(process.env))).value;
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
  return (await run("listAgents", timeoutMs, signal, agentChatBinPath, options)).rows;
}

/** Reads the roster with its retired agents, or without them from a CLI that is too old. */
export async function listAgentLineage(
  agentChatBinPath: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<AgentLineage> {
  const { rows, value: complete } = await run<boolean>("listLineage", timeoutMs, signal, agentChatBinPath);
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
  return (await run<RetireResult>("retire", timeoutMs, signal, agentChatBinPath, name, options)).value;
}

/** Frees the worktree of an agent that has exited. The agent keeps its name and can be resumed. */
export async function parkAgent(
  agentChatBinPath: string,
  name: string,
  timeoutMs: number,
  options?: ParkOptions,
  signal?: AbortSignal,
): Promise<ParkResult> {
  return (await run<AgentReport>("park", timeoutMs, signal, agentChatBinPath, name, options)).value;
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
  return (await run<AgentReport>("resume", timeoutMs, signal, agentChatBinPath, name, message, launch)).value;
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
  await run("message", timeoutMs, signal, agentChatBinPath, name, text, options);
}

/** Puts a question to the human and gives its id. It does not wait for the reply: see `readAnswers`. */
export async function askHuman(
  agentChatBinPath: string,
  request: AskRequest,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<string> {
  return (await run<string>("ask", timeoutMs, signal, agentChatBinPath, request)).value;
}

/** Reads the replies to questions asked under `label`, starting after the reply `since`. */
export async function readAnswers(
  agentChatBinPath: string,
  label: string,
  since: string | undefined,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<AnswersPage> {
  return (await run<AnswersPage>("answers", timeoutMs, signal, agentChatBinPath, label, since)).value;
}

/** Withdraws a question. */
export async function dismissAsk(
  agentChatBinPath: string,
  msgId: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<void> {
  await run("dismiss", timeoutMs, signal, agentChatBinPath, msgId);
}
