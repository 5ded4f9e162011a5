// Generated from Rust by `npm run generate`. Do not edit.
import type { Attachment, CanUseTool, HarnessEvent, HostTool } from "../harness/types.js";
import type { Changes } from "./changes.js";
import type { FailureKind } from "./errors.js";
import type { ResolvedLimits } from "./limits.js";
import type { ToolIntent } from "./policy.js";

/**
 * Which CLI runs, and on whose account.
 */
export type HarnessConfig = {
  /**
   * The CLI to drive.
   */
  provider: ProviderName;
  /**
   * Its absolute path. By default it is looked up on `PATH`.
   */
  binPath?: string | undefined;
  /**
   * The CLI's config folder, which picks the account.
   */
  configDir?: string | undefined;
  /**
   * Bills this API key instead of the CLI's login. No shell command gets it.
   */
  apiKey?: string | undefined;
  /**
   * Variables for the CLI and its commands, besides the few that are passed on from this process.
   */
  env?: Record<string, string | undefined> | undefined;
};

/**
 * The options that `run`, `stream`, `prepare` and `open` share.
 */
export type HarnessOptions = {
  /**
   * The existing folder that the agent works in.
   */
  cwd: string;
  /**
   * Decides which tools exist. The policy then judges each call.
   */
  toolIntents: ReadonlyArray<ToolIntent>;
  /**
   * Globs under `cwd` that may be written. Defaults to `.almanac/` for `writeWiki`, and all of `cwd` for `writeRepo`.
   */
  writeScope?: ReadonlyArray<string> | undefined;
  /**
   * Folders outside `cwd` that may be written too. No checkpoint covers them.
   */
  writePaths?: ReadonlyArray<string> | undefined;
  /**
   * Files or folders outside `cwd` that may be read.
   */
  readPaths?: ReadonlyArray<string> | undefined;
  /**
   * Patterns of files to keep from the agent, besides the usual secret files.
   */
  denyRead?: ReadonlyArray<string> | undefined;
  /**
   * Patterns of files that are not secret after all.
   */
  allowRead?: ReadonlyArray<string> | undefined;
  /**
   * Leading words, such as `git commit`, of commands that `shell` or `readOnlyShell` would otherwise deny.
   */
  allowCommands?: ReadonlyArray<string> | undefined;
  /**
   * By default commands can write only in the scope. `true` also confines their reads and takes the network away,
   * as is always so on Codex. `false` lifts the confinement on Claude Code.
   */
  sandbox?: boolean | undefined;
  /**
   * Whether commands can reach the network. By default they can, unless they are sandboxed.
   */
  network?: boolean | undefined;
  /**
   * Whether commands can read outside the work folder. By default they can, unless they are sandboxed.
   */
  unconfinedReads?: boolean | undefined;
  /**
   * Adds `patch` to the result: what the turn did, as text for `git apply`.
   */
  patch?: boolean | undefined;
  /**
   * When to put back the files that the turn changed. Defaults to `never`.
   */
  revert?: RevertMode | undefined;
  /**
   * A model id or alias. Defaults to the CLI's own.
   */
  model?: string | undefined;
  /**
   * The model to use when `model` is overloaded.
   */
  fallbackModel?: string | undefined;
  /**
   * How often a failed request is repeated. Defaults to the CLI's own number, which can take minutes.
   */
  maxRetries?: number | undefined;
  /**
   * How hard the model thinks.
   */
  effort?: Effort | undefined;
  /**
   * Fails a turn as `max_turns` after this many model responses.
   */
  maxTurns?: number | undefined;
  /**
   * Fails as `max_budget` once the estimated cost of the run or session is past this. It is checked after each request.
   */
  maxBudgetUsd?: number | undefined;
  /**
   * Runs on this pool's account, and fails as `limit` once a live reading reaches its ceiling or reserve.
   */
  limits?: ResolvedLimits | undefined;
  /**
   * The deadline for the run, or for each turn of a session. Defaults to an hour.
   */
  timeoutMs?: number | undefined;
  /**
   * Fails the run as `stalled` after this much silence while no tool is running. Defaults to ten minutes.
   */
  idleTimeoutMs?: number | undefined;
  /**
   * Helpers by role. They need the `subagents` intent.
   */
  subagents?: { [key in string]: SubagentSpec } | undefined;
  /**
   * Defaults to `isolated`.
   */
  settingsMode?: SettingsMode | undefined;
  /**
   * The names of the skills to offer. Defaults to none.
   */
  skills?: ReadonlyArray<string> | undefined;
  /**
   * MCP servers by name. They need the `mcp` intent.
   */
  mcpServers?: { [key in string]: McpServer } | undefined;
  /**
   * Tools that run in this process. They need the `mcp` intent, and the model knows them as `mcp__host__<name>`.
   */
  tools?: readonly HostTool[] | undefined;
  /**
   * Has the last word on each call that the policy allows. A throw, a bad value or no answer in time denies.
   */
  canUseTool?: CanUseTool | undefined;
  /**
   * How long `canUseTool` may take. Defaults to a minute.
   */
  canUseToolTimeoutMs?: number | undefined;
  /**
   * Keeps the CLI's transcript, so that the session can be resumed.
   */
  persistSession?: boolean | undefined;
  /**
   * The id of a kept session to continue. It is refused while another run has that session.
   */
  resume?: string | undefined;
  /**
   * With `resume`, continues under a new id and leaves the first session as it was.
   */
  fork?: boolean | undefined;
  /**
   * A file, of mode 0600, to which the provider's raw lines are appended as they come.
   */
  logPath?: string | undefined;
  /**
   * Comes back in the result.
   */
  operation?: OperationKind | undefined;
  /**
   * Comes back in the result. Its `paths` may be read.
   */
  source?: SourceDescriptor | undefined;
  /**
   * Gets every event, in order, before its turn settles.
   */
  onEvent?: ((event: HarnessEvent) => void) | undefined;
  /**
   * Ends the run as `aborted`, or closes the session.
   */
  signal?: AbortSignal | undefined;
};

