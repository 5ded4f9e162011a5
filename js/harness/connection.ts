// JavaScript's end of one session: fetches its messages, and hands each to the turn or the callback that it is for.
import { addon, type External, errorFrom } from "../addon.js";
import { AgentInvalidArgumentError } from "../generated/errors.js";
import type { AgentRunReport, Reading } from "../generated/harness.js";
import { onAbort } from "../job.js";
import { checkOptions } from "../options.js";
import { type CallbackOptions, Callbacks, hasParser, type Question } from "./callbacks.js";
import { carriedMessage } from "./carry.js";
import { PendingTurn } from "./turn.js";
import type { HarnessEvent, HarnessRunResult, PreparedRun, TurnOptions, UserMessage } from "./types.js";

/** Node 20 adds the symbol only to its main realm, under this name. */
export const ASYNC_DISPOSE: symbol = Symbol.asyncDispose ?? Symbol.for("nodejs.asyncDispose");

export type SessionKind = "run" | "stream" | "prepared" | "open";

type Start = (entry: { kind: SessionKind; parsesOutput: boolean }, aborted: boolean) => External<"Session">;

/** A turn that was refused has only `error`. */
interface Outcome {
  result?: HarnessRunResult;
  report?: AgentRunReport;
  error?: object;
}

type Message =
  | { event: HarnessEvent }
  | { question: { id: number; question: Question } }
  | { withdrawn: { id: number } }
  | { ready: object }
  | { steered: { delivered: boolean } }
  | { turnEnded: { turn: number; outcome: Outcome } }
  | { closed: Outcome };

interface OpenTurn {
  turn: PendingTurn;
  stopWatchingSignal(): void;
  /** What the output schema's own parser made of the answer. */
  parsed?: { value: unknown };
  /** Aborts the signal of the turn's in-process tools. */
  tools?: AbortController;
}

export class Connection {
  sessionId: string | undefined;
  readonly #handle: External<"Session">;
  readonly #kind: SessionKind;
  readonly #callbacks: Callbacks;
  readonly #stopWatchingSignal: () => void;
  /** Those that have not ended, oldest first. */
  readonly #turns = new Map<number, OpenTurn>();
  #turnCount = 0;
  /** The calls that `canUseTool` is deciding, by question. */
  readonly #approvals = new Map<number, AbortController>();
  readonly #steers: ((delivered: boolean) => void)[] = [];
  #waiters: { isMet(): boolean; resolve(): void }[] = [];
  #isListening = false;
  #isReady = false;
  /** Once the session is gone, the outcome of every turn, as JSON so that each gets its own copy. */
  #lastOutcome: string | undefined;

  constructor(options: CallbackOptions & TurnOptions, kind: SessionKind, start: Start) {
    this.#kind = kind;
    this.#handle = start({ kind, parsesOutput: hasParser(options.outputSchema) }, options.signal?.aborted === true);
    this.#callbacks = new Callbacks(options);
    this.#stopWatchingSignal = onAbort(options.signal, () => addon().closeSession(this.#handle));
  }

  /** The turn whose message came with the options. */
  firstTurn(): PendingTurn {
    return this.#addTurn(undefined);
  }

