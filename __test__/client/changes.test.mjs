import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient, DispatchTimeoutError } from "@titan-design/agent-dispatch/client";
import { eventually } from "../support/index.mjs";
import { connect, times } from "./support.mjs";

const refusal = (message) => ({ name: "DispatchError", message });
const verbs = (fake) => fake.effects().map(({ verb }) => verb);

test("a held name is refused, or joined if it is the same job", async (t) => {
  const { client, fake, job } = connect(t);
  const join = { ifExists: "join" };
  const outcomes = await Promise.all(times(3, () => client.dispatch(job("a"), join)));
  const joined = { peerName: "a", outcome: "joined", row: await client.agent("a") };
  assert.deepEqual(outcomes, [{ peerName: "a", outcome: "started" }, joined, joined]);
  await assert.rejects(client.dispatch(job("a")), { ...refusal(/is held/), code: "name_held" });
  await assert.rejects(client.dispatch(job("a", { profile: "other" }), join), refusal(/another profile or folder/));
  await assert.rejects(client.dispatch(job("a", { cwd: "/" }), join), refusal(/another profile or folder/));
  await assert.rejects(client.dispatch(job("b", { profile: "root" })), refusal(/unknown profile/));
  assert.equal(fake.calls("spawn").length, 1);
});

test("an agent that has exited is joined, unless it was another job", async (t) => {
  const { client, fake, job } = connect(t);
  await client.dispatch(job("a"));
  fake.exit("a");
  const { outcome, row } = await client.dispatch(job("a"), { ifExists: "join", beforeSend: assert.fail });
  assert.deepEqual([outcome, row.state, row.agentId], ["joined", "exited", fake.agent("a").agentId]);
  await assert.rejects(client.dispatch(job("a", { cwd: "/" }), { ifExists: "join" }), { code: "name_held" });
  await assert.rejects(client.dispatch(job("a")), { code: "name_held" });
  assert.deepEqual(verbs(fake), ["spawn"]);
});

test("an agent in another folder does not settle a lost reply", async (t) => {
  const { client, fake, job } = connect(t, { reconcileMs: 700 });
  fake.inject({ kind: "drop", giveUpMs: 1 }, { verb: "spawn" });
  const beforeSend = () => fake.seed([{ name: "a", profile: "worker", cwd: "/" }]);
  await assert.rejects(client.dispatch(job("a"), { beforeSend }), DispatchTimeoutError);
});

test("a wait after a resume with an unknown outcome does not give the old exit", async (t) => {
  const agents = ["late", "lost"].map((name) => ({ name, state: "exited" }));
  const { client, fake, settings } = connect(t, { agents });
  fake.inject({ kind: "late", ms: 1000, giveUpMs: 1 }, { verb: "resume", name: "late" });
  await assert.rejects(client.wake("late", "Again"), DispatchTimeoutError);
  const wait = client.waitForExit("late");
  await eventually(() => fake.agent("late").state === "live");
  fake.exit("late");
  assert.equal((await wait).exitedAt, fake.agent("late").exitedAt);

  const impatient = createClient({ ...settings, reconcileMs: 300 });
  fake.inject({ kind: "drop", giveUpMs: 1 }, { verb: "resume", name: "lost" });
  await assert.rejects(impatient.wake("lost", "Again"), DispatchTimeoutError);
  assert.equal((await impatient.waitForExit("lost")).state, "exited");
});

test("a spawn whose outcome is unknown is found in the roster, and never sent again", async (t) => {
  const { client, fake, job } = connect(t);
  const faults = [{ kind: "lost-reply" }, { kind: "silent", giveUpMs: 1 }, { kind: "late", ms: 600, giveUpMs: 1 }];
  for (const fault of faults) fake.inject(fault, { verb: "spawn", name: fault.kind });
  for (const { kind } of faults) assert.equal((await client.dispatch(job(kind))).outcome, "started");
  assert.equal(fake.calls("spawn").length, 3);
});

test("an earlier agent of the same name does not pass for the new one", async (t) => {
  const agents = [{ name: "a", state: "exited", profile: "worker" }];
  const { client, fake, job } = connect(t, { agents, reconcileMs: 500 });
  fake.inject({ kind: "drop", giveUpMs: 1 }, { verb: "spawn" });
  await assert.rejects(client.dispatch(job("a")), { name: "DispatchTimeoutError", message: /outcome is unknown/ });
  assert.equal(fake.calls("spawn").length, 1);
});

