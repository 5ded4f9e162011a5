// Waiting for native work, and stopping it when a signal aborts.
import { addon, type Callback, type External, errorFrom } from "./addon.js";

/** Native work that `stopJob` can end early. */
export type Job = External<"Job">;

/**
 * Starts native work at once and waits for its one answer, stopping the work if `signal` aborts.
 * `start` is told whether the signal has aborted already, so that it can refuse in its own words.
 */
export async function awaitJob<T>(
  start: (aborted: boolean, done: Callback<T>) => Job,
  signal: AbortSignal | undefined,
): Promise<T> {
  let done!: Callback<T>;
  const answer = new Promise<[string | null, T]>((resolve) => {
    done = (failure, value) => resolve([failure, value]);
  });
  let job: Job | undefined;
  const stopListening = onAbort(signal, () => job && addon().stopJob(job));
  try {
    job = start(signal?.aborted === true, done);
    const [failure, value] = await answer;
    if (failure !== null) throw errorFrom(failure);
    return value;
  } finally {
    stopListening();
  }
}

const abortListeners = new WeakMap<AbortSignal, { listeners: Set<() => void>; notify: () => void }>();

/**
 * Calls `listener` when `signal` aborts, until the returned function is called. All calls on one signal share one
 * event listener, because a daemon passes its shutdown signal to hundreds of them and Node warns past ten.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal == null) return () => {};
  let shared = abortListeners.get(signal);
  if (shared === undefined) {
    const listeners = new Set<() => void>();
    const notify = () => {
      for (const each of [...listeners]) each();
    };
    signal.addEventListener("abort", notify);
    shared = { listeners, notify };
    abortListeners.set(signal, shared);
  }
  const { listeners, notify } = shared;
  listeners.add(listener);
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    signal.removeEventListener("abort", notify);
    abortListeners.delete(signal);
  };
}
