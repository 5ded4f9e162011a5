import { addon, type Callback, type External } from "./addon.js";
import { type Answer, awaitCall, type Listener } from "./agent-chat/call.js";
import { type ChatHost, chatHost } from "./agent-chat/environment.js";
import { sharingRows, takeRows } from "./agent-chat/rows.js";
import type { ParkOptions, RetireOptions, RetireResult } from "./generated/agent-chat.js";
import type {
  AgentsOptions,
  ClientDispatchRequest,
  ClientOptions,
  ClientStatus,
  DispatchSettings,
  IfExists,
  Parked,
  SendChanges,
  WaitOptions,
  WakeSettings,
  Woken,
} from "./generated/client.js";
import { DispatchError } from "./generated/errors.js";
import type { AgentRow } from "./generated/roster.js";
import type { Job } from "./job.js";
import { checkOptions } from "./options.js";

export { BrokerUnavailableError, DispatchError, DispatchTimeoutError } from "./generated/errors.js";
export type {
  AgentRow,
  AgentsOptions,
  ClientDispatchRequest,
  ClientOptions,
  ClientStatus,
  IfExists,
  Parked,
  SendChanges,
  WaitOptions,
  Woken,
};

/** What every method of a client takes. */
export interface Abortable {
  /**
   * Ends this call and no other. It rejects with `DispatchTimeoutError` if a change may have reached the broker,
   * and otherwise with `DispatchError`.
   */
  signal?: AbortSignal | undefined;
}

/** Options of `dispatch`. */
export interface DispatchOptions extends DispatchSettings {
  /**
   * Called, and awaited, just before each attempt to start the agent, and never for a join. Gate on spend here, so that
   * the answer is fresh after an outage. If it throws, nothing is sent and `dispatch` rejects with that error.
   */
  beforeSend?: (() => SendChanges | Promise<SendChanges | undefined> | undefined) | (() => void) | undefined;
}

/** Options of `wake`. */
export interface WakeOptions extends WakeSettings {
  /** Called, and awaited, just before each attempt. If it throws, nothing is sent and `wake` rejects with that error. */
  beforeSend?: ((attempt: Woken) => void) | undefined;
}

/** The agent that now has the name. */
export interface Dispatched {
  /** Its name. */
  peerName: string;
  /** Whether this call started it. */
  outcome: "started" | "joined";
  /** The row of an agent that was joined. It may have exited already. */
  row?: AgentRow;
}

/**
 * The verbs with a shared roster and recovery. Changes to one name run one at a time, calls wait out a broker that is
 * down, and a request is never sent twice unless the broker is known not to have acted on it.
 */
export interface Client {
  /** The roster. Concurrent callers share one read, which shows every change this client finished before the call. */
  agents(options?: AgentsOptions & Abortable): Promise<AgentRow[]>;
  /** The agent that has this name, from the same roster. */
  agent(name: string, options?: AgentsOptions & Abortable): Promise<AgentRow | undefined>;
  /**
   * Starts an agent. If the spawn's outcome is unknown, it watches the roster for up to `reconcileMs` and throws
   * `DispatchTimeoutError` only if the agent has not appeared.
   */
  dispatch(request: ClientDispatchRequest, options?: DispatchOptions & Abortable): Promise<Dispatched>;
  /**
   * Messages a live agent, resumes one that has exited, and waits for one that is starting or detached. After a
   * `DispatchTimeoutError` the text may have arrived.
   */
  wake(name: string, text: string, options?: WakeOptions & Abortable): Promise<Woken>;
  /** Follows the agent that has this name now until it exits, is retired or leaves the roster, and gives its last row. */
  waitForExit(name: string, options?: WaitOptions & Abortable): Promise<AgentRow>;
  /** Ends an agent for good and frees its name. */
  retire(name: string, options?: RetireOptions & Abortable): Promise<RetireResult>;
  /** Frees an agent's worktree, or says that there was none or that the agent is still live. */
  park(name: string, options?: ParkOptions & Abortable): Promise<Parked>;
  /** What the client last saw of the broker, and how many calls wait for it. It runs nothing. */
  status(): ClientStatus;
}