test("a spawn that the broker never got is sent again", async (t) => {
  const { client, fake, job } = connect(t);
  fake.inject({ kind: "restarting" }, { verb: "spawn", times: 2 });
  await client.dispatch(job("a"));
  assert.deepEqual([fake.calls("spawn").length, verbs(fake)], [3, ["spawn"]]);
});

test("a roster that cannot be read means that nothing was sent", async (t) => {
  const { client, fake, job } = connect(t, { agents: [{ name: "a" }] });
  fake.inject({ kind: "drop", giveUpMs: 1 }, { verb: "ls" });
  const nothingSent = { ...refusal(/^nothing was sent/), code: "roster_unreadable", retryable: true };
  await assert.rejects(client.dispatch(job("b")), nothingSent);
  await assert.rejects(client.wake("a", "Hello"), nothingSent);
  assert.deepEqual(verbs(fake), []);
});

test("wake messages a live agent and resumes one that has exited, deciding on fresh rows", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  const options = { launchedBy: "shepherd", source: "shepherd" };
  assert.deepEqual(await client.wake("a", "One", options), { via: "message" });
  await client.agents();
  fake.exit("a");
  assert.deepEqual(await client.wake("a", "Two", options), { via: "resume" });
  assert.deepEqual(
    [...fake.calls("send"), ...fake.calls("resume")].map(({ argv }) => argv.join(" ")),
    ["debug send --source shepherd -- a One", "agent resume a --message Two --launched-by shepherd"],
  );
  await assert.rejects(client.wake("b", "Three"), { ...refusal('no agent named "b"'), code: "no_such_agent" });
  await assert.rejects(client.retire("b"), { code: "no_such_agent" });
});

test("wake waits out an agent that is starting or detached", async (t) => {
  for (const state of ["spawning", "detached"]) {
    const { client, fake } = connect(t, { agents: [{ name: "a", state }] });
    await assert.rejects(client.wake("a", "Hello", { waitMs: 30 }), { code: "not_ready", retryable: true });
    const woken = client.wake("a", "Hello");
    await eventually(() => fake.calls("ls").length >= 4);
    fake.update("a", { state: "live" });
    assert.deepEqual([await woken, verbs(fake)], [{ via: "message" }, ["send"]]);
  }
});

test("wake decides again when the agent exits between the read and the send", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  fake.inject({ kind: "refuse", reason: 'no active session named "a"' }, { verb: "send" });
  const woken = client.wake("a", "Hello");
  await eventually(() => fake.calls("send").length > 0);
  fake.exit("a");
  assert.deepEqual([await woken, verbs(fake)], [{ via: "resume" }, ["resume"]]);
});

test("a send or a resume whose outcome is unknown is not repeated", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }, { name: "b", state: "exited" }] });
  fake.inject({ kind: "lost-reply" }, { verb: ["send", "resume"] });
  for (const name of ["a", "b"]) await assert.rejects(client.wake(name, "Hello"), DispatchTimeoutError);
  assert.deepEqual(verbs(fake), ["send", "resume"]);
});

test("changes to one name run in turn, and those to another do not wait", async (t) => {
  const { client, fake, job } = connect(t, { agents: [{ name: "stuck" }] });
  fake.inject({ kind: "delay", ms: 600_000 }, { name: "stuck" });
  const stop = new AbortController();
  const [running, queued] = times(2, () =>
    client.retire("stuck", { signal: stop.signal }).catch((error) => error.name),
  );
  await Promise.all([client.dispatch(job("a")), client.wake("a", "Hello"), client.retire("a", { force: true })]);
  assert.deepEqual(verbs(fake), ["spawn", "send", "retire"]);
  stop.abort();
  assert.deepEqual([await running, await queued], ["DispatchTimeoutError", "DispatchError"]);
});

test("park tells its outcomes apart", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a", worktree: "on-disk" }] });
  const outcome = async (name) => (await client.park(name)).outcome;
  assert.equal(await outcome("a"), "still-live");
  fake.exit("a");
  assert.deepEqual(
    [await outcome("a"), await outcome("a"), await outcome("b")],
    ["parked", "already-gone", "already-gone"],
  );
  fake.inject({ kind: "refuse", reason: "the worktree has uncommitted changes" });
  await assert.rejects(client.park("a"), refusal(/uncommitted changes/));
});
