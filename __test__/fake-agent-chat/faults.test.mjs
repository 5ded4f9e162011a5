import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, seeded } from "../support/index.mjs";
import { double, ENV, failed, refused } from "./support.mjs";

const DOWN = "broker unavailable: no broker is listening and AGENT_CHAT_NO_AUTOSTART=1 forbids starting one";

test("each fault prints its line, and acts or not", (t) => {
  const { fake, run } = double(t, { agents: [{ name: "a" }] });
  const cases = [
    [{ kind: "down" }, /^broker unavailable/, 0],
    [{ kind: "restarting" }, /^broker restarting: .* was NOT sent; retry it within 9 s\.\n$/, 0],
    [{ kind: "lost-reply" }, /^broker restarting: .* Delivery is unknown/, 1],
    [{ kind: "silent", giveUpMs: 0 }, /^broker did not answer send_result\n$/, 1],
    [{ kind: "drop", giveUpMs: 0 }, /^broker did not answer send_result\n$/, 0],
    [{ kind: "refuse", reason: "do not disturb" }, /^Not delivered: do not disturb\n$/, 0],
    [{ kind: "output", stdout: "odd" }, /^odd$/, 0],
    [{ kind: "late", ms: 20 }, /^Delivered/, 1],
    [{ kind: "slow-reply", ms: 20 }, /^Delivered/, 1],
    [{ kind: "delay", ms: 20 }, /^Delivered/, 1],
  ];
  for (const [fault, line, deliveries] of cases) {
    fake.inject(fault, { times: 1 });
    const { stdout, stderr } = run(`debug send a ${fault.kind}`);
    assert.match(stdout + stderr, line);
    assert.equal(fake.effects().filter((effect) => effect.text === fault.kind).length, deliveries, fault.kind);
  }
});

test("exit codes for broker trouble depend on the verb", (t) => {
  const { fake, run } = double(t);
  const clear = fake.inject({ kind: "down" });
  assert.deepEqual(run("agent ls --json"), failed(DOWN, 1));
  assert.deepEqual(run("agent park a"), failed(DOWN, 69));
  assert.deepEqual(
    run("agent park a", { env: { PATH: ENV.PATH } }),
    failed("could not reach or start the agent-chat broker"),
  );
  clear();
  fake.inject({ kind: "drop", giveUpMs: 0 });
  assert.deepEqual(
    run("ask --as me x"),
    failed("broker too old: it did not answer service_ask; it needs a restart", 69),
  );
  assert.match(run("agent resume a").stderr, /^broker did not answer spawn_result: the broker may still resume a\. /);
});

test("a fault keeps to its verb, name and count", (t) => {
  const { fake, run } = double(t);
  const fault = { kind: "refuse", reason: "machine guard: busy", code: "machine_hold", retryable: true };
  fake.inject({ kind: "delay", ms: 1 });
  fake.inject(fault, { verb: "spawn", name: "b", times: 1 });
  assert.equal(run("agent spawn a worker x").status, 0);
  assert.match(run("agent retire b").stdout, /no agent named/);
  assert.deepEqual(
    run("agent spawn b worker x"),
    refused("Not spawned: machine guard: busy\ncode: machine_hold retryable: true\n"),
  );
  assert.equal(run("agent spawn b worker x").status, 0);
});

test("a late broker acts after the CLI has given up, and a CLI killed early does nothing", async (t) => {
  const { fake, run, start } = double(t);
  fake.inject({ kind: "delay", ms: 60_000 }, { name: "early" });
  const { child, done } = start("agent spawn early worker x");
  await eventually(() => fake.calls().length === 1);
  child.kill("SIGKILL");
  await done;
  assert.equal(fake.calls()[0].status, undefined);

  fake.inject({ kind: "late", ms: 300, giveUpMs: 0 });
  assert.deepEqual(run("agent spawn late worker x"), failed("broker did not answer spawn_result"));
  const [effect] = await eventually(() => fake.effects().length > 0 && fake.effects());
  assert.equal(effect.name, "late");
  assert.ok(effect.at >= fake.calls()[1].at + 300);
});

test("an agent stays starting for a time, or until the test connects it", async (t) => {
  const { fake, run } = double(t);
  fake.inject({ kind: "slow-start" }, { name: "held" });
  fake.inject({ kind: "slow-start", ms: 50 });
  run("agent spawn held worker x");
  run("agent spawn timed worker x");
  await eventually(() => fake.agent("timed").state === "live");
  assert.equal(fake.agent("held").status, "starting");
  assert.equal(run("debug send held hi").status, 1);
  fake.update("held", { state: "live" });
  assert.equal(run("debug send held hi").status, 0);
});

test("of many calls at once, one gets the name and a counted fault meets just its count", async (t) => {
  const { fake, start } = double(t);
  fake.inject({ kind: "refuse", reason: "busy" }, { times: 5 });
  const replies = await Promise.all(Array.from({ length: 30 }, () => start("agent spawn a worker x").done));
  const count = (pattern) => replies.filter((reply) => pattern.test(reply)).length;
  assert.deepEqual([count(/^Spawned/), count(/busy/), count(/is held/)], [1, 5, 24]);
  assert.deepEqual([fake.calls().length, fake.effects().length], [30, 1]);
});

test("CLIs killed at any point, even halfway through a write, leave a working double", async (t) => {
  const { fake, run, start } = double(t);
  const random = seeded(7);
  const reported = [];
  for (let index = 0; index < 20; index += 1) {
    const { child, done } = start(`agent spawn a${index} worker x`);
    await sleep(random.below(120));
    child.kill("SIGKILL");
    if ((await done).startsWith("Spawned")) reported.push(`a${index}`);
  }
  for (const journal of ["broker.jsonl", "calls.jsonl"]) appendFileSync(join(fake.home, journal), '\n{"type":"req');
  assert.equal(run("agent spawn last worker x").status, 0);

  const names = JSON.parse(run("agent ls --json").stdout).map((row) => row.name);
  assert.deepEqual(
    names,
    fake.effects().map((effect) => effect.name),
  );
  for (const name of [...reported, "last"]) assert.ok(names.includes(name), name);
  assert.equal(fake.calls().at(-1).status, 0);
});
