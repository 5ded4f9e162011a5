// JavaScript's side of one run: fetches its messages, calls the caller's callbacks, and settles.
import { AgentInvalidArgumentError } from "../generated/errors.js";
import type { AgentRunReport, Reading } from "../generated/harness.js";
import { accountName, homeFolder } from "../host.js";
import { errorFrom, isSignal, native, onAbort } from "../native.js";
import { messageOf, parseWith } from "./schema.js";
import type { CanUseTool, HarnessEvent, HarnessRunResult, HostTool, PreparedRun, ToolRequest } from "./types.js";

export type Handle = { readonly handle: unique symbol };

interface Native {
  listenToRun(handle: Handle, bell: (() => void) | undefined): void;
  fetchRunMessages(handle: Handle): string;
  promptRun(handle: Handle, prompt: string, options: object, aborted: boolean): void;
  answerRun(handle: Handle, id: number, answer: { returned: unknown } | { threw: string }): void;
  stopRun(handle: Handle): void;
}

/** The last message of a run. A read-only run has a `report` or an `error` as well. */
export interface Ending {
  result: HarnessRunResult;
  report?: AgentRunReport;
  error?: object;
}

interface Question {
  canUseTool?: ToolRequest;
  callTool?: { name: string; input: unknown };
}

interface Message {
  event?: HarnessEvent;
  question?: { id: number; question: Question };
  ready?: object;
  done?: Ending;
  failed?: object;
}

/** What stays in JavaScript of a run's options. */
export interface Callbacks {
  onEvent?: ((event: HarnessEvent) => void) | undefined;
  canUseTool?: CanUseTool | undefined;
  tools?: readonly HostTool[] | undefined;
  signal?: AbortSignal | undefined;
  outputSchema?: unknown;
}

export function refuseUnless(isValid: boolean, name: string, expected: string): void {
  if (!isValid) throw new AgentInvalidArgumentError(`invalid ${name}: expected ${expected}`);
}

export function checkSignal(signal: AbortSignal | undefined): void {
  refuseUnless(isSignal(signal), "options.signal", "an AbortSignal");
}

/** The facts about this process that a run starts from. */
export function runHost(): object {
  let cwd = "";
  try {
    cwd = process.cwd();
  } catch {
    // The folder was removed, which matters only to a relative path.
  }
  // Under jest `process.env` is a plain object, which keeps whatever a test assigns.
  const env = Object.fromEntries(Object.entries(process.env).map(([name, value]) => [name, value?.toString()]));
  return { env, cwd, home: homeFolder(), user: accountName() };
}

export class Session {
  readonly #native = native<Native>();
  readonly #callbacks: Callbacks;
  readonly #handle: Handle;
  readonly #stopWatchingSignal: () => void;
  #toolCalls: AbortController | undefined;
  #ending: Message | undefined;
  #hasWarned = false;

  /** `start` is told whether the signal has aborted already. */
  constructor({ onEvent, canUseTool, tools, signal, outputSchema }: Callbacks, start: (aborted: boolean) => Handle) {
    refuseUnless(onEvent == null || typeof onEvent === "function", "options.onEvent", "a function");
    refuseUnless(canUseTool == null || typeof canUseTool === "function", "options.canUseTool", "a function");
    checkSignal(signal);
    this.#callbacks = { onEvent, canUseTool, tools, outputSchema };
    this.#handle = start(signal?.aborted === true);
    this.#stopWatchingSignal = onAbort(signal, this.#stop);
  }

  readonly #stop = (): void => this.#native.stopRun(this.#handle);

