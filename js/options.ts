// Checks of the arguments that stay in JavaScript: signals and callbacks. Rust checks all that is data.

/** The class that an entry throws for a bad argument. */
export type ErrorClass = new (message: string) => Error;

/**
 * Checks that `options` is an object, that its `signal` is a signal, and that each of `callbacks` is a function.
 * Any of them may be absent, and absent options come back as `{}`.
 */
export function checkOptions<T extends object>(
  options: T | null | undefined,
  Invalid: ErrorClass,
  callbacks: readonly (keyof T & string)[] = [],
): T {
  if (options == null) return {} as T;
  checkObject(options, Invalid, "options");
  checkSignal((options as { signal?: unknown }).signal, Invalid, "options.signal");
  for (const key of callbacks) {
    if (options[key] != null) checkFunction(options[key], Invalid, `options.${key}`);
  }
  return options;
}

/** Refuses a Map, an array, a promise and the like, whose properties would read as empty. */
export function checkObject(value: unknown, Invalid: ErrorClass, name: string): void {
  const tag = Object.prototype.toString.call(value);
  if (tag !== "[object Object]" && tag !== "[object Module]") throw new Invalid(`invalid ${name}: expected an object`);
}

/** Checks a signal that may be absent. It goes by shape, since one from another realm would fail `instanceof`. */
export function checkSignal(signal: unknown, Invalid: ErrorClass, name = "signal"): void {
  if (signal == null) return;
  const { aborted, addEventListener, removeEventListener } = signal as AbortSignal;
  const listens = typeof addEventListener === "function" && typeof removeEventListener === "function";
  if (!listens || typeof aborted !== "boolean") throw new Invalid(`invalid ${name}: expected an AbortSignal`);
}

export function checkFunction(value: unknown, Invalid: ErrorClass, name: string): void {
  if (typeof value !== "function") throw new Invalid(`invalid ${name}: expected a function`);
}

/** The message of whatever a callback threw. It never throws, although a getter, a Proxy or `toString` may. */
export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as Error | null | undefined)?.message;
    return typeof message === "string" ? message : String(thrown);
  } catch {
    return "a value that cannot be shown";
  }
}