/**
 * A helper that the main agent may call.
 */
export type SubagentSpec = {
  /**
   * Tells the main agent when to call it.
   */
  description: string;
  /**
   * Its system prompt.
   */
  prompt: string;
  /**
   * What it may do, which cannot be more than the main agent may.
   */
  toolIntents: ReadonlyArray<ToolIntent>;
  /**
   * Defaults to the main agent's.
   */
  model?: string | undefined;
  /**
   * Defaults to the main agent's.
   */
  effort?: Effort | undefined;
  /**
   * Ends the subagent after this many turns.
   */
  maxTurns?: number | undefined;
};

/**
 * An MCP server: a `command` to start, or a `url` to connect to.
 */
export type McpServer = {
  /**
   * Defaults to `stdio` with a `command` and to `http` with a `url`.
   */
  type?: McpTransport | undefined;
  /**
   * The program to start.
   */
  command?: string | undefined;
  /**
   * The program's arguments.
   */
  args?: ReadonlyArray<string> | undefined;
  /**
   * Variables for the program.
   */
  env?: { [key in string]: string } | undefined;
  /**
   * Where the server listens.
   */
  url?: string | undefined;
  /**
   * Headers for each request to `url`.
   */
  headers?: { [key in string]: string } | undefined;
};

/**
 * The material that a run works from.
 */
export type SourceDescriptor = {
  /**
   * What it is.
   */
  kind: SourceKind;
  /**
   * Its files or folders. The run may read them, also outside `cwd`.
   */
  paths?: ReadonlyArray<string> | undefined;
  /**
   * A revision range, such as `main..HEAD`.
   */
  range?: string | undefined;
  /**
   * Where it came from, such as the address of a pull request.
   */
  url?: string | undefined;
  /**
   * Its size in bytes.
   */
  size?: number | undefined;
  /**
   * What the caller already knows about it.
   */
  summary?: string | undefined;
};

