/** A call to one of the CLI's tools, by the name and with the input that its provider uses. */
export interface ScriptedToolCall {
  /** Such as `Read` or `Bash` on Claude, and `exec_command` on Codex. */
  name: string;
  /** The tool's arguments. On Codex, a string is the input of a free-form tool such as `apply_patch`. */
  input: unknown;
}

/** A call in words that fit both providers. It is sent in the form that the request's tools ask for. */
export type ScriptedAction =
  /** Runs a shell command. */
  | { run: string }
  /** Reads a text file. Codex has no tool for that, and runs `cat`. */
  | { read: string }
  /** Writes a whole file. Codex ends it with a line break if `content` has none. */
  | { write: string; content: string }
  /** Replaces whole lines of a file. Claude Code insists that the file was read first. */
  | { edit: string; from: string; to: string }
  /** Calls one of the run's in-process `tools`, or with `server` a tool of that MCP server. */
  | { tool: string; server?: string | undefined; input?: Record<string, unknown> | undefined };

/** A call that starts a subagent, with the script that answers it. Claude only. */
export interface ScriptedSubagentCall {
  /** The role to start. */
  subagent: string;
  /** Its task, by which its requests are recognised. Give subagents that run together different ones. */
  prompt: string;
  /** What the model answers to the subagent. */
  turns: ModelScript;
}

/** One window of a subscription's allowance. */
export interface ScriptedRateWindow {
  /** How much is used, from 0 to 100. */
  percent: number;
  /** When the window resets. The default is an hour after the server started. */
  resetsAt?: Date | undefined;
}

/** One answer from the model. */
export interface ScriptedReply {
  /** What the model thinks first. A list or generator is streamed one delta per item. */
  thinking?: string | Iterable<string> | AsyncIterable<string> | undefined;
  /** What the model says. A list or generator is streamed one delta per item. */
  text?: string | Iterable<string> | AsyncIterable<string> | undefined;
  /** The tools it calls, all at once, after the text. */
  toolCalls?: readonly (ScriptedAction | ScriptedToolCall | ScriptedSubagentCall)[] | undefined;
  /** The structured answer, given in the form that the request asks for. */
  output?: unknown;
  /** In how many pieces each call's input, and the structured answer, is streamed. The default is 1. */
  inputPieces?: number | undefined;
  /** The tokens reported. The default is 100 in and 10 out. `inputTokens` does not include cached ones. */
  usage?:
    | Partial<Record<"inputTokens" | "outputTokens" | "cacheReadTokens" | "cacheWriteTokens", number | undefined>>
    | undefined;
  /** The subscription's readings, sent as rate-limit headers. With a 429 they mean that the plan is used up. */
  rateLimit?: Partial<Record<"fiveHour" | "sevenDay", ScriptedRateWindow | undefined>> | undefined;
  /** More response headers, such as `retry-after`. */
  headers?: Record<string, string> | undefined;
  /** Fails the request with this HTTP status. Each retry by the CLI takes the next turn. */
  error?: { status: number; message?: string | undefined } | undefined;
  /** Ends the answer as a refusal on safety grounds. */
  refusal?: boolean | undefined;
  /** Ends the answer as cut off by the limit on output tokens. */
  maxTokens?: boolean | undefined;
  /** Waits this long before answering. */
  delayMs?: number | undefined;
  /** Goes silent, after the text if there is any, and keeps the connection open. */
  hang?: boolean | undefined;
  /** Drops the connection, after the text if there is any. */
  disconnect?: boolean | undefined;
  /** Reports inside the stream that the API is overloaded, after the text if there is any. */
  overloaded?: boolean | undefined;
}

/** An answer, its text alone, or a function that makes either from the request. */
export type ScriptedTurn =
  string | ScriptedReply | ((request: ModelRequest) => string | ScriptedReply | Promise<string | ScriptedReply>);

/** The turns in order, of which the last repeats; or one turn for every request. */
export type ModelScript = ScriptedTurn | readonly ScriptedTurn[];

/** What the model was told about one call. */
export interface ModelToolResult {
  /** Its text, with whatever the CLI puts around it. */
  text: string;
  /** Codex has no such flag, so there it says whether the text reports a refusal or a failed command or patch. */
  isError: boolean;
  /** The media type of each image in it, if it has any. */
  images?: string[];
}

/** A request that the CLI sent to the model. */
export interface ModelRequest {
  /** Its place, from 0, among the requests of the same agent. */
  index: number;
  /** The role of the subagent that sent it, if one did. */
  subagent?: string;
  /** The model asked for. */
  model: string;
  /** The system prompt, with Codex's developer messages. */
  system: string;
  /** Each text block of the user's messages so far, the CLI's own additions included. */
  userTexts: string[];
  /** The media type of each image and document in the user's messages so far. */
  attachments: string[];
  /** The names of the tools on offer, with those that Codex offers to the model's JavaScript. */
  tools: string[];
  /** The results of the calls in the model's previous answer. */
  toolResults: ModelToolResult[];
  /** The schema that the structured answer must meet, if one is asked for. */
  outputSchema?: Record<string, unknown>;
  /** The HTTP headers. */
  headers: Record<string, string | string[] | undefined>;
  /** The parsed body. */
  body: Record<string, unknown>;
  /** The body as it was sent: the place to look for text that must not reach the model. */
  raw: string;
}

/** One start of the wrapper. */
export interface CliLaunch {
  /** The process id, which the real CLI keeps. */
  pid: number;
  /** The arguments it was given. */
  args: string[];
  /** The names of the variables it was given, before it dropped them. `/bin/sh` adds a few, such as `PWD`. */
  envNames: string[];
}

/** Options for `scriptedModel`. */
export interface ScriptedModelOptions {
  /** Whose API to speak. The default is `"claude"`. */
  provider?: "claude" | "codex" | undefined;
  /** The absolute path of the real CLI. The default is `claude` or `codex` on `PATH`. */
  binPath?: string | undefined;
  /** `false` starts the CLI with no credential. */
  loggedIn?: boolean | undefined;
  /** How often the CLI retries a failed request. The default is the CLI's own, which can take minutes. */
  retries?: number | undefined;
  /** More variables for the CLI. */
  env?: Record<string, string> | undefined;
}

/** A running model server, and the CLI that talks to it. */
export interface ScriptedModel {
  /** Pass this as `binPath`: it runs the real CLI against this server. */
  readonly binPath: string;
  /** The server's address on loopback. */
  readonly url: string;
  /** The CLI's scratch home folder. Its settings are in `.claude` or `.codex` there. */
  readonly home: string;
  /** Every model request so far, in order of arrival. */
  readonly requests: readonly ModelRequest[];
  /** Each other host that the CLI tried to reach, and was refused, as `host:port`. */
  readonly refusedHosts: readonly string[];
  /** Every start of `binPath` so far. */
  launches(): CliLaunch[];
  /** Stops the server and removes its files. Rejects with the first error that a turn function threw. */
  close(): Promise<void>;
}