type Context = [host: ChatHost, aborted: boolean, listener: Listener];
type SendQuestion = [via: string, permit: External<"SendPermit">];
type BeforeSend = ((attempt: never) => unknown) | undefined;

/** A client for one agent-chat broker. Make one per process and share it. It holds no timer or child while idle. */
export function createClient(options: ClientOptions): Client {
  const client = addon().createClient(options);
  const sharedRows = sharingRows();
  return {
    async agents(given) {
      return (await call(given, (context, data) => addon().clientAgents(client, context, data), sharedRows)).rows;
    },
    async agent(name, given) {
      return (await call(given, (context, data) => addon().clientAgent(client, context, data, name))).rows[0];
    },
    async dispatch(request, given) {
      const { value: peerName, rows } = await send<string>(given, (context, data, ask) =>
        addon().clientDispatch(client, context, data, request, ask),
      );
      return rows[0] ? { peerName, outcome: "joined", row: rows[0] } : { peerName, outcome: "started" };
    },
    async wake(name, text, given) {
      const { value } = await send<Woken>(given, (context, data, ask) =>
        addon().clientWake(client, context, data, name, text, ask),
      );
      return value;
    },
    async waitForExit(name, given) {
      const { rows } = await call(given, (context, data) => addon().clientWaitForExit(client, context, data, name));
      return rows[0] as AgentRow;
    },
    async retire(name, given) {
      return (await call<RetireResult>(given, (context, data) => addon().clientRetire(client, context, data, name)))
        .value;
    },
    async park(name, given) {
      return (await call<Parked>(given, (context, data) => addon().clientPark(client, context, data, name))).value;
    },
    status() {
      const { broker, since, waiting } = JSON.parse(addon().clientStatus(client));
      return { broker, since: new Date(since), waiting };
    },
  };
}

/** Runs one method. `start` gets the options without the signal. */
function call<T>(
  given: Abortable | undefined,
  start: (context: Context, data: object) => Job,
  rowsOf = takeRows,
): Promise<Answer<T>> {
  const { signal, ...data } = checkOptions(given, DispatchError);
  return awaitCall((aborted, listener) => start([chatHost(), aborted, listener], data), signal, { rowsOf });
}

/** As `call`, for a method that takes `beforeSend`. `start` passes `ask` to Rust, which calls it before each attempt. */
async function send<T>(
  given: (Abortable & { beforeSend?: BeforeSend }) | undefined,
  start: (context: Context, data: object, ask: Callback<SendQuestion> | undefined) => Job,
): Promise<Answer<T>> {
  const { beforeSend, ...rest } = checkOptions(given, DispatchError, ["beforeSend"]);
  let refusal: { thrown: unknown } | undefined;
  const ask = async (_: unknown, [route, permit]: SendQuestion): Promise<void> => {
    try {
      const via = JSON.parse(route);
      addon().allowSend(permit, changesIn(await beforeSend?.((via === null ? undefined : { via }) as never)));
    } catch (thrown) {
      refusal = { thrown };
      addon().refuseSend(permit);
    }
  };
  try {
    return await call<T>(rest, (context, data) =>
      start(context, data, beforeSend ? (...args) => void ask(...args) : undefined),
    );
  } catch (error) {
    throw refusal === undefined ? error : refusal.thrown;
  }
}

/**
 * A short arrow function returns a count or `true` by accident. All else goes to Rust, which refuses anything but
 * `{ configDir }`: a `false`, a bare path or a closed verdict must not send on the default account.
 */
const changesIn = (returned: unknown): unknown =>
  returned == null || returned === true || typeof returned === "number" ? {} : returned;