/**
 * Where a read-only run works, and what it may spend.
 */
export type AgentRunOptions = {
  /**
   * The existing folder that the agent may read. Defaults to the current one.
   */
  workdir?: string | undefined;
  /**
   * The deadline for the whole run. Defaults to ten minutes.
   */
  timeoutMs?: number | undefined;
  /**
   * A model id or alias. Defaults to `sonnet`.
   */
  model?: string | undefined;
  /**
   * The model to use when `model` is overloaded.
   */
  fallbackModel?: string | undefined;
  /**
   * How often a failed request is repeated. Defaults to the CLI's own number, which can take minutes.
   */
  maxRetries?: number | undefined;
  /**
   * Defaults to 20.
   */
  maxTurns?: number | undefined;
  /**
   * A cap on the estimated cost, checked after each request. Defaults to 1.
   */
  maxBudgetUsd?: number | undefined;
  /**
   * The absolute path of `claude`. By default it is looked up on `PATH`.
   */
  binPath?: string | undefined;
  /**
   * Claude Code's config folder, which picks the account.
   */
  configDir?: string | undefined;
  /**
   * Bills this API key instead of the CLI's login.
   */
  apiKey?: string | undefined;
  /**
   * Variables for the CLI, besides the few that are passed on from this process.
   */
  env?: Record<string, string | undefined> | undefined;
  /**
   * Images and PDFs that go with the prompt.
   */
  attachments?: readonly Attachment[] | undefined;
  /**
   * Patterns of files that are not secret after all.
   */
  allowRead?: ReadonlyArray<string> | undefined;
  /**
   * Patterns of files to keep from the agent, besides the usual secret files.
   */
  denyRead?: ReadonlyArray<string> | undefined;
  /**
   * Runs on this pool's account, and fails as `limit` once a live reading reaches its ceiling or reserve.
   */
  limits?: ResolvedLimits | undefined;
  /**
   * Gets every event, in order, before the run settles.
   */
  onEvent?: ((event: HarnessEvent) => void) | undefined;
  /**
   * Ends the run as `aborted`.
   */
  signal?: AbortSignal | undefined;
};

/**
 * The agent CLI that a harness drives.
 */
export type ProviderName = "claude" | "codex";

/**
 * How hard the model thinks.
 */
export type Effort = "low" | "medium" | "high" | "xhigh" | "max";

/**
 * What a run does to the wiki.
 */
export type OperationKind = "build" | "absorb" | "garden";

/**
 * The kind of material that a run works from.
 */
export type SourceKind = "session" | "file" | "folder" | "git-diff" | "pr" | "issue" | "document";

/**
 * Which of the CLI's own files a run loads: none, the project's instructions only, or everything, which trusts the folder.
 */
export type SettingsMode = "isolated" | "project" | "user-project-local";

/**
 * How the CLI talks to an MCP server.
 */
export type McpTransport = "stdio" | "http" | "sse";

/**
 * When the files that a turn changed are put back as they were.
 */
export type RevertMode = "never" | "on-failure" | "always";

/**
 * What the system held a run's commands to: `"full"` for their writes, reads and network, `"writes"` for at least
 * their writes, or `"none"`.
 */
export type Held = "full" | "writes" | "none";

/**
 * Whether a provider has a feature itself, has it imitated by this package, or lacks it.
 */
export type Support = "native" | "emulated" | "none";

/**
 * What a provider can do. An option that needs a feature marked `none` is refused before launch.
 */
