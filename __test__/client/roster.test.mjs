import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { listAgents, observeAgentChatCalls } from "@titan-design/agent-dispatch";
import { BrokerUnavailableError, createClient, DispatchTimeoutError } from "@titan-design/agent-dispatch/client";
import { startHost } from "../root/support.mjs";
import { eventually, isRunning } from "../support/index.mjs";
import { connect, times } from "./support.mjs";

const names = (rows) => rows.map(({ name }) => name);
const reads = (fake) => fake.calls("ls").length;

test("200 concurrent readers cause one read, and each gets rows of its own", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  const heard = [];
  t.after(observeAgentChatCalls(({ verb }) => heard.push(verb)));
  const rosters = await Promise.all(times(200, () => client.agents()));
  assert.deepEqual(rosters.flatMap(names), Array(200).fill("a"));
  rosters[0][0].name = "edited";
  assert.equal((await client.agent("a")).name, "a");
  assert.equal(await client.agent("b"), undefined);
  assert.deepEqual([reads(fake), heard], [1, ["agent ls"]]);
  await client.agents({ maxAgeMs: 0 });
  assert.equal(reads(fake), 2);
});

test("a failure reaches every reader and is not kept", async (t) => {
  const { client, fake } = connect(t);
  fake.inject({ kind: "output", stdout: "not json" }, { times: 1 });
  await Promise.all(
    times(5, () => assert.rejects(client.agents(), { message: /invalid JSON/, code: "roster_unreadable" })),
  );
  assert.deepEqual(await client.agents(), []);
});

test("no caller gets rows from before a change that the client finished", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }, { name: "b" }] });
  await client.agents();
  await client.retire("a", { force: true });
  fake.inject({ kind: "slow-reply", ms: 1500 }, { verb: "ls", times: 1 });
  const order = [];
  const overtaken = client.agents().then((rows) => order.push(`early: ${names(rows)}`));
  await eventually(() => reads(fake) === 2);
  await client.retire("b", { force: true }).then(() => order.push("retired"));
  assert.deepEqual(await client.agents(), []);
  await overtaken;
  assert.ok(["retired,early: ", "early: b,retired"].includes(order.join()), order.join());
});

test("a change that failed drops the roster too", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  await client.agents();
  fake.inject({ kind: "lost-reply" }, { verb: "retire" });
  await assert.rejects(client.retire("a", { force: true }), DispatchTimeoutError);
  assert.deepEqual(await client.agents(), []);
});

test("an abort ends one caller, and the read only when nobody else waits", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  fake.inject({ kind: "delay", ms: 500 }, { times: 1 });
  const stop = new AbortController();
  const [leaving, staying] = [client.agents({ signal: stop.signal }), client.agents()];
  await eventually(() => reads(fake) === 1);
  stop.abort();
  await assert.rejects(leaving, { name: "DispatchError", message: /aborted/ });
  assert.deepEqual([names(await staying), reads(fake)], [["a"], 1]);

  fake.inject({ kind: "delay", ms: 600_000 }, { times: 1 });
  const last = new AbortController();
  const alone = client.agents({ maxAgeMs: 0, signal: last.signal });
  await eventually(() => reads(fake) === 2);
  last.abort();
  await assert.rejects(alone, /aborted/);
  assert.deepEqual(names(await client.agents({ maxAgeMs: 0 })), ["a"]);
  assert.equal(isRunning(fake.calls("ls")[1].pid), false);
});

test("100 waiters share one poll", async (t) => {
  const agents = times(100, (index) => ({ name: `a${index}` }));
  const { client, fake } = connect(t, { agents, pollMs: 100 });
  const waits = Promise.all(agents.map(({ name }) => client.waitForExit(name)));
  await eventually(() => reads(fake) >= 3);
  for (const { name } of agents) fake.exit(name);
  const rows = await waits;
  assert.deepEqual(names(rows), names(agents));
  assert.ok(rows.every(({ state }) => state === "exited"));
  const starts = fake.calls("ls").map(({ at }) => at);
  t.diagnostic(`${starts.length} reads`);
  assert.ok(starts.slice(1).every((at, index) => at - starts[index] >= 100));
});

test("polls pause for twice as long as the last read took", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  fake.inject({ kind: "slow-reply", ms: 300 }, { times: 1 });
  const wait = client.waitForExit("a");
  await eventually(() => reads(fake) === 2);
  fake.exit("a");
  await wait;
  const [first, second] = fake.calls("ls");
  assert.ok(second.at - first.at >= 900);
});

test("a wait follows one agent, through failed reads, and not its successor", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  const { agentId } = fake.agent("a");
  let last;
  const wait = client.waitForExit("a").then((row) => (last = row));
  await eventually(() => reads(fake) >= 2);
  for (const fault of [{ kind: "down" }, { kind: "output", stdout: "[" }, { kind: "drop", giveUpMs: 1 }]) {
    fake.inject(fault, { times: 1 });
  }
  const before = reads(fake);
  await eventually(() => reads(fake) >= before + 5);
  assert.equal(last, undefined);
  fake.update("a", { state: "retired" });
  fake.seed([{ name: "a" }]);
  assert.equal((await wait).agentId, agentId);
});

test("a wait outlasts unreadable rosters for brokerWaitMs", async (t) => {
  const { client, fake, settings } = connect(t, { agents: [{ name: "a", state: "exited" }] });
  fake.inject({ kind: "output", stdout: "[" }, { times: 7 });
  assert.equal((await client.waitForExit("a")).state, "exited");
  fake.inject({ kind: "output", stdout: "[" });
  await assert.rejects(createClient({ ...settings, brokerWaitMs: 100 }).waitForExit("a"), {
    code: "roster_unreadable",
  });
});

