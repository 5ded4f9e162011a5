import { addon, type Callback } from "../addon.js";
import { AgentFailedError, AgentInvalidArgumentError } from "../generated/errors.js";
import type { Capabilities, HarnessConfig, HarnessOptions, HarnessStatus, ProviderName } from "../generated/harness.js";
import { awaitJob, type Job } from "../job.js";
import { checkFunction, checkOptions } from "../options.js";
import { carriedAttachments, runHost } from "./carry.js";
import { ASYNC_DISPOSE, Connection, type SessionKind } from "./connection.js";
import { schemaText } from "./schema.js";
import type {
  Attachment,
  HarnessEvent,
  HarnessRunResult,
  HostTool,
  OutputOf,
  PreparedRun,
  Schema,
  Session,
  Turn,
} from "./types.js";

/** What the agent is told besides its task. */
export interface PromptOptions {
  /** Added to the CLI's own system prompt, or to `systemBlocks`. */
  appendSystem?: readonly string[] | undefined;
  /** **Replaces** the CLI's own system prompt, and with it the CLI's advice on using its tools. */
  systemBlocks?: readonly string[] | undefined;
  /** Images and PDFs that go with the first message. */
  attachments?: readonly Attachment[] | undefined;
}

/** The options of `prepare` and `open`. */
export type HarnessPrepareOptions<S extends Schema = Schema> = HarnessOptions & {
  /** What the agent is told besides its task. */
  prompt?: PromptOptions | undefined;
  /** Asks for a structured answer, which comes back checked as `output`. */
  outputSchema?: S | undefined;
};

/** The options of `run` and `stream`. */
export type HarnessRunOptions<S extends Schema = Schema> = HarnessPrepareOptions<S> & {
  /** What the agent is told. */
  prompt: {
    /** The task. It is plain text: a leading `/` or an `@path` does nothing. */
    userPrompt: string;
  };
};

/** Runs agents on one CLI and account. It holds nothing between runs, and any number may be under way. */
export interface Harness {
  /** The CLI that it drives. */
  readonly provider: ProviderName;
  /** What that CLI can do. */
  readonly capabilities: Readonly<Capabilities>;
  /** Whether the CLI is installed and logged in. No model is called. */
  status(options?: { /** Ends the check. */ signal?: AbortSignal | undefined }): Promise<HarnessStatus>;
  /**
   * Runs an agent to its end. A failed run resolves too, with `success: false`. It rejects only when no agent could
   * start, with `AgentInvalidArgumentError` or `AgentCliMissingError`.
   */
  run<S extends Schema = Schema>(options: HarnessRunOptions<S>): Promise<HarnessRunResult<OutputOf<S>>>;
  /** `run`, given as a turn whose events can be iterated. */
  stream<S extends Schema = Schema>(options: HarnessRunOptions<S>): Turn<OutputOf<S>>;
  /** Starts a session of any number of turns. If the CLI does not become ready, it rejects with `AgentFailedError`. */
  open<S extends Schema = Schema>(options: HarnessPrepareOptions<S>): Promise<Session<OutputOf<S>>>;
  /** Starts the CLI ahead of its prompt. If the CLI fails meanwhile, `run` resolves with that failure. */
  prepare<S extends Schema = Schema>(
    options: HarnessPrepareOptions<S>,
  ): Promise<PreparedRun<HarnessRunResult<OutputOf<S>>>>;
}

/** A harness for Claude Code or Codex. Nothing is started until it is used. */
export function createHarness(options: HarnessConfig): Harness {
  const capabilities = Object.freeze(JSON.parse(addon().harnessCapabilities(options)));
  const config = { ...options, env: { ...options.env } };
  const connect = (given: HarnessPrepareOptions, kind: SessionKind): Connection => {
    const checked = checkOptions(given, AgentInvalidArgumentError, ["onEvent", "canUseTool"]);
    const carried = carriedOptions(checked);
    return new Connection(checked, kind, (entry, aborted) =>
      addon().startSession(config, carried, entry, runHost(), aborted),
    );
  };
  return {
    provider: config.provider,
    capabilities,
    async status(given) {
      const checked = checkOptions(given, AgentInvalidArgumentError);
      const ask = (aborted: boolean, done: Callback<string>): Job =>
        addon().harnessStatus(config, checked, runHost(), aborted, done);
      return JSON.parse(await awaitJob(ask, checked.signal));
    },
    async run<S extends Schema>(given: HarnessRunOptions<S>) {
      return connect(given, "run").firstTurn().result as Promise<HarnessRunResult<OutputOf<S>>>;
    },
    stream<S extends Schema>(given: HarnessRunOptions<S>) {
      return connect(given, "stream").firstTurn() as Turn as Turn<OutputOf<S>>;
    },
    async open<S extends Schema>(given: HarnessPrepareOptions<S>) {
      const connection = connect(given, "open");
      const failed = await connection.untilReady();
      if (failed === undefined) return sessionOn(connection) as Session<OutputOf<S>>;
      const { error, failure: kind, stderr = "", exitStatus } = failed;
      throw Object.assign(new AgentFailedError(error), { kind, stderr, exitStatus });
    },
    async prepare<S extends Schema>(given: HarnessPrepareOptions<S>) {
      const connection = connect(given, "prepared");
      await connection.untilReady();
      return connection.asPrepared((turn) => turn.result as Promise<HarnessRunResult<OutputOf<S>>>);
    },
  };
}

function sessionOn(connection: Connection): Session {
  const close = (): Promise<void> => connection.close();
  return {
    get id() {
      return connection.sessionId;
    },
    send: (message, options) => connection.send(message, "message", options),
    steer: (text) => connection.steer(text),
    interrupt: () => connection.interrupt(),
    close,
    [ASYNC_DISPOSE as typeof Symbol.asyncDispose]: close,
  } as Session;
}

/** The options with each schema as text, and bytes as base64. */
function carriedOptions(options: HarnessPrepareOptions): object {
  const { outputSchema, tools, prompt } = options;
  return {
    ...options,
    prompt: prompt?.attachments == null ? prompt : { ...prompt, attachments: carriedAttachments(prompt.attachments) },
    outputSchema: outputSchema == null ? undefined : schemaText(outputSchema, "options.outputSchema"),
    tools: Array.isArray(tools) ? Array.from(tools, carriedTool) : tools,
  };
}

/** Returns `tool` as it is, with the input of its handler typed by its `inputSchema`. */
export function defineTool<S extends Schema>(tool: HostTool<S>): HostTool<S> {
  return tool;
}

function carriedTool(tool: HostTool, index: number): object {
  const name = `options.tools[${index}]`;
  checkFunction(tool?.handler, AgentInvalidArgumentError, `${name}.handler`);
  return { ...tool, handler: true, inputSchema: schemaText(tool.inputSchema, `${name}.inputSchema`) };
}

/** One short line of progress, safe to print on a terminal, or `undefined` for an event that would be noise there. */
export function formatEvent(event: HarnessEvent): string | undefined {
  return (event?.type === "done" ? addon().formatResult(event.result) : addon().formatEvent(event)) ?? undefined;
}