export type Capabilities = {
  /**
   * `text_delta` and `thinking_delta` events.
   */
  streaming: Support;
  /**
   * `tool_input_delta` events.
   */
  toolInputStreaming: Support;
  /**
   * The policy judges each tool call before it runs.
   */
  toolPolicy: Support;
  /**
   * Reads stay inside `cwd` and `readPaths`.
   */
  confinedReads: Support;
  /**
   * The `denyRead` option.
   */
  denyRead: Support;
  /**
   * The `writeScope` option.
   */
  writeScope: Support;
  /**
   * The `canUseTool` option.
   */
  canUseTool: Support;
  /**
   * The `subagents` option.
   */
  subagents: Support;
  /**
   * The `mcpServers` option.
   */
  mcpServers: Support;
  /**
   * The `tools` option.
   */
  tools: Support;
  /**
   * The `skills` option.
   */
  skills: Support;
  /**
   * The `sandbox` option.
   */
  sandbox: Support;
  /**
   * The `outputSchema` option.
   */
  outputSchema: Support;
  /**
   * The `persistSession`, `resume` and `fork` options.
   */
  resume: Support;
  /**
   * The `maxTurns` option.
   */
  maxTurns: Support;
  /**
   * The `maxBudgetUsd` option.
   */
  maxBudgetUsd: Support;
  /**
   * The `maxRetries` option.
   */
  maxRetries: Support;
  /**
   * The `fallbackModel` option.
   */
  fallbackModel: Support;
  /**
   * The `limits` option, and `reading` in the result.
   */
  limits: Support;
  /**
   * PDF attachments. Every provider takes images.
   */
  pdfAttachments: Support;
  /**
   * `costUsd` in the result.
   */
  cost: Support;
  /**
   * `usage` in the result.
   */
  usage: Support;
};

/**
 * What is known about a CLI without calling a model.
 */
export type HarnessStatus = {
  /**
   * Whether it was found and starts.
   */
  installed: boolean;
  /**
   * Such as `2.1.358`.
   */
  version?: string;
  /**
   * The oldest version that works.
   */
  oldestVersion: string;
  /**
   * Whether it is installed, and no older than that.
   */
  supported: boolean;
  /**
   * Whether it has a credential. The credential is not tried, so it may have expired.
   */
  loggedIn: boolean;
  /**
   * The provider's name for that kind of credential.
   */
  authMethod?: string;
};

/**
 * Something that happened during a turn.
 */