  /** Waits for the CLI's handshake. If the session fails instead, this throws its error or gives its result. */
  async untilReady(): Promise<HarnessRunResult | undefined> {
    await this.#until(() => this.#isReady || this.#lastOutcome !== undefined);
    if (this.#isReady || this.#lastOutcome === undefined) return undefined;
    const { result, error }: Outcome = JSON.parse(this.#lastOutcome);
    if (error !== undefined) throw errorFrom(JSON.stringify(error));
    return result;
  }

  /** `name` is what the caller knows the message as. */
  send(message: UserMessage, name: string, given: TurnOptions | undefined): PendingTurn {
    const options = checkOptions(given, AgentInvalidArgumentError);
    const isOver = options.signal?.aborted === true || this.#lastOutcome !== undefined;
    addon().queueTurn(this.#handle, this.#turnCount + 1, carriedMessage(message), name, options, isOver);
    return this.#addTurn(options.signal);
  }

  async steer(text: string): Promise<void> {
    const [running] = this.#turns.keys();
    if (running !== undefined) {
      addon().steerTurn(this.#handle, running, text);
      if (await new Promise<boolean>((resolve) => this.#steers.push(resolve))) return;
    }
    throw new AgentInvalidArgumentError("there is no running turn to steer. Use send() to start one");
  }

  async interrupt(): Promise<void> {
    const [running] = this.#turns.keys();
    if (running === undefined) return;
    addon().abortTurn(this.#handle, running);
    await this.#until(() => !this.#turns.has(running));
  }

  close(): Promise<void> {
    addon().closeSession(this.#handle);
    return this.#until(() => this.#lastOutcome !== undefined);
  }

  /** The single-use face of this session. `settle` makes the promise that `run` gives. */
  asPrepared<Result>(settle: (turn: PendingTurn) => Promise<Result>): PreparedRun<Result> {
    let isSpent = false;
    const run = async (prompt: UserMessage, options?: TurnOptions): Promise<Result> => {
      if (isSpent) throw new AgentInvalidArgumentError("this prepared run was already used or closed");
      const turn = this.send(prompt, "prompt", options);
      isSpent = true;
      return settle(turn);
    };
    const close = (): Promise<void> => {
      isSpent = true;
      return this.close();
    };
    return { run, close, [ASYNC_DISPOSE]: close } as object as PreparedRun<Result>;
  }

  #addTurn(signal: AbortSignal | undefined): PendingTurn {
    this.#turnCount += 1;
    const id = this.#turnCount;
    const abort = (): void => addon().abortTurn(this.#handle, id);
    const setPaused = (isPaused: boolean): void => addon().pauseSession(this.#handle, isPaused);
    const turn = new PendingTurn({ abort, setPaused }, this.#kind === "stream" || this.#kind === "open");
    this.#turns.set(id, { turn, stopWatchingSignal: onAbort(signal, abort) });
    // Not at once, or `onEvent` would be called before `send` had returned.
    if (this.#lastOutcome !== undefined) queueMicrotask(() => this.#endAll());
    this.#updateListening();
    return turn;
  }

  #until(isMet: () => boolean): Promise<void> {
    if (isMet()) return Promise.resolve();
    return new Promise((resolve) => {
      this.#waiters.push({ isMet, resolve });
      this.#updateListening();
    });
  }

  /** Listening keeps Node alive, so it lasts only while someone is waiting. */
  #updateListening(): void {
    const isAwaited = this.#turns.size > 0 || this.#waiters.length > 0 || this.#steers.length > 0;
    const mustListen = isAwaited && this.#lastOutcome === undefined;
    if (mustListen === this.#isListening) return;
    this.#isListening = mustListen;
    addon().listenToSession(this.#handle, mustListen ? () => this.#fetch() : undefined);
  }

  #fetch(): void {
    const text = addon().fetchSessionMessages(this.#handle);
    const messages: Message[] = JSON.parse(text);
    for (const message of messages) this.#receive(message, text.length / messages.length);
    this.#releaseWaiters();
    this.#updateListening();
  }

  #releaseWaiters(): void {
    const met = this.#waiters.filter((waiter) => waiter.isMet());
    this.#waiters = this.#waiters.filter((waiter) => !met.includes(waiter));
    for (const waiter of met) waiter.resolve();
  }

  #receive(message: Message, size: number): void {
    const [running] = this.#turns.values();
    if ("event" in message) {
      if (message.event.type === "started") this.sessionId = message.event.sessionId;
      running?.turn.push(reviveDates(message.event), size);
      this.#callbacks.emit(message.event);
    } else if ("question" in message) {
      if (running !== undefined) void this.#answer(message.question.id, message.question.question, running);
    } else if ("withdrawn" in message) {
      this.#approvals.get(message.withdrawn.id)?.abort();
      this.#approvals.delete(message.withdrawn.id);
    } else if ("ready" in message) {
      this.#isReady = true;
    } else if ("steered" in message) {
      this.#steers.shift()?.(message.steered.delivered);
    } else if ("turnEnded" in message) {
      this.#endTurn(message.turnEnded.turn, message.turnEnded.outcome);
    } else {
      this.#lastOutcome = JSON.stringify(message.closed);
      this.#stopWatchingSignal();
      this.#endAll();
    }
  }

  async #answer(id: number, question: Question, open: OpenTurn): Promise<void> {
    open.tools ??= new AbortController();
    const controller = "canUseTool" in question ? new AbortController() : open.tools;
    if ("canUseTool" in question) this.#approvals.set(id, controller);
    const answer = await this.#callbacks.answer(question, controller.signal, (value) => {
      open.parsed = { value };
    });
    this.#approvals.delete(id);
    addon().answerQuestion(this.#handle, id, answer);
  }

  #endAll(): void {
    for (const id of this.#turns.keys()) this.#endTurn(id, JSON.parse(this.#lastOutcome ?? "{}"));
    for (const answer of this.#steers.splice(0)) answer(false);
    this.#releaseWaiters();
  }

  #endTurn(id: number, { result, report, error }: Outcome): void {
    const open = this.#turns.get(id);
    if (open === undefined) return;
    this.#turns.delete(id);
    open.stopWatchingSignal();
    open.tools?.abort();
    // A session of one turn is over with it, although the CLI may still be exiting.
    if (this.#kind !== "open") {
      this.#stopWatchingSignal();
      addon().closeSession(this.#handle);
    }
    if (result !== undefined) {
      if (result.success && open.parsed !== undefined) result.output = open.parsed.value;
      this.sessionId = result.sessionId ?? this.sessionId;
      const done = { type: "done", result: reviveDates(result) } as const;
      open.turn.push(done, 0);
      this.#callbacks.emit(done);
    }
    open.turn.report = report && reviveDates(report);
    open.turn.end(error === undefined ? (result as HarnessRunResult) : reviveDates(errorFrom(JSON.stringify(error))));
  }
}

/** Times cross as milliseconds. */
function reviveDates<T extends object>(holder: T): T {
  const dated = holder as { reading?: Reading; retryAt?: Date };
  if (dated.retryAt !== undefined) dated.retryAt = new Date(dated.retryAt);
  if (dated.reading !== undefined) {
    dated.reading.resetsAt = new Date(dated.reading.resetsAt);
    dated.reading.at = new Date(dated.reading.at);
  }
  return holder;
}
