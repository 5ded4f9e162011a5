// The types that hold callbacks or generics. The rest are generated from Rust.
import type { FailureKind } from "../generated/errors.js";
import type { HarnessReport, ProgressEvent } from "../generated/harness.js";
import type { Verdict } from "../generated/policy.js";

declare global {
  interface SymbolConstructor {
    /** As the `esnext.disposable` library declares it, for projects that do not load that. */
    readonly asyncDispose: unique symbol;
  }
}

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

/** What a run or a turn came to. Once `success` is known to be true, `output` has the type of `outputSchema`. */
export type HarnessRunResult<Output = unknown> = HarnessReport & (Succeeded<Output> | Failed<Output>);

type Succeeded<Output> = {
  /** The turn did not fail. */
  success: true;
} & (unknown extends Output
  ? { /** The structured answer, if there was an `outputSchema`. */ output?: Output }
  : { /** The structured answer, checked against `outputSchema`. */ output: Output });

interface Failed<Output> {
  /** The turn failed. */
  success: false;
  /** Why it failed. */
  failure: FailureKind;
  /** The failure in words. It never holds the prompt, the model's text or file contents. */
  error: string;
  /** Never set on a failure. */
  output?: Output;
}

/** An image or a PDF: a file, or its bytes. The types are PNG, JPEG, GIF and WebP, and PDF where the provider takes it. */
export type Attachment =
  | { /** A relative path starts at this process's working folder. */ path: string }
  | {
      /** The file's bytes. */
      data: Uint8Array;
      /** Such as `image/png`. */
      mediaType: string;
    };

/** What you say to the agent. The text is plain: a leading `/` or an `@path` does nothing. */
export type UserMessage =
  | string
  | {
      /** The words. */
      text: string;
      /** What goes with them. */
      attachments?: readonly Attachment[] | undefined;
    };

/** The options of one turn. */
export interface TurnOptions {
  /** Ends the turn as `aborted`. */
  signal?: AbortSignal | undefined;
}

/**
 * One message to the agent, and all that it does in answer. Iterate it for the events, which end with `done`. A slow
 * reader slows the CLI, and leaving the loop early interrupts the turn.
 */
export interface Turn<Output = unknown> extends AsyncIterable<HarnessEvent> {
  /** Resolves for a failed turn too. It rejects only if the turn was refused, as for an attachment that is missing. */
  readonly result: Promise<HarnessRunResult<Output>>;
}

/** A conversation with one running CLI. While it is idle, it does not keep Node alive. */
export interface Session<Output = unknown> {
  /** The CLI's id for it. It is known after the first turn at the latest. */
  readonly id: string | undefined;
  /** Gives a turn at once. Turns run one after another, in order. */
  send(message: UserMessage, options?: TurnOptions): Turn<Output>;
  /** Adds text to the running turn's next model request, without disturbing its tool. Rejects if no turn is running. */
  steer(text: string): Promise<void>;
  /** Ends the running turn as `aborted`, if there is one, and resolves once it has ended. The session lives on. */
  interrupt(): Promise<void>;
  /** Ends all turns as `aborted`. Resolves once the CLI, all that it started and its private files are gone. */
  close(): Promise<void>;
  /** The same as `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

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
  /** The `id` of its `tool_use` event. */
  id: string;
  /** The tool's name, such as `Bash`. */
  tool: string;
  /** What the model passed to it. */
  input: Record<string, unknown>;
  /** The role of the subagent that made the call, if one did. */
  subagent?: string;
  /** The `id` of that subagent's `subagent_started` event. */
  subagentId?: string;
}

/** A verdict, or leave to run the call with another `input`, which the policy judges first. */
export type Approval =
  | Verdict
  | {
      /** The call may run. */
      allow: true;
      /** Runs in place of the model's. */
      input: Record<string, unknown>;
    };

/** Has the last word on a tool call. A denial's `reason` is shown to the model. */
export type CanUseTool = (
  call: ToolRequest,
  context: { /** Aborts when the answer is no longer wanted. */ signal: AbortSignal },
) => Approval | PromiseLike<Approval>;

/** A tool that runs in this process. */
export interface HostTool<S extends Schema = Schema> {
  /** Up to 64 letters, digits, hyphens or underscores. */
  name: string;
  /** Tells the model what it does and when to call it. */
  description: string;
  /** Input that does not match never reaches the handler. */
  inputSchema: S;
  /** Returns text, a JSON value, or `{ image: { data, mediaType } }`. The message of a throw goes to the model as a tool error. */
  handler(input: OutputOf<S>, context: { /** Aborts when the turn has ended. */ signal: AbortSignal }): unknown;
}

/** A CLI that has started and waits for its one prompt. While it waits, it does not keep Node alive. */
export interface PreparedRun<Result> {
  /** Sends the prompt and starts the deadline. It can be called once. */
  run(prompt: UserMessage, options?: TurnOptions): Promise<Result>;
  /** Aborts a run that is under way. Resolves once the CLI, all that it started and its private files are gone. */
  close(): Promise<void>;
  /** The same as `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}