export type ProgressEvent =
  | {
      type: "started";
      /**
       * The provider's id for the session.
       */
      sessionId: string;
      /**
       * The main agent's model, if the provider names it.
       */
      model?: string;
      /**
       * The tools that exist, if the provider lists them.
       */
      tools: Array<string>;
    }
  | {
      type: "text_delta";
      /**
       * The message that it is part of.
       */
      messageId: string;
      /**
       * The next piece of the main agent's message. Neighbouring pieces may be merged.
       */
      text: string;
    }
  | {
      type: "thinking_delta";
      /**
       * The message that it is part of.
       */
      messageId: string;
      /**
       * The next piece of the main agent's thinking, or of the provider's summary of it.
       */
      text: string;
    }
  | {
      type: "tool_input_delta";
      /**
       * The message that it is part of.
       */
      messageId: string;
      /**
       * The next piece of a tool call's input, or of a structured answer, as JSON text.
       */
      text: string;
    }
  | {
      type: "text";
      /**
       * The same as on its deltas.
       */
      messageId: string;
      /**
       * A whole message.
       */
      text: string;
      /**
       * The role of the subagent that this happened in.
       */
      subagent?: string;
      /**
       * The `id` of that subagent's `subagent_started` event.
       */
      subagentId?: string;
    }
  | {
      type: "message_discarded";
      /**
       * A message that was cut off and is asked for again. Remove what you have shown of it.
       */
      messageId: string;
    }
  | {
      type: "tool_use";
      /**
       * Pairs the call with its result.
       */
      id: string;
      /**
       * The tool's name.
       */
      tool: string;
      /**
       * What the model passed to it.
       */
      input: unknown;
      /**
       * The role of the subagent that this happened in.
       */
      subagent?: string;
      /**
       * The `id` of that subagent's `subagent_started` event.
       */
      subagentId?: string;
    }
  | {
      type: "tool_result";
      /**
       * The id of the call.
       */
      id: string;
      /**
       * The tool's name.
       */
      tool: string;
      /**
       * The text that the model gets. Images and documents are only in the log.
       */
      text: string;
      /**
       * Whether the call failed or was refused.
       */
      isError: boolean;
      /**
       * The role of the subagent that this happened in.
       */
      subagent?: string;
      /**
       * The `id` of that subagent's `subagent_started` event.
       */
      subagentId?: string;
    }
  | {
      type: "permission_denied";
      /**
       * The id of the call.
       */
      id: string;
      /**
       * The tool's name.
       */
      tool: string;
      /**
       * What the model passed to it.
       */
      input: unknown;
      /**
       * Why it was refused.
       */
      reason: string;
      /**
       * The role of the subagent that this happened in.
       */
      subagent?: string;
      /**
       * The `id` of that subagent's `subagent_started` event.
       */
      subagentId?: string;
    }
  | {
      type: "subagent_started";
      /**
       * The same on every event about this subagent.
       */
      id: string;
      /**
       * Its role.
       */
      subagent: string;
      /**
       * The main agent's title for the task.
       */
      description: string;
    }
  | {
      type: "subagent_progress";
      /**
       * The same on every event about this subagent.
       */
      id: string;
      /**
       * Its role.
       */
      subagent: string;
      /**
       * What it is doing now.
       */
      description: string;
      /**
       * Its tool calls so far.
       */
      toolUses: number;
    }
  | {
      type: "subagent_finished";
      /**
       * The same on every event about this subagent.
       */
      id: string;
      /**
       * Its role.
       */
      subagent: string;
      /**
       * False if it failed, was stopped, or was cut off at its `maxTurns`.
       */
      success: boolean;
    }
  | {
      type: "usage";
      /**
       * The model that answered.
       */
      model: string;
      /**
       * The tokens of this one response of the main agent's.
       */
      usage: AgentUsage;
    }
  | { type: "compacted" }
  | {
      type: "retry";
      /**
       * Counts from 1.
       */
      attempt: number;
      /**
       * The pause before the next request.
       */
      delayMs: number;
      /**
       * The HTTP status of the failed request, if there was a response.
       */
      status?: number;
      /**
       * The provider's name for the failure, such as `overloaded`.
       */
      reason: string;
    }
  | {
      type: "rate_limit";
      /**
       * The provider's verdict: `allowed`, `allowed_warning` or `rejected`.
       */
      status: string;
      /**
       * The subscription's use, if it was reported.
       */
      reading?: Reading;
    }
  | {
      type: "warning";
      /**
       * Something that did not stop the run, but that its owner should know.
       */
      message: string;
    };

/**
 * What a turn came to, whether it succeeded or failed.
 */
