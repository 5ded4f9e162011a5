/** A call to one of the CLI's tools, by the name and with the input that its provider uses. */
export interface ScriptedToolCall {
  /** Such as `Read` or `Bash` on Claude, and `exec_command` on Codex. */
  name: string;
  /** The tool's arguments. On Codex, a string is the input of a free-form tool such as `apply_patch`. */
  input: unknown;
}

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
  /** What the model says. A list or generator is streamed one delta per item. */
  text?: string | Iterable<string> | AsyncIterable<string> | undefined;
  /** The tools it calls, all at once, after the text. */
  toolCalls?: readonly (ScriptedToolCall | ScriptedSubagentCall)[] | undefined;
  /** The structured answer, given in the form that the request asks for. */
  output?: unknown;
  /** The tokens reported. The default is 100 in and 10 out. `inputTokens` does not include cached ones. */
  usage?:
    | Partial<Record<"inputTokens" | "outputTokens" | "cacheReadTokens" | "cacheWriteTokens", number | undefined>>
    | undefined;
  /** The subscription's readings, sent as Claude's rate-limit headers. With a 429 they mean that the plan is used up. */
  rateLimit?: Partial<Record<"fiveHour" | "sevenDay", ScriptedRateWindow | undefined>> | undefined;
  /** More response headers, such as `retry-after`. */
  headers?: Record<string, string> | undefined;
  /** Fails the request with this HTTP status. Each retry by the CLI takes the next turn. */
  error?: { status: number; message?: string | undefined } | undefined;
  /** Ends the answer as a refusal on safety grounds. */
  refusal?: boolean | undefined;
  /** Waits this long before answering. */
  delayMs?: number | undefined;
  /** Goes silent, after the text if there is any, and keeps the connection open. */
  hang?: boolean | undefined;
  /** Drops the connection, after the text if there is any. */
  disconnect?: boolean | undefined;
}

/** An answer, its text alone, or a function that makes either from the request. */
export type ScriptedTurn =
  string | ScriptedReply | ((request: ModelRequest) => string | ScriptedReply | Promise<string | ScriptedReply>);

/** The turns in order, of which the last repeats; or one turn for every request. */
export type ModelScript = ScriptedTurn | readonly ScriptedTurn[];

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
  /** The names of the tools on offer. */
  tools: string[];
  /** The results of the calls in the model's previous answer. Codex never marks one as an error. */
  toolResults: { text: string; isError: boolean }[];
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
  /** The absolute path of the real CLI. */
  binPath: string;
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
  /** Every start of `binPath` so far. */
  launches(): CliLaunch[];
  /** Stops the server and removes its files. Rejects with the first error that a turn function threw. */
  close(): Promise<void>;
}
