import { addon } from "../addon.js";
import type {
  DispatchRequest,
  LaunchedBy,
  MessageOptions,
  ParkOptions,
  SpawnPlacement,
} from "../generated/agent-chat.js";

/** The arguments of `agent spawn`, whose brief goes on stdin. Throws `DispatchError` for an invalid task id. */
export function buildSpawnArgs(
  request: Pick<DispatchRequest, "peerName" | "profile"> & Partial<DispatchRequest> & SpawnPlacement,
): string[] {
  return JSON.parse(addon().buildSpawnArgs(request));
}

/** The arguments of `agent ls --json`. */
export function buildListAgentsArgs(options?: { includeRetired?: boolean | undefined }): string[] {
  return JSON.parse(addon().buildListArgs(options));
}

/** The arguments of `agent retire`. */
export function buildRetireArgs(name: string, force = false): string[] {
  return JSON.parse(addon().buildRetireArgs(name, force));
}

/** The arguments of `agent park`. */
export function buildParkArgs(name: string, options?: ParkOptions): string[] {
  return JSON.parse(addon().buildParkArgs(name, options));
}

/** The arguments of `agent resume`. They hold the message, which `resumeAgent` keeps out of the process table. */
export function buildResumeAgentArgs(name: string, message: string, launch?: LaunchedBy): string[] {
  return JSON.parse(addon().buildResumeArgs(name, message, launch));
}

/** The arguments of `debug send`. They hold the text, which `messageAgent` keeps out of the process table. */
export function buildMessageArgs(name: string, text: string, options?: MessageOptions): string[] {
  return JSON.parse(addon().buildMessageArgs(name, text, options));
}

/**
 * The arguments that make `claude` itself continue a session. They hold the message, so other users of the machine
 * can read it. Throws `ResumeError` for a blank message, or an id that is blank or starts with `-`.
 */
export function resumeArgs(sessionId: string, message: string): string[] {
  return JSON.parse(addon().buildClaudeResumeArgs(sessionId, message));
}