  /** Waits for the run's end, and reports it as the `done` event. */
  async finish(): Promise<Ending> {
    const ending = (await this.#nextPause()) as Ending;
    const { result } = ending;
    reviveReading(result);
    if (result.success && this.#callbacks.outputSchema != null) {
      const parsed = await parseWith(this.#callbacks.outputSchema, result.output);
      if (parsed.issues === undefined) result.output = parsed.value;
      else failAsInvalid(result);
    }
    this.#emit({ type: "done", result });
    return ending;
  }

  /** Waits until the CLI is ready for its prompt. Gives false if the run has ended instead. */
  async becomeReady(): Promise<boolean> {
    return (await this.#nextPause()) === undefined;
  }

  /** The single-use face of a ready session. `settle` turns its ending into what `run` gives. */
  prepared<Result>(settle: (ending: Ending) => Result): PreparedRun<Result> {
    let used: Promise<unknown> | undefined;
    return {
      run: async (prompt, options) => {
        if (used !== undefined) throw new AgentInvalidArgumentError("this prepared run was already used or closed");
        checkSignal(options?.signal);
        this.#native.promptRun(this.#handle, prompt, options ?? {}, options?.signal?.aborted === true);
        const finished = this.finish().finally(onAbort(options?.signal, this.#stop));
        used = finished;
        return settle(await finished);
      },
      close: async () => {
        this.#stop();
        used ??= this.#nextPause();
        await used.catch(() => {});
      },
    };
  }

  /** Handles messages until the run is ready for a prompt or has ended. Node stays alive meanwhile. */
  async #nextPause(): Promise<Ending | undefined> {
    if (this.#ending === undefined) {
      await new Promise<void>((resolve) => {
        this.#native.listenToRun(this.#handle, () => {
          if (!this.#handleMessages()) return;
          this.#native.listenToRun(this.#handle, undefined);
          resolve();
        });
      });
    }
    if (this.#ending?.failed) throw errorFrom(JSON.stringify(this.#ending.failed));
    return this.#ending?.done;
  }

  /** True once there is no more to wait for. */
  #handleMessages(): boolean {
    let isReady = false;
    for (const message of JSON.parse(this.#native.fetchRunMessages(this.#handle)) as Message[]) {
      if (message.event) this.#emit(reviveReading(message.event));
      else if (message.question) void this.#answer(message.question.id, message.question.question);
      else if (message.ready) isReady = true;
      else this.#ending ??= message;
    }
    if (this.#ending === undefined) return isReady;
    this.#stopWatchingSignal();
    this.#toolCalls?.abort();
    return true;
  }

  #emit(event: HarnessEvent): void {
    const { onEvent } = this.#callbacks;
    try {
      const returned = onEvent?.(event) as PromiseLike<unknown> | undefined;
      if (typeof returned?.then === "function") returned.then(undefined, (error) => this.#warn(error));
    } catch (error) {
      this.#warn(error);
    }
  }

  #warn(error: unknown): void {
    if (!this.#hasWarned) process.emitWarning(`onEvent threw, and the run goes on: ${messageOf(error)}`);
    this.#hasWarned = true;
  }

  async #answer(id: number, { canUseTool: request, callTool }: Question): Promise<void> {
    const { canUseTool } = this.#callbacks;
    try {
      const value = await (callTool ? this.#callTool(callTool.name, callTool.input) : request && canUseTool?.(request));
      // Through JSON, so that a Date or a class with `toJSON` reads as it would anywhere else.
      const returned = typeof value === "string" ? value : JSON.parse(JSON.stringify(value) ?? "null");
      this.#native.answerRun(this.#handle, id, { returned });
    } catch (error) {
      this.#native.answerRun(this.#handle, id, { threw: messageOf(error) });
    }
  }

  async #callTool(name: string, input: unknown): Promise<unknown> {
    this.#toolCalls ??= new AbortController();
    const { signal } = this.#toolCalls;
    const tool = this.#callbacks.tools?.find((each) => each.name === name);
    const parsed = await parseWith(tool?.inputSchema, input);
    if (parsed.issues !== undefined) throw new Error(parsed.issues.map((issue) => issue.message).join("; "));
    return tool?.handler(parsed.value, { signal });
  }
}

function reviveReading<T extends object>(holder: T): T {
  const { reading } = holder as { reading?: Reading };
  if (reading !== undefined) reading.resetsAt = new Date(reading.resetsAt);
  return holder;
}

/** The parser's own messages are left out, since they may quote the answer. */
function failAsInvalid(result: HarnessRunResult): void {
  delete result.output;
  Object.assign(result, {
    success: false,
    failure: "invalid_output",
    error: "the schema's own parser refused the answer",
  });
}
