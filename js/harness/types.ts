// The types that hold callbacks or generics. The rest are generated from Rust.
import type { HarnessReport, ProgressEvent } from "../generated/harness.js";
import type { Verdict } from "../generated/policy.js";

/** A schema of a library that follows Standard JSON Schema, such as zod 4. */
export interface StandardJsonSchema<Output = unknown> {
  /** The standard's own properties. */
  readonly "~standard": {
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema: { readonly input: (options: { readonly target: "draft-2020-12" }) => object };
  };
}

/** JSON text, a JSON Schema object of draft 07 or 2020-12, or a Standard JSON Schema. */
export type Schema = string | StandardJsonSchema | object;

/** The type of a value that matches `S`. Only a Standard JSON Schema says more than `unknown`. */
export type OutputOf<S> = S extends StandardJsonSchema<infer Output> ? Output : unknown;

/** What a run came to. `output` is there when the run had an `outputSchema` and succeeded. */
export type HarnessRunResult<Output = unknown> = HarnessReport & {
  /** The structured answer, checked against `outputSchema`. */
  output?: Output;
};

/** Something that happened during a run. The last event is always `done`. */
export type HarnessEvent =
  | ProgressEvent
  | {
      type: "done";
      /** What the run came to. */
      result: HarnessRunResult;
    };

/** A tool call that the policy allows. */
export interface ToolRequest {
  /** The tool's name, such as `Bash`. */
  tool: string;
  /** What the model passed to it. */
  input: Record<string, unknown>;
  /** The role of the subagent that made the call, if one did. */
  subagent?: string;
}

/** Has the last word on a tool call. A denial's `reason` is shown to the model. */
export type CanUseTool = (call: ToolRequest) => Verdict | PromiseLike<Verdict>;

/** A tool that runs in this process. */
export interface HostTool<S extends Schema = Schema> {
  /** Up to 64 letters, digits, hyphens or underscores. */
  name: string;
  /** Tells the model what it does and when to call it. */
  description: string;
  /** Input that does not match never reaches the handler. */
  inputSchema: S;
  /** Returns text or a JSON value. The message of a throw goes to the model as a tool error. */
  handler(input: OutputOf<S>, context: { /** Aborts when the run has ended. */ signal: AbortSignal }): unknown;
}

/** A CLI that has started and waits for its one prompt. While it waits, it does not keep Node alive. */
export interface PreparedRun<Result> {
  /** Sends the prompt and starts the deadline. It can be called once. */
  run(
    prompt: string,
    options?: { /** Ends the run as `aborted`. */ signal?: AbortSignal | undefined },
  ): Promise<Result>;
  /** Ends the CLI, aborting a run that is under way. Resolves once that is done. */
  close(): Promise<void>;
}
