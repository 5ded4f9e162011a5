// The broker is no process. Each CLI, and the test, appends to one journal and replays it to learn the state. So the
// double answers while the test's event loop is blocked, and a CLI that is killed has either acted or not.
import { join } from "node:path";
import type { Output } from "./commands.js";
import { Journal } from "./journal.js";
import { change } from "./roster.js";
import type { FakeAgentChanges, FakeAgentSeed, FakeCall, FakeFault, FakeVerb } from "./types.js";
import { ACTIONS, BrokerState, type Request } from "./verbs.js";

/** A fault that is switched on. */
export interface ActiveFault {
  id: number;
  fault: FakeFault;
  verbs: readonly FakeVerb[];
  name?: string | undefined;
  times?: number | undefined;
}

export type Event =
  | { type: "request"; request: Request; delayed: boolean }
  | { type: "seed"; agents: readonly FakeAgentSeed[] }
  | { type: "update"; name: string; changes: FakeAgentChanges }
  | { type: "remove"; name: string }
  | { type: "answer"; msgId: string; text: string }
  | { type: "inject"; activeFault: ActiveFault }
  | { type: "clear"; id?: number }
  | { type: "tick" };

/** Calls have their own journal, which no CLI has to read. A call's second entry adds its status. */
export const callJournal = (home: string): Journal<FakeCall | Pick<FakeCall, "id" | "status">> =>
  new Journal(join(home, "calls.jsonl"));

export class Broker {
  readonly brokerState = new BrokerState();
  /** The fault that the watched call met. */
  fault: FakeFault | undefined;
  /** The reply to the watched call, once the broker has acted on it. */
  reply: Output | undefined;
  readonly #journal: Journal<Event & { at: number }>;
  readonly #watchedCall: string | undefined;
  #activeFaults: ActiveFault[] = [];
  #timers: { due: number; run: () => void }[] = [];

  constructor(home: string, watchedCall?: string) {
    this.#journal = new Journal(join(home, "broker.jsonl"));
    this.#watchedCall = watchedCall;
  }

  /** Records an event, and replays up to it or beyond. */
  submit(event: Event, at: number): void {
    this.#journal.append({ ...event, at });
    this.#replay();
  }

  /** Replays what others have recorded. Time passes only in the journal, so work that is due needs an entry. */
  catchUp(now: number): void {
    this.#replay();
    if (this.#timers.some((timer) => timer.due <= now)) this.submit({ type: "tick" }, now);
  }

  #replay(): void {
    for (const entry of this.#journal.readNew()) {
      for (let timer = this.#timers[0]; timer && timer.due <= entry.at; timer = this.#timers[0]) {
        this.#timers.shift();
        this.brokerState.now = timer.due;
        timer.run();
      }
      this.brokerState.now = Math.max(this.brokerState.now, entry.at);
      this.#apply(entry);
    }
  }

  #apply(event: Event): void {
    const { roster, now } = this.brokerState;
    switch (event.type) {
      case "request":
        this.#receive(event.request, event.delayed);
        break;
      case "seed":
        for (const agent of event.agents) roster.add(agent, now);
        break;
      case "update": {
        const agent = roster.newest(event.name);
        if (agent) change(agent, event.changes, now);
        break;
      }
      case "remove":
        roster.remove(event.name);
        break;
      case "answer":
        this.brokerState.settle(event.msgId, "answered", event.text);
        break;
      case "inject":
        this.#activeFaults.push(event.activeFault);
        break;
      case "clear":
        this.#activeFaults = this.#activeFaults.filter(({ id }) => id !== (event.id ?? id));
        break;
    }
  }

  #receive(request: Request, delayed: boolean): void {
    const fault = this.#takeFault(request, delayed);
    if (request.callId === this.#watchedCall) this.fault = fault;
    switch (fault?.kind) {
      case undefined:
      case "lost-reply":
      case "silent":
      case "slow-reply":
        this.#act(request, "live");
        break;
      case "late":
        this.#after(fault.ms, () => this.#act(request, "live"));
        break;
      case "slow-start":
        this.#startSlowly(request, fault.ms);
        break;
    }
  }

  #takeFault({ verb, subject }: Request, delayed: boolean): FakeFault | undefined {
    const match = this.#activeFaults.find(
      ({ fault, verbs, name = subject, times }) =>
        times !== 0 && verbs.includes(verb) && name === subject && !(delayed && fault.kind === "delay"),
    );
    if (match?.times !== undefined) match.times -= 1;
    return match?.fault;
  }

  #act(request: Request, state: "live" | "spawning"): void {
    const watched = request.callId === this.#watchedCall;
    if (!watched && (request.verb === "ls" || request.verb === "answers")) return;
    const reply = ACTIONS[request.verb](this.brokerState, request, state);
    if (watched) this.reply = reply;
  }

  #startSlowly(request: Request, ms: number | undefined): void {
    this.#act(request, "spawning");
    const agent = this.brokerState.roster.newest(request.subject);
    if (ms === undefined || !agent || this.brokerState.effects.at(-1)?.callId !== request.callId) return;
    this.#after(ms, () => {
      if (agent.state === "spawning") change(agent, { state: "live" }, this.brokerState.now);
    });
  }

  #after(ms: number, run: () => void): void {
    this.#timers.push({ due: this.brokerState.now + ms, run });
    this.#timers.sort((first, second) => first.due - second.due);
  }
}
