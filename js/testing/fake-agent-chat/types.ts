/** A verb of the CLI. `send` is `debug send`, and the first five are under `agent`. */
export type FakeVerb = "spawn" | "ls" | "retire" | "park" | "resume" | "send" | "ask" | "answers" | "dismiss";

/** An agent as `agent ls --json` prints it, plus `worktree`. */
export interface FakeAgent {
  /** The name it holds until it is retired. */
  name: string;
  /** Eight hex digits, kept across resumes. */
  agentId: string;
  /** Where it is in its life. */
  state: "spawning" | "live" | "detached" | "exited" | "retired";
  /** `live` while any agent is connected under this name, so also for a retired row whose name was reused. */
  presence: "live" | "detached" | "exited";
  /** Follows `state`, unless set with it. */
  status: "starting" | "running" | "reconnecting" | "detached" | "finished" | "failed" | "retired";
  /** The profile it was spawned with. */
  profile: string;
  /** Where it runs, such as `headless`. */
  surface: string;
  /** The profile's model. */
  model: string | null;
  /** The folder that the spawn was run in. */
  cwd: string;
  /** A UUID, or empty until the agent has started. */
  sessionId: string;
  /** Where the transcript would be. The double writes no file there. */
  transcriptPath: string | null;
  /** Whether the agent has ever started. */
  transcriptExists: boolean;
  /** The spawner's name, or `human`. */
  spawnedBy: string | null;
  /** When it was spawned, in ISO form. */
  spawnedAt: string;
  /** The value of `--launched-by`. */
  launchedBy: string | null;
  /** The value of `--account`. */
  account: string | null;
  /** Counts the agents that have held this name, from 1. */
  generation: number;
  /** Null unless seeded. */
  teleportFrom: string | null;
  /** False unless seeded. */
  inferred: boolean;
  /** Null unless seeded. */
  contextK: number | null;
  /** Null unless seeded. */
  retireK: number | null;
  /** Null unless seeded. */
  retireDue: boolean | null;
  /** Absent unless seeded. */
  predecessor?: string | null;
  /** Present once retired. */
  retired?: true;
  /** When it exited, in ISO form. */
  exitedAt?: string;
  /** What `agent park` finds. The CLI does not print this. */
  worktree: "on-disk" | "parked" | "none";
}

/** Fields to set on an agent. `presence` and `retired` always follow from the states in the roster. */
export type FakeAgentChanges = Partial<Omit<FakeAgent, "name" | "presence" | "retired">>;

/** An agent to put in the roster. It is live and headless unless its fields say otherwise. */
export type FakeAgentSeed = FakeAgentChanges & Pick<FakeAgent, "name">;

/** One run of the executable, whether or not it reached the broker. */
export interface FakeCall {
  /** Links the call to its effects. */
  id: string;
  /** Absent if the arguments did not parse. */
  verb?: FakeVerb;
  /** The arguments as the CLI saw them, after the script's path. */
  argv: string[];
  /** What the CLI read, so empty without a flag such as `--brief-stdin`. */
  stdin: string;
  /** Its working folder. */
  cwd: string;
  /** Its whole environment. */
  env: Record<string, string>;
  /** Its process id. */
  pid: number;
  /** When it began, in milliseconds since 1970. */
  at: number;
  /** Its exit status. Absent while it runs, and if it was killed. */
  status?: number;
}

/** Something the broker really did, whatever the caller was told. */
export interface FakeEffect {
  /** `spawn` started an agent, `send` delivered a message, and so on. */
  verb: Exclude<FakeVerb, "ls" | "answers">;
  /** The agent's name, or the asker's label. */
  name: string;
  /** The agent's id, for the verbs that have one. */
  agentId?: string;
  /** The brief, message or question. */
  text?: string;
  /** The `id` of the call that caused it. */
  callId: string;
  /** When it happened, in milliseconds since 1970. */
  at: number;
}

/** A question for the human. */
export interface FakeAsk {
  /** The id that `ask` printed. */
  msgId: string;
  /** The asker's label. */
  as: string;
  /** The question. */
  text: string;
  /** The choices offered. */
  options: string[];
  /** The choice that the asker prefers. */
  recommended?: string;
  /** The task it concerns. */
  task?: string;
  /** Whether it still waits for the human. */
  state: "open" | "answered" | "dismissed";
}

