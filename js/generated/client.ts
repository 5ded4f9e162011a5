// Generated from Rust by `npm run generate`. Do not edit.
import type { AgentRecord, LaunchedBy, MessageOptions } from "./agent-chat.js";

/** Options of `createClient`. */
export interface ClientOptions {
  /**
   * The absolute path of the `agent-chat` executable.
   */
  binPath: string;
  /**
   * The profiles that `dispatch` may start.
   */
  allowedProfiles: readonly string[];
  /**
   * The folder of installed profiles. The default is `installedProfilesDir()`.
   */
  profilesDir?: string;
  /**
   * The deadline of each run of the CLI. The default is 90 s, and 0 sets none.
   */
  timeoutMs?: number;
  /**
   * How long `agents` and `agent` reuse a roster. The default is 12 s.
   */
  rosterMaxAgeMs?: number;
  /**
   * The pause between polls, which is also at least twice as long as the last read took. The default is 5 s.
   */
  pollMs?: number;
  /**
   * How long to watch for an agent whose spawn or resume had an unknown outcome. The default is 60 s.
   */
  reconcileMs?: number;
  /**
   * How long a call keeps trying while the broker is down. The default is 15 minutes, and 0 fails at once.
   */
  brokerWaitMs?: number;
}

/** An agent to start: the request of `dispatchToAgentChat`, without the binary's path. */
export interface ClientDispatchRequest extends LaunchedBy, AgentRecord {
  /**
   * The agent's name. It must match `PEER_NAME_PATTERN`.
   */
  peerName: string;
  /**
   * The profile to start it with.
   */
  profile: string;
  /**
   * The agent's instructions. They go on stdin, never on a command line.
   */
  brief: string;
  /**
   * The folder it starts in.
   */
  cwd: string;
  /**
   * The broker's briefing to give it before the brief.
   */
  briefing?: string;
  /**
   * The Claude configuration folder, which picks the account that pays.
   */
  configDir?: string;
  /**
   * An existing worktree for it to work in.
   */
  worktree?: string;
  /**
   * The folder of installed profiles. The default is `installedProfilesDir()`.
   */
  profilesDir?: string;
}

/** The options of `dispatch` that are data. */
export interface DispatchSettings {
  /**
   * What to do when the name is taken. The default is `refuse`.
   */
  ifExists?: IfExists;
}

/** The options of `wake` that are data. */
export interface WakeSettings extends LaunchedBy, MessageOptions {
  /**
   * How long to wait for an agent that is starting or detached. The default is the client's `timeoutMs`.
   */
  waitMs?: number;
}

/**
 * Options of `agents` and `agent`.
 */
export type AgentsOptions = {
  /**
   * The oldest roster to accept, in place of `rosterMaxAgeMs`. With 0, none that was already read is used.
   */
  maxAgeMs?: number;
};

/**
 * `join` accepts an agent with the same name, profile and folder, running or exited, as after a daemon's restart.
 */
export type IfExists = "refuse" | "join";

/**
 * What `beforeSend` may change about one attempt to start an agent.
 */
export type SendChanges = {
  /**
   * The Claude configuration folder, which picks the account that pays. It replaces the request's.
   */
  configDir?: string;
};

/**
 * Options of `waitForExit`.
 */
export type WaitOptions = {
  /**
   * How long to wait before throwing `DispatchTimeoutError`. The default, like 0, sets no limit.
   */
  timeoutMs?: number;
};

/**
 * How the text reached the agent.
 */
export type Woken = {
  /**
   * `message` for a live agent, and `resume` for one that had exited.
   */
  via: "message" | "resume";
};

/**
 * What became of an agent's worktree.
 */
export type Parked = {
  /**
   * The agent's name.
   */
  name: string;
  /**
   * The lines that the CLI printed, without blank ones.
   */
  lines: Array<string>;
  /**
   * `already-gone` means that there was nothing to park. After `still-live`, park again once it has exited.
   */
  outcome: "parked" | "already-gone" | "still-live";
};

/**
 * What a client knows of its broker.
 */
export type ClientStatus = {
  /**
   * What the last run of the CLI showed. It is `unknown` before the first, and after one that got no answer.
   */
  broker: "up" | "down" | "unknown";
  /**
   * When `broker` took that value.
   */
  since: Date;
  /**
   * How many calls are waiting for the broker to come back.
   */
  waiting: number;
};