test("status follows the broker, and counts the calls that wait for it", async (t) => {
  const { client, fake, job } = connect(t, { agents: [{ name: "a", state: "exited" }] });
  const { since: created, ...first } = client.status();
  assert.deepEqual([first, created instanceof Date], [{ broker: "unknown", waiting: 0 }, true]);
  const up = fake.inject({ kind: "down" });
  const calls = Promise.all([client.agents(), client.dispatch(job("b")), client.waitForExit("a")]);
  await eventually(() => client.status().waiting === 3);
  const down = client.status();
  assert.ok(down.broker === "down" && down.since > created);
  const before = reads(fake);
  await eventually(() => reads(fake) > before + 1);
  assert.deepEqual(client.status(), down);
  up();
  await calls;
  const { since, ...last } = client.status();
  assert.deepEqual([last, since > down.since], [{ broker: "up", waiting: 0 }, true]);
});

test("large rosters arrive whole, and the event loop turns while they are made", async (t) => {
  const agents = times(2500, (index) => ({ name: `a${index}` }));
  const { client, fake } = connect(t, { agents });
  assert.deepEqual(names(await listAgents(fake.binPath, 0)), names(agents));
  let turn = 0;
  let next = setImmediate(function count() {
    turn += 1;
    next = setImmediate(count);
  });
  t.after(() => clearImmediate(next));
  const answers = await Promise.all(times(50, async () => ({ rows: await client.agents(), turn })));
  assert.equal(new Set(answers.map((answer) => answer.turn)).size, 50);
  assert.equal(new Set(answers.map(({ rows }) => rows.at(-1))).size, 50);
  assert.deepEqual(names(answers.at(-1).rows), names(agents));
});

test("a deadline that passes while the host is stopped fires as soon as it goes on", async (t) => {
  const { fake, settings } = connect(t, { agents: [{ name: "a" }], pollMs: 600_000 });
  const host = startHost(
    t,
    `import { createClient } from "@titan-design/agent-dispatch/client";
    const client = createClient(${JSON.stringify(settings)});
    process.on("SIGCONT", () => setTimeout(() => process.exit(1), 1200));
    await client.waitForExit("a", { timeoutMs: 2500 }).catch((error) => console.log(error.name));
    process.exit(0);`,
  );
  await eventually(() => fake.calls("ls")[0]?.status === 0);
  host.kill("SIGSTOP");
  await sleep(2500);
  host.kill("SIGCONT");
  assert.deepEqual(await host.done, { status: 0, signal: null, stdout: "DispatchTimeoutError\n", stderr: "" });
});

test("a wait can time out, and refuses a name that nobody has", async (t) => {
  const { client } = connect(t, { agents: [{ name: "a" }] });
  await assert.rejects(client.waitForExit("a", { timeoutMs: 50 }), DispatchTimeoutError);
  await assert.rejects(client.waitForExit("b"), { message: 'no agent named "b"', code: "no_such_agent" });
});

test("calls wait out an outage on one schedule, for no longer than brokerWaitMs", async (t) => {
  const { client, fake, settings } = connect(t);
  const up = fake.inject({ kind: "down" });
  const waiting = Promise.all(times(50, (index) => sleep(index % 2).then(() => client.agents())));
  await eventually(() => reads(fake) >= 3);
  up();
  assert.deepEqual((await waiting).flat(), []);
  assert.ok(reads(fake) < 10);
  fake.inject({ kind: "down" });
  await assert.rejects(createClient({ ...settings, brokerWaitMs: 150 }).agents(), BrokerUnavailableError);
});

test("an idle client lets Node exit, and a waiting one does not", async (t) => {
  const { fake, settings } = connect(t, { agents: [{ name: "a" }] });
  const host = startHost(
    t,
    `import { createClient } from "@titan-design/agent-dispatch/client";
    globalThis.client = createClient(${JSON.stringify(settings)});
    client.waitForExit("a").then(({ state }) => console.log(state));`,
  );
  await eventually(() => reads(fake) >= 3);
  fake.exit("a");
  assert.deepEqual(await host.done, { status: 0, signal: null, stdout: "exited\n", stderr: "" });
});

test("a wrong or misspelt option is refused by name", async (t) => {
  const { client, settings, job } = connect(t);
  for (const [key, value] of Object.entries({ pollMs: -1, timeoutMs: "5", allowedProfiles: "worker", pollMS: 1 })) {
    assert.throws(() => createClient({ ...settings, [key]: value }), { name: "DispatchError", message: RegExp(key) });
  }
  await assert.rejects(client.dispatch(job("a"), { ifExists: "replace" }), /ifExists/);
  await assert.rejects(client.dispatch(job("a", { configdir: "/x" })), /configdir/);
  await assert.rejects(client.agents(5), /options/);
  await assert.rejects(client.agents({ signal: new AbortController() }), { name: "DispatchError", message: /signal/ });
});

test("every duration may be endless", async (t) => {
  for (const endless of [Number.POSITIVE_INFINITY, Number.MAX_VALUE]) {
    const keys = ["timeoutMs", "rosterMaxAgeMs", "pollMs", "reconcileMs", "brokerWaitMs"];
    const { client, fake, job } = connect(t, Object.fromEntries(keys.map((key) => [key, endless])));
    fake.inject({ kind: "down" }, { times: 1 });
    fake.inject({ kind: "lost-reply" }, { verb: "spawn" });
    await client.dispatch(job("a"));
    assert.deepEqual(await client.wake("a", "Hello", { waitMs: endless }), { via: "message" });
    fake.exit("a");
    assert.equal((await client.waitForExit("a", { timeoutMs: endless })).state, "exited");
  }
});
