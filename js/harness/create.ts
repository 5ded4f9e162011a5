import type { Capabilities, HarnessConfig, HarnessOptions, HarnessStatus, ProviderName } from "../generated/harness.js";
import { awaitJob, type Callback, type Job, native } from "../native.js";
import { schemaText } from "./schema.js";
import { checkSignal, type Handle, refuseUnless, runHost, Session } from "./session.js";
import type { HarnessEvent, HarnessRunResult, HostTool, OutputOf, PreparedRun, Schema } from "./types.js";

interface Native {
  harnessCapabilities(config: unknown): string;
  harnessStatus(config: unknown, options: object, host: object, aborted: boolean, done: Callback<string>): Job;
  startHarnessRun(config: unknown, options: unknown, prepared: boolean, host: object, aborted: boolean): Handle;
  formatEvent(event: unknown): string | null;
}

/** The options of `prepare`. */
export type HarnessPrepareOptions<S extends Schema = Schema> = HarnessOptions & {
  /** The system prompt, in blocks. With none, the CLI uses its own. */
  prompt?: { systemBlocks?: readonly string[] | undefined } | undefined;
  /** Asks for a structured answer, which comes back checked as `output`. */
  outputSchema?: S | undefined;
};

/** The options of `run`. */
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
  /** Starts the CLI ahead of its prompt. If the CLI fails meanwhile, `run` resolves with that failure. */
  prepare<S extends Schema = Schema>(
    options: HarnessPrepareOptions<S>,
  ): Promise<PreparedRun<HarnessRunResult<OutputOf<S>>>>;
}

/** A harness for Claude Code or Codex. Nothing is started until it is used. */
export function createHarness(options: HarnessConfig): Harness {
  const addon = native<Native>();
  const capabilities = Object.freeze(JSON.parse(addon.harnessCapabilities(options)));
  const config = { ...options, env: { ...options.env } };
  const start = (given: HarnessPrepareOptions, prepared: boolean): Session => {
    refuseUnless(typeof given === "object" && given !== null, "options", "an object");
    const { outputSchema, tools } = given;
    const carried = {
      ...given,
      outputSchema: outputSchema == null ? undefined : schemaText(outputSchema, "options.outputSchema"),
      tools: Array.isArray(tools) ? tools.map(carriedTool) : tools,
    };
    return new Session(given, (aborted) => addon.startHarnessRun(config, carried, prepared, runHost(), aborted));
  };
  return {
    provider: config.provider,
    capabilities,
    async status(given) {
      const signal = given?.signal;
      checkSignal(signal);
      const ask = (aborted: boolean, done: Callback<string>): Job =>
        addon.harnessStatus(config, given ?? {}, runHost(), aborted, done);
      return JSON.parse(await awaitJob(ask, signal));
    },
    async run<S extends Schema>(given: HarnessRunOptions<S>) {
      const { result } = await start(given, false).finish();
      return result as HarnessRunResult<OutputOf<S>>;
    },
    async prepare<S extends Schema>(given: HarnessPrepareOptions<S>) {
      const session = start(given, true);
      await session.becomeReady();
      return session.prepared(({ result }) => result as HarnessRunResult<OutputOf<S>>);
    },
  };
}

/** Returns `tool` as it is, with the input of its handler typed by its `inputSchema`. */
export function defineTool<S extends Schema>(tool: HostTool<S>): HostTool<S> {
  return tool;
}

function carriedTool(tool: HostTool, index: number): object {
  const name = `options.tools[${index}]`;
  refuseUnless(typeof tool?.handler === "function", `${name}.handler`, "a function");
  return { ...tool, handler: true, inputSchema: schemaText(tool.inputSchema, `${name}.inputSchema`) };
}

/** One short line of progress, safe to print on a terminal, or `undefined` for an event that would be noise there. */
export function formatEvent(event: HarnessEvent): string | undefined {
  return native<Native>().formatEvent(event) ?? undefined;
}
