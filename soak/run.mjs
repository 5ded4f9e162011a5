// Makes many calls and agent runs that end in every way: freely, then short of descriptors, then short of processes.
// Fails if an outcome is wrong, anything is left, or the live heap grows.
// Usage: npm run soak [-- <size>]. Size 1, the default, is 100,000 calls and 200 agent runs. Try 0.05 for a quick look.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chownSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installRig, run } from "../scripts/support.mjs";

const size = Number(process.argv[2] ?? 1);
assert.ok(size > 0 && Number.isFinite(size), "the size must be a number above 0");

installRig();
run(process.execPath, ["scripts/build.mjs"]);
const { strangerId } = await import("../__test__/stress/support.mjs");
const { assertNothingLeft, listProcesses } = await import("./leftovers.mjs");

/** No limit on processes binds root, so root lends the host a user id of its own. */
const limitedUser = process.getuid() === 0 ? strangerId() : process.getuid();
const SPARE_PROCESSES = 150;

/** What counts against a user's limit: on Linux, threads too. */
function processesOf(uid) {
  const threads = process.platform === "linux" ? ["-L"] : [];
  const owners = execFileSync("ps", ["-A", ...threads, "-o", "ruid="], { encoding: "utf8" }).split("\n");
  return owners.filter((owner) => owner.trim() === String(uid)).length;
}

/** Each has a host of its own, and a share of the calls and runs. */
const CONDITIONS = [
  { title: "No limit", share: 0.8, rounds: 10 },
  { title: "256 descriptors", share: 0.1, rounds: 5, limit: () => "ulimit -n 256" },
  {
    title: `${SPARE_PROCESSES} processes`,
    share: 0.1,
    rounds: 5,
    limit: () => `ulimit -u ${processesOf(limitedUser) + SPARE_PROCESSES}`,
    uid: limitedUser,
  },
];

const top = realpathSync(mkdtempSync(join(tmpdir(), "dispatch-soak-")));
const heapAddon = join(top, "heap.node");
const linkLate = process.platform === "darwin" ? ["-Clink-arg=-Wl,-undefined,dynamic_lookup"] : [];
run("rustc", ["--edition=2024", "--crate-type=cdylib", ...linkLate, "-o", heapAddon, "soak/heap.rs"]);

for (const { title, share, rounds, limit, uid = process.getuid() } of CONDITIONS) {
  console.log(`\n## ${title}\n`);
  const home = mkdtempSync(join(top, "home-"));
  const temporary = join(home, "tmp");
  mkdirSync(temporary);
  for (const folder of [top, home, temporary]) chownSync(folder, uid, -1);
  const perRound = (total) => Math.ceil((total * size * share) / rounds);
  const plan = { heapAddon, rounds, calls: perRound(100_000), runs: perRound(200), isLimited: limit !== undefined };
  const host = [process.execPath, "--expose-gc", "soak/host.mjs", JSON.stringify(plan)];
  const before = listProcesses();
  run("/bin/bash", ["-c", `${limit?.() ?? ":"} && exec "$@"`, "bash", ...host], {
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: temporary },
    uid,
  });
  await assertNothingLeft({ before, home, temporary });
}
rmSync(top, { recursive: true });
console.log("\nNo process, descriptor or temporary file is left, and the live heap is flat.");