/** A way for a call to go wrong. `giveUpMs` is how long the CLI waits for a reply: by default 5 to 60 s, as the real one. */
export type FakeFault =
  /** The broker refuses. Only a spawn prints `code` and `retryable`. */
  | { kind: "refuse"; reason: string; code?: string | undefined; retryable?: boolean | undefined }
  /** No broker is listening. */
  | { kind: "down" }
  /** The connection is lost before the request is written. */
  | { kind: "restarting" }
  /** The broker acts, then the connection is lost before the reply. */
  | { kind: "lost-reply" }
  /** The broker acts and never answers. */
  | { kind: "silent"; giveUpMs?: number | undefined }
  /** The broker neither acts nor answers. */
  | { kind: "drop"; giveUpMs?: number | undefined }
  /** The broker acts after `ms`, even if the CLI has given up or been killed by then. */
  | { kind: "late"; ms: number; giveUpMs?: number | undefined }
  /** The broker acts at once, and its reply takes `ms`, so a roster is stale when it arrives. */
  | { kind: "slow-reply"; ms: number }
  /** The CLI takes `ms` to reach the broker, and does nothing if killed first. Another fault can follow. */
  | { kind: "delay"; ms: number }
  /** A spawn or resume succeeds, but the agent stays `spawning` for `ms`, or without it until the test changes that. */
  | { kind: "slow-start"; ms?: number | undefined }
  /** The CLI prints this and does nothing else. */
  | { kind: "output"; stdout?: string | undefined; stderr?: string | undefined; status?: number | undefined };

/** Which calls a fault applies to. By default all of them, until it is cleared. */
export interface FakeFaultScope {
  /** Only this verb, or these. */
  verb?: FakeVerb | readonly FakeVerb[] | undefined;
  /** Only calls about this agent or label. */
  name?: string | undefined;
  /** Only the next so many calls that match. */
  times?: number | undefined;
}

/** How a double starts out. */
export interface FakeAgentChatOptions {
  /** Profile files to write: names, or fields by name. A profile is headless, with a worktree, unless its fields differ. */
  profiles?: readonly string[] | Readonly<Record<string, Readonly<Record<string, unknown>>>> | undefined;
  /** Agents that are in the roster already. */
  agents?: readonly FakeAgentSeed[] | undefined;
  /** Flags and verbs that the CLI does not know, as in an older revision: `["--include-retired", "ask"]`. */
  lacks?: readonly string[] | undefined;
}

/** A stand-in for agent-chat and its broker. Every method is synchronous, and returns copies. */
export interface FakeAgentChat {
  /** The executable, to pass wherever the real CLI's path goes. */
  readonly binPath: string;
  /** The folder of profile files, read on each spawn. */
  readonly profilesDir: string;
  /** The state folder. With `AGENT_CHAT_HOME` set to it, `profilesDir` is the default. */
  readonly home: string;
  /** The whole roster, oldest first, retired agents included. */
  agents(): FakeAgent[];
  /** The newest agent of that name. */
  agent(name: string): FakeAgent | undefined;
  /** Adds agents to the roster. This is no effect. */
  seed(agents: readonly FakeAgentSeed[]): void;
  /** Changes the newest agent of that name: `{ state: "live" }` connects one that is starting or detached. */
  update(name: string, changes: FakeAgentChanges): void;
  /** Makes an agent exit, having finished its work. */
  exit(name: string): void;
  /** Drops an agent's connection, as a broker restart does. */
  detach(name: string): void;
  /** Takes every row of that name out of the roster. */
  remove(name: string): void;
  /** Every question asked, oldest first. */
  asks(): FakeAsk[];
  /** Answers an open question as the human. */
  answer(msgId: string, text: string): void;
  /** Every run of the executable, or those of one verb, oldest first. */
  calls(verb?: FakeVerb): FakeCall[];
  /** Everything the broker did, or did for one verb, in order. */
  effects(verb?: FakeEffect["verb"]): FakeEffect[];
  /** Switches a fault on, and returns a function that clears it. A call meets the oldest fault that matches. */
  inject(fault: FakeFault, scope?: FakeFaultScope): () => void;
  /** Clears every fault. Calls that have already met one keep it. */
  clearFaults(): void;
  /** Deletes the double's folder. */
  close(): void;
}
