import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { double } from "../root/support.mjs";
import { projectRoot } from "../support/index.mjs";

const example = (name, args = [], env = {}) =>
  promisify(execFile)(process.execPath, [join(projectRoot, "examples", name), ...args], { env });

test("the lifecycle example prints each step, and says that it is on the double", async () => {
  const [notice, , ...steps] = (await example("lifecycle.mjs")).stdout.trimEnd().split("\n");
  assert.match(notice, /double/);
  assert.equal(steps.map((line) => line.split(" ")[0]).join(" "), "dispatch list message wait park resume wait retire");
});

test("the daemon example wakes only the agent whose CI failed", async () => {
  const lines = (await example("daemon.mjs")).stdout.split("\n");
  const steps = (name) => lines.filter((line) => line.startsWith(name)).map((line) => line.split(": ")[1]);
  assert.deepEqual(steps("example-readme"), ["started", "finished", "retired"]);
  assert.deepEqual(steps("example-tests"), ["started", "finished", "woken by resume", "finished", "retired"]);
});

test("the daemon example takes a CLI and a limits file, and starts nothing on a pool that is at its limit", async (t) => {
  const fake = double(t);
  const file = join(fake.home, "limits.json");
  writeFileSync(
    file,
    JSON.stringify({ version: 1, pools: { low: { config_dir: "/a", ceiling_five_hour: 10, reserve_seven_day: 0 } } }),
  );
  const run = example("daemon.mjs", [fake.binPath, "worker", file, "low"], { AGENT_CHAT_HOME: fake.home });
  await assert.rejects(run, { code: 1, stderr: /pool low is at its limit/ });
  assert.deepEqual(fake.calls(), []);
});
