import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { double } from "../root/support.mjs";
import { eventually, isRunning, projectRoot } from "../support/index.mjs";

const example = (name, args = [], env = {}) =>
  promisify(execFile)(process.execPath, [join(projectRoot, "examples", name), ...args], { env });

test("the lifecycle example prints each step, and says that it is on the double", async () => {
  const [notice, , ...steps] = (await example("lifecycle.mjs")).stdout.trimEnd().split("\n");
  assert.match(notice, /double/);
  assert.equal(steps.map((line) => line.split(" ")[0]).join(" "), "dispatch list message wait park resume wait retire");
});

const DAEMON = join(projectRoot, "examples", "daemon.mjs");
const JOBS = ["demo-docs", "demo-tests", "demo-todos"];

test("the daemon example is short, and wakes only the agent whose CI failed", async () => {
  assert.ok(readFileSync(DAEMON, "utf8").split("\n").length < 80);
  const lines = (await example("daemon.mjs")).stdout.split("\n");
  const steps = (name) => lines.filter((line) => line.startsWith(name)).map((line) => line.split(": ")[1]);
  assert.deepEqual(steps("demo-docs"), ["started on agents", "finished", "retired"]);
  assert.deepEqual(steps("demo-tests"), ["started on agents", "finished", "woken by resume", "finished", "retired"]);
});

/** The daemon's arguments and environment for a double, with these five-hour ceilings. */
function setUp(t, ceilings) {
  const fake = double(t);
  const file = join(fake.home, "limits.json");
  const pool = ([name, ceiling]) => [
    name,
    { config_dir: `/${name}`, ceiling_five_hour: ceiling, reserve_seven_day: 0 },
  ];
  writeFileSync(file, JSON.stringify({ version: 1, pools: Object.fromEntries(Object.entries(ceilings).map(pool)) }));
  return { fake, args: [fake.binPath, "worker", file], env: { AGENT_CHAT_HOME: fake.home, POLL_MS: "20" } };
}

test("the daemon example starts nothing when every pool is at its limit", async (t) => {
  const { fake, args, env } = setUp(t, { agents: 10, spare: 10 });
  await assert.rejects(example("daemon.mjs", args, env), { code: 1, stderr: /demo-docs: .*10/ });
  assert.deepEqual(fake.calls("spawn"), []);
});

test("the daemon example does each step once, though it is killed before, during and after each", async (t) => {
  const { fake, args, env } = setUp(t, { agents: 10, spare: 85 });
  const changes = JOBS.flatMap((name) => ["spawn", "resume", "retire"].map((verb) => ({ verb, name, times: 1 })));
  // Each change hangs once before the broker acts, and once after.
  for (const kind of ["delay", "slow-reply"]) for (const scope of changes) fake.inject({ kind, ms: 600_000 }, scope);
  const finishAgents = () => {
    for (const { name, state } of fake.agents()) if (state === "live") fake.exit(name);
  };
  const linesSeen = new Set();

  let runs = 0;
  for (let hasFinished = false; !hasFinished; ) {
    assert.ok(++runs < 60, "the daemon makes no progress");
    const earlierCalls = fake.calls().length;
    const calls = () => fake.calls().slice(earlierCalls);
    const hangs = ({ verb, status, at }) => verb !== "ls" && status === undefined && Date.now() - at > 400;
    const daemon = spawn(process.execPath, [DAEMON, ...args], { env, stdio: ["ignore", "pipe", "inherit"] });
    t.after(() => daemon.kill("SIGKILL"));
    daemon.stdout.on("data", (chunk) => {
      const before = linesSeen.size;
      for (const line of String(chunk).split("\n")) linesSeen.add(line);
      if (linesSeen.size > before) daemon.kill("SIGKILL");
    });
    await eventually(() => {
      if (calls().some(hangs)) daemon.kill("SIGKILL");
      if (calls().length > 6) finishAgents();
      return daemon.exitCode !== null || daemon.signalCode !== null;
    });
    assert.ok(!daemon.exitCode, `run ${runs} failed`);
    hasFinished = daemon.exitCode === 0;
    await eventually(() => calls().every(({ status, pid }) => status !== undefined || !isRunning(pid)));
    if (runs % 2 === 0) finishAgents();
  }

  t.diagnostic(`${runs} runs`);
  const effects = fake.effects();
  const stepsOf = (name) => effects.filter((effect) => effect.name === name).map(({ verb }) => verb);
  assert.deepEqual(JOBS.map(stepsOf), [
    ["spawn", "retire"],
    ["spawn", "resume", "retire"],
    ["spawn", "retire"],
  ]);
  const verbs = effects.map(({ verb }) => verb);
  assert.ok(verbs.indexOf("retire") < verbs.lastIndexOf("spawn"), "the third job waits for a free place");
  assert.ok(fake.calls("spawn").every(({ argv }) => argv.join(" ").includes("--config-dir /spare")));
  assert.ok(runs > 7);
});
