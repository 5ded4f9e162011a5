// Looking for what the soak's calls and runs have left behind.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { childrenOf, isGuardian } from "../__test__/root/support.mjs";
import { eventually } from "../__test__/support/index.mjs";

/** A command that never ends by itself, and that no other program is likely to run. */
export const SLEEPER = "sleep 617";

export const listProcesses = () =>
  new Set(execFileSync("ps", ["-Aww", "-o", "pid=,args="], { encoding: "utf8" }).split("\n"));

/** `before` is the list of processes from before the work began. */
export async function assertNothingLeft({ before, home, temporary }) {
  // An orphan is no longer our child, so it is known by its command or by a path of ours in it.
  const isOurs = (line) => !before.has(line) && (line.endsWith(` ${SLEEPER}`) || line.includes(home));
  const leftovers = () => [
    ...childrenOf(process.pid).filter((child) => !isGuardian(child)),
    ...[...listProcesses()].filter(isOurs),
    ...readdirSync(temporary).filter((name) => name !== basename(home)),
  ];
  await eventually(() => leftovers().length === 0).catch(() => assert.deepEqual(leftovers(), []));
}
