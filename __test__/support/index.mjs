import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const projectRoot = fileURLToPath(new URL("../..", import.meta.url));

/** A folder that is removed when the test ends. */
export function scratch(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "dispatch-test-")));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function executable(folder, name, source) {
  const path = join(folder, name);
  writeFileSync(path, source, { mode: 0o755 });
  return path;
}

/** Waits until `condition` gives something truthy, and returns that. */
export async function eventually(condition, timeoutMs = 20_000) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`still false after ${timeoutMs} ms: ${condition}`);
    await sleep(10);
  }
}

/** The process id that a child writes to `file`, once it has. */
export function pidFrom(file) {
  return eventually(() => {
    try {
      return Number(readFileSync(file, "utf8"));
    } catch {
      return undefined;
    }
  });
}

/** Whether a process exists and is no zombie. */
export function isRunning(pid) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

/** A small seeded generator, so that a failing property test can be run again. */
export function seeded(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const below = (limit) => Math.floor(next() * limit);
  const pick = (items) => items[below(items.length)];
  return {
    next,
    below,
    pick,
    list: (most, make) => Array.from({ length: below(most + 1) }, (_, index) => make(index)),
  };
}

/** Calls `check` with the seeds 1 to `rounds`, or with ever more seeds for as long as `FUZZ_SECONDS` says. */
export async function fuzz(rounds, check) {
  const until = performance.now() + 1000 * Number(process.env.FUZZ_SECONDS ?? 0);
  for (let seed = 1; seed <= rounds || performance.now() < until; seed += 1) await check(seed);
}