export type HarnessReport = {
  /**
   * True exactly when there is no `failure`.
   */
  success: boolean;
  /**
   * The agent's last message, or the provider's own words about a failure. Empty if there was neither.
   */
  result: string;
  /**
   * Why the run failed.
   */
  failure?: FailureKind;
  /**
   * The failure in words. It never holds the prompt, the model's text or file contents.
   */
  error?: string;
  /**
   * For a `rate_limit` or `limit` failure, when the window that is used up resets.
   */
  retryAt?: Date;
  /**
   * The `warning` events, up to a hundred. Absent when there were none.
   */
  warnings?: Array<string>;
  /**
   * The CLI's own name for the ending, such as `error_max_turns`.
   */
  subtype?: string;
  /**
   * For a failed run, the CLI's exit status if it exited by itself.
   */
  exitStatus?: number;
  /**
   * For a failed run, the end of what the CLI wrote to stderr.
   */
  stderr?: string;
  /**
   * The CLI that ran.
   */
  provider: ProviderName;
  /**
   * The id to pass as `resume`, if the session was kept.
   */
  sessionId?: string;
  /**
   * The models that were used.
   */
  models: Array<string>;
  /**
   * The effort that was asked for.
   */
  effort?: Effort;
  /**
   * The CLI's estimate for this turn alone, which is not a bill.
   */
  costUsd?: number;
  /**
   * The CLI's running total for the session, earlier runs included.
   */
  sessionCostUsd?: number;
  /**
   * Model responses in this turn, as the CLI counts them.
   */
  turns?: number;
  /**
   * Tokens for this turn alone, subagents included.
   */
  usage?: AgentUsage;
  /**
   * Usage in the provider's own shape, which is a running total for the session.
   */
  providerNativeUsage?: unknown;
  /**
   * From the prompt to the end.
   */
  durationMs: number;
  /**
   * Every refused call, also those of subagents and those to tools that were not offered.
   */
  permissionDenials: Array<PermissionDenial>;
  /**
   * How many subagents were started.
   */
  subagentCount: number;
  /**
   * The last live reading of the subscription. An API key gives none.
   */
  reading?: Reading;
  /**
   * What changed on disk, if the run could write.
   */
  changes?: Changes;
  /**
   * With `patch: true`, text that `git apply`, run in `cwd`, takes to redo the turn. Empty if nothing changed.
   */
  patch?: string;
  /**
   * Holds the earlier contents of changed files that git could not give back. Absent when there are none.
   */
  backupDir?: string;
  /**
   * True if `revert` put the files back.
   */
  reverted?: boolean;
  /**
   * What `revert` overwrote or removed, under the same relative paths.
   */
  discardedDir?: string;
  /**
   * What the system held shell commands to, if the agent had a shell.
   */
  confinement?: Held;
  /**
   * Where the raw lines were logged.
   */
  logPath?: string;
  /**
   * As given.
   */
  operation?: OperationKind;
  /**
   * As given.
   */
  source?: SourceDescriptor;
};

/**
 * What a read-only run reports beside its answer.
 */
export type AgentRunReport = {
  /**
   * The CLI's estimate. Under a subscription it is not what you pay.
   */
  costUsd: number;
  /**
   * Turns, as the CLI counts them.
   */
  numTurns: number;
  /**
   * The models that were used.
   */
  models: Array<string>;
  /**
   * For correlation only: no transcript is kept.
   */
  sessionId: string;
  /**
   * Every refused call, also those to tools that were not offered.
   */
  permissionDenials: Array<PermissionDenial>;
  /**
   * What did not stop the run, but that you should know. Absent when there was nothing.
   */
  warnings?: Array<string>;
  /**
   * The last live reading of the subscription, for `admit`. An API key gives none.
   */
  reading?: Reading;
  /**
   * The CLI's own result line, for debugging. Its shape is not ours to promise.
   */
  raw: unknown;
};

/**
 * A count of tokens.
 */
export type AgentUsage = {
  /**
   * Input that was neither read from the cache nor written to it.
   */
  inputTokens: number;
  /**
   * Output, thinking included.
   */
  outputTokens: number;
  /**
   * Input read from the prompt cache.
   */
  cacheReadTokens: number;
  /**
   * Input written to the prompt cache.
   */
  cacheWriteTokens: number;
};

/**
 * A tool call that was refused.
 */
export type PermissionDenial = {
  /**
   * The tool's name.
   */
  tool: string;
  /**
   * What the model passed to it.
   */
  input: unknown;
};

/**
 * How much of a subscription is used, as the provider last reported it.
 */
export type Reading = {
  /**
   * Percent of the five-hour window.
   */
  fiveHour: number;
  /**
   * Percent of the seven-day window, if that was reported.
   */
  sevenDay?: number;
  /**
   * When the five-hour window resets.
   */
  resetsAt: Date;
  /**
   * When the provider reported it.
   */
  at: Date;
};
