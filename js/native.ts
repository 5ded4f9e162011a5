// Loads the addon, and rebuilds its failures and promises in the caller's realm. Under jest and vitest's vm pools,
// objects made by native code fail `instanceof`.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as errors from "./generated/errors.js";
import { platformName } from "./platform.js";

type NativeFunction = (...args: unknown[]) => unknown;

interface Failure {
  class: string;
  message: string;
  fields: [string, unknown][];
}

/** How native work answers: with a failure for `errorFrom`, or with a value. */
export type Callback<T> = (failure: string | null, value: T) => void;

/** Native work that `stopJob` can end early. */
export type Job = { readonly job: unique symbol };

const SUPPORTED = /^(darwin|linux)-(arm64|x64)\b/;

let addon: Record<string, NativeFunction> | undefined;

/** The addon's functions, of which `T` declares those the caller uses. The first call loads it. */
export function native<T>(): T {
  addon ??= Object.fromEntries(Object.entries(load()).map(([name, call]) => [name, throwingOurErrors(call)]));
  return addon as T;
}

function load(): Record<string, NativeFunction> {
  const platform = platformName();
  if (!SUPPORTED.test(platform)) {
    const advice = process.platform === "win32" ? " On Windows, run it under WSL." : "";
    throw new Error(
      `@titan-design/agent-dispatch runs on macOS and Linux, x64 and arm64, not on ${platform}.${advice}`,
    );
  }
  const bundled = join(__dirname, "..", "npm", platform, "agent-dispatch.node");
  const platformPackage = `@titan-design/agent-dispatch-${platform}`;
  try {
    return require(existsSync(bundled) ? bundled : platformPackage);
  } catch (cause) {
    throw new Error(
      `@titan-design/agent-dispatch could not load its binary for ${platform}. Run \`npm install ${platformPackage}\`, ` +
        "or reinstall without --omit=optional and with a lockfile that lists it. A bundler must keep the package external.",
      { cause },
    );
  }
}

function throwingOurErrors(call: NativeFunction): NativeFunction {
  return (...args) => {
    try {
      return call(...args);
    } catch (error) {
      const message = (error as Error | undefined)?.message;
      throw typeof message === "string" && message.startsWith('{"class":') ? errorFrom(message) : error;
    }
  };
}

/** The error that a native failure describes. */
export function errorFrom(failure: string): Error {
  const { class: name, message, fields }: Failure = JSON.parse(failure);
  const classes: Record<string, unknown> = { ...errors, Error, TypeError, RangeError, SyntaxError };
  const { cause, ...own } = Object.fromEntries(fields);
  const options =
    cause === undefined ? undefined : { cause: Object.assign(new Error((cause as Error).message), cause) };
  return Object.assign(new (classes[name] as ErrorConstructor)(message, options), own);
}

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
  const stopListening = onAbort(signal, () => job && native<{ stopJob(job: Job): void }>().stopJob(job));
  try {
    job = start(signal?.aborted === true, done);
    const [failure, value] = await answer;
    if (failure !== null) throw errorFrom(failure);
    return value;
  } finally {
    stopListening();
  }
}

/** Whether `signal` is absent or can be listened to. One from another realm would fail `instanceof`. */
export const isSignal = (signal: AbortSignal | undefined): boolean =>
  signal == null || typeof signal.addEventListener === "function";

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
