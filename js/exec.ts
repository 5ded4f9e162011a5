import type { SafeExecResult } from "./generated/exec.js";
import { type Host, host } from "./host.js";
import { awaitJob, type Callback, type Job, native } from "./native.js";

type Captured = [stdout: string, stderr: string, status: number];

interface Addon {
  checkBinary(path: string, purpose: string): void;
  minimalEnv(host: Host): string;
  execBlocking(call: unknown[]): Captured;
  execStart(call: unknown[], aborted: boolean, done: Callback<Captured>): Job;
}

/** A child's whole environment. Variables that are `undefined` are left out. */
type Environment = Readonly<Record<string, string | undefined>>;

/**
 * Returns `path` if it is absolute and leads to an executable regular file, and throws `ExecError` otherwise.
 * `purpose` names the program in that error.
 */
export function resolveBinaryPath(path: string, purpose: string): string {
  native<Addon>().checkBinary(path, String(purpose));
  return path;
}

/** An environment with no secrets: `PATH` (this Node's folder, `/usr/bin` and `/bin`), `HOME` and `USER`. */
export function minimalEnv(): Record<string, string> {
  return JSON.parse(native<Addon>().minimalEnv(host()));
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
  return result(native<Addon>().execBlocking([bin, ...asText(args, env), timeoutMs, cwd, input]));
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
  const call = [bin, ...asText(args, env), timeoutMs, cwd, input];
  return result(await awaitJob<Captured>((aborted, done) => native<Addon>().execStart(call, aborted, done), signal));
}

const result = ([stdout, stderr, status]: Captured): SafeExecResult => ({ stdout, stderr, status });

/** Untyped callers pass numbers and booleans, which `node:child_process` prints. Rust refuses other types. */
function asText(args: unknown, env: unknown): [args: unknown, env: unknown] {
  const text = (value: unknown): unknown =>
    typeof value === "number" || typeof value === "boolean" ? `${value}` : value;
  const isRecord = typeof env === "object" && env !== null && !Array.isArray(env);
  return [
    Array.isArray(args) ? args.map(text) : args,
    isRecord ? Object.fromEntries(Object.entries(env).map(([name, value]) => [name, text(value)])) : env,
  ];
}
