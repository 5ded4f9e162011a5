import { addon, type Callback } from "./addon.js";
import { ExecError } from "./generated/errors.js";
import type { SafeExecResult } from "./generated/exec.js";
import { host } from "./host.js";
import { awaitJob } from "./job.js";
import { checkSignal } from "./options.js";

type Captured = [stdout: string, stderr: string, status: number];

/** A child's whole environment. Variables that are `undefined` are left out. */
type Environment = Readonly<Record<string, string | undefined>>;

/**
 * Returns `path` if it is absolute and leads to an executable regular file, and throws `ExecError` otherwise.
 * `purpose` names the program in that error.
 */
export function resolveBinaryPath(path: string, purpose: string): string {
  addon().checkBinary(path, String(purpose));
  return path;
}

/** An environment with no secrets: `PATH` (this Node's folder, `/usr/bin` and `/bin`), `HOME` and `USER`. */
export function minimalEnv(): Record<string, string> {
  return JSON.parse(addon().minimalEnv(host()));
}

/**
 * Runs `bin`, an absolute path, with no shell and only `env`, and **blocks** until it exits. Any exit status is a
 * result. At the deadline its process group is ended and `ExecTimeoutError` is thrown; a `timeoutMs` of 0 sets none.
 */
export function execSafe(
  bin: string,
  args: readonly string[],
  env: Environment,
  timeoutMs: number,
  cwd?: string,
  input?: string,
): SafeExecResult {
  return result(addon().execBlocking([bin, args, env, timeoutMs, cwd, input]));
}

/**
 * {@link execSafe} without blocking. Note that `input` comes before `cwd` here. When `signal` aborts, the process
 * group is ended and the call rejects with `ExecAbortedError`.
 */
export async function execSafeAsync(
  bin: string,
  args: readonly string[],
  env: Environment,
  timeoutMs: number,
  input?: string,
  cwd?: string,
  signal?: AbortSignal,
): Promise<SafeExecResult> {
  checkSignal(signal, ExecError);
  const start = (aborted: boolean, done: Callback<Captured>) =>
    addon().execStart([bin, args, env, timeoutMs, cwd, input], aborted, done);
  return result(await awaitJob(start, signal));
}

const result = ([stdout, stderr, status]: Captured): SafeExecResult => ({ stdout, stderr, status });
