// One turn as its caller holds it: a promise of the result, and a bounded queue of events.
import { AgentInvalidArgumentError } from "../generated/errors.js";
import type { AgentRunReport } from "../generated/harness.js";
import type { HarnessEvent, HarnessRunResult, Turn } from "./types.js";

/** With a reader, the CLI is paused past this much. Sizes are those of the events as JSON. */
const READER_BACKLOG = { events: 256, size: 1 << 20 };
/** With none yet, nothing may wait for one, so the oldest events are dropped past this much. */
const UNREAD_BACKLOG = { events: 10_000, size: 4 << 20 };

export interface TurnControls {
  abort(): void;
  setPaused(isPaused: boolean): void;
}

/** `unclaimed` is a turn that may yet get a reader, and `ignored` one that cannot have one, or whose reader has left. */
type Audience = "unclaimed" | "reading" | "ignored";

export class PendingTurn implements Turn {
  readonly result: Promise<HarnessRunResult>;
  /** For `agentRun`, once `result` has resolved. */
  report: AgentRunReport | undefined;
  readonly #controls: TurnControls;
  #settle!: { resolve(result: HarnessRunResult): void; reject(error: Error): void };
  #audience: Audience;
  #queue: { event: HarnessEvent; size: number }[] = [];
  #queuedSize = 0;
  #droppedCount = 0;
  #isPaused = false;
  #hasEnded = false;
  #wakeReader: (() => void) | undefined;

  constructor(controls: TurnControls, isIterable: boolean) {
    this.#controls = controls;
    this.#audience = isIterable ? "unclaimed" : "ignored";
    this.result = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
    });
    // A caller who only iterates gets the error from the loop.
    this.result.catch(() => {});
  }

  push(event: HarnessEvent, size: number): void {
    if (this.#audience === "ignored") return;
    this.#queue.push({ event, size });
    this.#queuedSize += size;
    while (this.#audience === "unclaimed" && this.#queue.length > 1 && this.#isPast(UNREAD_BACKLOG)) {
      this.#shift();
      this.#droppedCount += 1;
    }
    if (this.#audience === "reading" && this.#isPast(READER_BACKLOG)) this.#setPaused(true);
    this.#wakeReader?.();
  }

  end(outcome: HarnessRunResult | Error): void {
    this.#setPaused(false);
    this.#hasEnded = true;
    if (outcome instanceof Error) this.#settle.reject(outcome);
    else this.#settle.resolve(outcome);
    this.#wakeReader?.();
  }

  [Symbol.asyncIterator](): AsyncIterator<HarnessEvent> {
    if (this.#audience !== "unclaimed") throw new AgentInvalidArgumentError("a turn's events can be read only once");
    this.#audience = "reading";
    const events = this.#read();
    return {
      next: () => events.next(),
      // A generator's own `return` would wait behind a `next` that is waiting for the CLI.
      return: async () => {
        this.#audience = "ignored";
        this.#queue = [];
        this.#setPaused(false);
        if (!this.#hasEnded) this.#controls.abort();
        await this.result.catch(() => {});
        return events.return();
      },
    };
  }

  async *#read(): AsyncGenerator<HarnessEvent, void> {
    if (this.#droppedCount > 0) {
      yield { type: "warning", message: `the first ${this.#droppedCount} events were dropped, since nobody read them` };
    }
    while (this.#queue.length > 0 || !this.#hasEnded) {
      const event = this.#shift();
      if (event !== undefined) {
        yield event;
        continue;
      }
      this.#setPaused(false);
      await new Promise<void>((resolve) => {
        this.#wakeReader = resolve;
      });
    }
    await this.result;
  }

  #shift(): HarnessEvent | undefined {
    const first = this.#queue.shift();
    this.#queuedSize -= first?.size ?? 0;
    return first?.event;
  }

  #isPast(limit: { events: number; size: number }): boolean {
    return this.#queue.length > limit.events || this.#queuedSize > limit.size;
  }

  #setPaused(isPaused: boolean): void {
    if (isPaused !== this.#isPaused && !this.#hasEnded) this.#controls.setPaused(isPaused);
    this.#isPaused = isPaused;
  }
}
