// Generated from Rust by `npm run generate`. Do not edit.

/** What an agent's name must match. */
export const PEER_NAME_PATTERN: RegExp = /^[a-z0-9][a-z0-9-]{0,63}$/;

/** What a task id must match. */
export const TASK_ID_PATTERN: RegExp = /^[A-Za-z0-9][A-Za-z0-9._/-]{0,127}$/;

/** What the label of a question must match. */
export const ASK_LABEL_PATTERN: RegExp = /^[a-z0-9][a-z0-9._-]{0,47}$/;

/** The variables by which the broker tells which agent is calling, and on which account. */
export const CALLER_IDENTITY_VARS = ["AGENT_CHAT_NAME", "AGENT_CHAT_AGENT_ID", "CLAUDE_CONFIG_DIR"] as const;

/** The part that an agent plays. It is not checked at run time. */
export type AgentRole = "implementer" | "reviewer" | "shepherd-review" | "planner" | "other" | `fix-round-${number}`;

/** What is waking an agent. It is not checked at run time. */
export type WakeSource = "watchdog" | "shepherd" | "console";

/**
 * Who started or woke an agent, for the broker's records.
 */
export type LaunchedBy = {
  /**
   * The daemon that is launching.
   */
  launchedBy?: "shepherd";
  /**
   * Why. It is sent only together with `launchedBy`.
   */
  launchReason?: string;
};

/**
 * What the broker records about an agent's job.
 */
export type AgentRecord = {
  /**
   * The part it plays.
   */
  role?: AgentRole;
  /**
   * The task it works on. It must match `TASK_ID_PATTERN`.
   */
  task?: string;
};

/**
 * Where an agent runs.
 */
export type SpawnPlacement = {
  /**
   * The machine, for a broker that has several.
   */
  host?: string;
  /**
   * The account, by name.
   */
  account?: string;
  /**
   * A surface to use in place of the profile's.
   */
  surface?: string;
  /**
   * Starts the agent with remote control on.
   */
  remoteControl?: boolean;
};

/**
 * Options of `retire`.
 */
export type RetireOptions = {
  /**
   * Retires the agent even where the broker would refuse.
   */
  force?: boolean;
  /**
   * The agent on whose behalf this is done. Without it, the caller counts as the human.
   */
  caller?: string;
};

/**
 * Options of `parkAgent`.
 */
export type ParkOptions = {
  /**
   * Skips the broker's check for a pending fix round.
   */
  noFixRoundCheck?: boolean;
};

/**
 * Options of `messageAgent`.
 */
export type MessageOptions = {
  /**
   * What is waking the agent.
   */
  source?: WakeSource;
};

/** An agent to start unattended. */
export interface DispatchRequest extends LaunchedBy, AgentRecord {
  /**
   * The absolute path of the `agent-chat` executable.
   */
  agentChatBinPath: string;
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

/** An agent to start on behalf of this process's own agent. */
export interface SpawnAsCallerRequest extends SpawnPlacement {
  /**
   * The absolute path of the `agent-chat` executable.
   */
  agentChatBinPath: string;
  /**
   * The agent's name. It must match `PEER_NAME_PATTERN`.
   */
  name: string;
  /**
   * The profile to start it with. It may be a built-in or a visible one.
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
}

/** A question for the human. */
export interface AskRequest {
  /**
   * The label that `readAnswers` finds the answer under. It must match `ASK_LABEL_PATTERN`.
   */
  as: string;
  /**
   * The question. It goes on stdin, never on a command line.
   */
  text: string;
  /**
   * The task that it is about.
   */
  task?: string;
  /**
   * Answers to choose from.
   */
  options?: readonly string[];
  /**
   * The option to suggest.
   */
  recommended?: string;
}

/**
 * The agent that was started.
 */
export type DispatchResult = {
  /**
   * Its name.
   */
  peerName: string;
};

/**
 * The agent that was retired.
 */
export type RetireResult = {
  /**
   * Its name.
   */
  name: string;
  /**
   * What the broker could not clean up, a line each.
   */
  caveats: Array<string>;
};

/**
 * What the CLI said about an agent.
 */
export type AgentReport = {
  /**
   * The agent's name.
   */
  name: string;
  /**
   * The lines that the CLI printed, without blank ones.
   */
  lines: Array<string>;
};

/**
 * The human's reply to a question.
 */
export type ServiceAnswer = {
  /**
   * The reply's own id.
   */
  msgId: string;
  /**
   * The id that `askHuman` gave.
   */
  questionId: string;
  /**
   * Whether the question was answered or waved away.
   */
  outcome: "answered" | "dismissed";
  /**
   * What the human wrote.
   */
  text: string;
  /**
   * Who replied.
   */
  by: "human";
  /**
   * When, in milliseconds since the epoch.
   */
  at: number;
  /**
   * The channel that the reply came by.
   */
  channel?: string;
  /**
   * How the broker knows that it came from the human.
   */
  provenance?: string;
};

/**
 * One page of replies.
 */
export type AnswersPage = {
  /**
   * The replies, oldest first.
   */
  answers: Array<ServiceAnswer>;
  /**
   * What to pass as `since` for the next page. An empty page has none.
   */
  next?: string;
};

/**
 * How a run of the CLI ended.
 */
export type CallOutcome = "ok" | "refused" | "timeout" | "error";

/**
 * What JavaScript is told while a call goes on.
 */
export type Notice =
  { type: "began" } | { type: "ended"; verb: string; outcome: CallOutcome } | { type: "textExposed"; message: string };
