import { type Answer, awaitCall } from "./agent-chat/call.js";
import { chatHost } from "./agent-chat/environment.js";
import type { DispatchRequest, ParkOptions, RetireOptions, RetireResult } from "./generated/agent-chat.js";
import type {
  AgentsOptions,
  ClientOptions,
  Dispatched,
  DispatchOptions,
  Parked,
  WaitOptions,
  WakeOptions,
  Woken,
} from "./generated/client.js";
import { DispatchError } from "./generated/errors.js";
import type { AgentRow } from "./generated/roster.js";
import { isSignal, type Job, native } from "./native.js";

export type * from "./generated/client.js";
export { BrokerUnavailableError, DispatchError, DispatchTimeoutError } from "./generated/errors.js";
export type { AgentRow };

/** What every method of a client takes. */
export interface Abortable {
  /**
   * Ends this call and no other. It rejects with `DispatchTimeoutError` if a change may have reached the broker,
   * and otherwise with `DispatchError`.
   */
  signal?: AbortSignal | undefined;
}

/** An agent to start: the request of `dispatchToAgentChat`, without the binary's path. */
export type ClientDispatchRequest = Omit<DispatchRequest, "agentChatBinPath">;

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
}

type Method = `client${Capitalize<keyof Client>}`;
type Addon = Record<Method, (...args: unknown[]) => Job> & { createClient(options: ClientOptions): unknown };

/** A client for one agent-chat broker. Make one per process and share it. It holds no timer or child while idle. */
export function createClient(options: ClientOptions): Client {
  const addon = native<Addon>();
  const handle = addon.createClient(options);

  function call<T>(method: Method, given: Abortable | undefined, ...args: unknown[]): Promise<Answer<T>> {
    if (given != null && typeof given !== "object") throw new DispatchError("invalid options: expected an object");
    const { signal, ...rest } = given ?? {};
    if (!isSignal(signal)) throw new DispatchError("invalid options.signal: expected an AbortSignal");
    return awaitCall(
      (aborted, listener) => addon[method](handle, [chatHost(), aborted, listener], rest, ...args),
      signal,
      false,
    );
  }

  return {
    agents: async (given) => (await call("clientAgents", given)).rows,
    agent: async (name, given) => (await call("clientAgent", given, name)).rows[0],
    dispatch: async (request, given) => (await call<Dispatched>("clientDispatch", given, request)).value,
    wake: async (name, text, given) => (await call<Woken>("clientWake", given, name, text)).value,
    waitForExit: async (name, given) => (await call("clientWaitForExit", given, name)).rows[0] as AgentRow,
    retire: async (name, given) => (await call<RetireResult>("clientRetire", given, name)).value,
    park: async (name, given) => (await call<Parked>("clientPark", given, name)).value,
  };
}
