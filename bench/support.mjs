// A suite is a file in bench/suites whose default export resolves to rows: { work, peer, unit, ours, theirs }.
// Lower is better in every row.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Takes each measure in turn, `rounds` times after one warm-up, and gives their medians under the same keys. */
export async function interleave(rounds, measures) {
  const samples = Object.fromEntries(Object.keys(measures).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round += 1) {
    for (const [name, measure] of Object.entries(measures)) {
      const sample = await measure();
      if (round > 0) samples[name].push(sample);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

/** A measure of the milliseconds that one call of `work` takes, averaged over `repeats`. */
export const elapsed =
  (work, repeats = 1) =>
  async () => {
    const start = performance.now();
    for (let count = 0; count < repeats; count += 1) {
      const result = work();
      if (result instanceof Promise) await result;
    }
    return (performance.now() - start) / repeats;
  };

/** A measure of the milliseconds for which the event loop is busy during `work`. */
export const busy = (work) => async () => {
  const before = performance.eventLoopUtilization();
  await work();
  return performance.eventLoopUtilization(before).active;
};

/** One row for each peer, from figures that are keyed by `ours` and the peers' names. */
export const rowsOf = (work, unit, { ours, ...peers }) =>
  Object.entries(peers).map(([peer, theirs]) => ({ work, peer, unit, ours, theirs }));

/** Gives `use` a folder that is removed afterwards. */
export async function withFolder(use) {
  const folder = mkdtempSync(join(tmpdir(), "dispatch-bench-"));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
