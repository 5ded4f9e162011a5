// Makes many calls and agent runs that end in every way, then fails if anything is left or memory has grown.
// Usage: npm run soak [-- <calls> <agent runs>]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installRig, run } from "../scripts/support.mjs";

const [CALLS = 100_000, RUNS = 200] = process.argv.slice(2).map(Number);
const ROUNDS = 10;
const CALLS_AT_ONCE = 32;
const RUNS_AT_ONCE = 2;
/** Allocators and compilers settle in the first rounds. After them, this much growth counts as flat. */
const WARM_ROUNDS = 3;
const MOST_GROWTH_MB = 25;

installRig();
run(process.execPath, ["scripts/build.mjs"]);
const { childrenOf, isGuardian, openDescriptors } = await import("../__test__/root/support.mjs");
const { eventually, seeded } = await import("../__test__/support/index.mjs");
const { weightedCalls } = await import("./calls.mjs");
const { agentRuns } = await import("./runs.mjs");

const home = realpathSync(mkdtempSync(join(tmpdir(), "dispatch-soak-")));
const [fixtures, work, temporary] = ["fixtures", "work", "tmp"].map((name) => join(home, name));
for (const folder of [fixtures, work, temporary]) mkdirSync(folder);
process.env.TMPDIR = temporary;

const random = seeded(1);
const calls = weightedCalls(fixtures, random).flatMap(([weight, call]) => Array(weight).fill(call));
const runs = agentRuns(work, random);

async function repeat(count, atOnce, make) {
  let made = 0;
  const lane = async () => {
    while (made < count) await make(made++);
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
}

// An orphan is no longer our child, so it is known by its command or by a path of ours in it.
const processes = () => execFileSync("ps", ["-Aww", "-o", "pid=,args="], { encoding: "utf8" }).split("\n");
const strangers = new Set(processes());
const leftovers = () => [
  ...childrenOf(process.pid).filter((child) => !isGuardian(child)),
  ...processes().filter((line) => !strangers.has(line) && (line.endsWith(" sleep 617") || line.includes(home))),
  ...readdirSync(temporary),
];

const samples = [];
console.log("| Calls | Runs | Resident MB | Heap MB | Descriptors |\n|--:|--:|--:|--:|--:|");
for (let round = 1; round <= ROUNDS; round += 1) {
  await repeat(CALLS / ROUNDS, CALLS_AT_ONCE, () => random.pick(calls)());
  await repeat(RUNS / ROUNDS, RUNS_AT_ONCE, (index) => runs[index % runs.length]());
  await eventually(() => leftovers().length === 0).catch(() => assert.deepEqual(leftovers(), []));
  globalThis.gc();
  await new Promise((resolve) => setTimeout(resolve, 500));
  const { rss, heapUsed } = process.memoryUsage();
  const sample = { resident: Math.round(rss / 1e6), heap: Math.round(heapUsed / 1e6), descriptors: openDescriptors() };
  samples.push(sample);
  console.log(`| ${[(CALLS / ROUNDS) * round, (RUNS / ROUNDS) * round, ...Object.values(sample)].join(" | ")} |`);
}

const [first, warm, last] = [samples[0], samples[WARM_ROUNDS - 1], samples.at(-1)];
assert.ok(last.descriptors <= first.descriptors, "descriptors were left open");
assert.ok(last.resident - warm.resident <= MOST_GROWTH_MB, "memory grew");
rmSync(home, { recursive: true });
console.log("\nNo process, descriptor or temporary file is left, and memory is flat.");
