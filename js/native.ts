// Earlier names, until every caller imports addon.ts, job.ts and options.ts.
import { addon } from "./addon.js";

export { type Callback, errorFrom } from "./addon.js";
export { awaitJob, type Job, onAbort } from "./job.js";

export const native = <T>(): T => addon() as T;

export const isSignal = (signal: AbortSignal | undefined): boolean =>
  signal == null || typeof signal.addEventListener === "function";
