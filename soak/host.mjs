// One host of the soak, started by run.mjs under its limits. After each round it looks for leftovers while it still
// lives, so that none of the credit goes to its guardian.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { openDescriptors } from "../__test__/root/support.mjs";
import { seeded } from "../__test__/support/index.mjs";
import { occupy, weightedCalls } from "./calls.mjs";
import { assertNothingLeft, listProcesses } from "./leftovers.mjs";
import { agentRuns, withModels } from "./runs.mjs";

const plan = JSON.parse(process.argv[2]);
const CALLS_AT_ONCE = plan.isLimited ? 100 : 32;
const RUNS_AT_ONCE = 2;
/** Caches fill and code is compiled in the first rounds. After them, this much growth counts as flat. */
const WARM_ROUNDS = 3;
const MAX_GROWTH_MB = 3;
/** How we, a shell and Node say so. Node 20 aborts or hangs if it cannot start its threads. */
const SHORTAGE =
  /E[MN]FILE|EAGAIN|too many open files|temporarily unavailable|cannot fork|killed by SIGABRT|node-cli timed out/i;

const allocatedBytes = createRequire(import.meta.url)(plan.heapAddon);
const { HOME: home, TMPDIR: temporary } = process.env;
const [fixtures, work] = ["fixtures", "work"].map((name) => join(home, name));
for (const folder of [fixtures, work]) mkdirSync(folder);

const random = seeded(1);
const calls = weightedCalls(fixtures, random).flatMap(([weight, call]) => Array(weight).fill(call));
const runs = agentRuns(work, random);
const counts = { calls: 0, runs: 0, refusedCalls: 0, failedRuns: 0 };
const runFailures = new Set();

async function inLanes(items, lanes, use) {
  const queue = items.values();
  const lane = async () => {
    for (const item of queue) await use(item);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}

/** Under a limit a call may fail, if it names the shortage. */
async function makeCall(call) {
  counts.calls += 1;
  try {
    await call();
  } catch (error) {
    if (!plan.isLimited || !SHORTAGE.test(inspect(error))) throw error;
    counts.refusedCalls += 1;
    // Otherwise the refusals would use up the round before any call had ended.
    await sleep(20);
  }
}

/** Under a limit a run may fail in any way, since the CLI is as short as we are, and it words its own failures. */
async function makeRun(run) {
  counts.runs += 1;
  try {
    await run();
  } catch (error) {
    if (!plan.isLimited) throw error;
    counts.failedRuns += 1;
    runFailures.add(String(error).split("\n")[0].replaceAll(temporary, "$TMPDIR"));
  }
}

/** Awaits `work`. Under a limit, it meanwhile uses up all that is allowed, half of the time. */
async function crowded(work) {
  let isOver = !plan.isLimited;
  const crowd = async () => {
    while (!isOver) {
      await occupy(CALLS_AT_ONCE, 500 + random.below(1000));
      await sleep(500 + random.below(1000));
    }
  };
  await Promise.all([work.finally(() => (isOver = true)), crowd()]);
}

async function playRound() {
  const someCalls = Array.from({ length: Math.max(plan.calls, 3 * CALLS_AT_ONCE) }, () => random.pick(calls));
  await crowded(inLanes(someCalls, CALLS_AT_ONCE, makeCall));
  const someRuns = Array.from({ length: plan.runs }, (_, index) => runs[(counts.runs + index) % runs.length]);
  await withModels(someRuns, (ready) => crowded(inLanes(ready, RUNS_AT_ONCE, makeRun)));
}

async function measure() {
  // Finalizers run after a collection, and free more for the next.
  for (let pass = 0; pass < 3; pass += 1) {
    globalThis.gc();
    await sleep(100);
  }
  return { v8: process.memoryUsage().heapUsed / 1e6, malloc: allocatedBytes() / 1e6, descriptors: openDescriptors() };
}

const before = listProcesses();
const samples = [];
console.log("| Calls | Runs | Refused calls | Failed runs | V8 heap, MB | malloc, MB | Descriptors |");
console.log("|--:|--:|--:|--:|--:|--:|--:|");
for (let round = 0; round < plan.rounds; round += 1) {
  await playRound();
  await assertNothingLeft({ before, home, temporary });
  const sample = await measure();
  samples.push(sample);
  const cells = [...Object.values(counts), sample.v8.toFixed(1), sample.malloc.toFixed(1), sample.descriptors];
  console.log(`| ${cells.join(" | ")} |`);
}
if (runFailures.size > 0) console.log(["\nRuns failed with:", ...runFailures].join("\n- "));

const [warm, last] = [samples[WARM_ROUNDS - 1], samples.at(-1)];
assert.ok(last.descriptors <= warm.descriptors, "descriptors were left open");
assert.ok(last.v8 - warm.v8 <= MAX_GROWTH_MB, "V8's live heap grew");
assert.ok(last.malloc - warm.malloc <= MAX_GROWTH_MB, "the allocator's live heap grew");
assert.ok(counts.refusedCalls < counts.calls, "no call got through");
assert.equal(counts.refusedCalls > 0, plan.isLimited, "the limit was never reached");
