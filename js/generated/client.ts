// Generated from Rust by `npm run generate`. Do not edit.
import type { WakeSource } from "./agent-chat.js";

/**
 * Options of `createClient`.
 */
export type ClientOptions = {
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
   * How long to watch for an agent whose spawn had an unknown outcome. The default is 60 s.
   */
  reconcileMs?: number;
  /**
   * How long a call keeps trying while the broker is down. The default is 15 minutes, and 0 fails at once.
   */
  brokerWaitMs?: number;
};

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
 * `join` accepts an agent that has not exited and has the same name, profile and folder, as after a daemon's restart.
 */
export type IfExists = "refuse" | "join";

/**
 * Options of `dispatch`.
 */
export type DispatchOptions = {
  /**
   * What to do when the name is taken. The default is `refuse`.
   */
  ifExists?: IfExists;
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

/** How to wake an agent. */
export type WakeOptions = {
  /**
   * The daemon that is launching.
   */
  launchedBy?: "shepherd";
  /**
   * Why. It is sent only together with `launchedBy`.
   */
  launchReason?: string;
} & {
  /**
   * What is waking the agent.
   */
  source?: WakeSource;
} & {
  /**
   * How long to wait for an agent that is starting or detached. The default is the client's `timeoutMs`.
   */
  waitMs?: number;
};

/**
 * The agent that now has the name.
 */
export type Dispatched = {
  /**
   * Its name.
   */
  peerName: string;
  /**
   * Whether this call started it.
   */
  outcome: "started" | "joined";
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
