import assert from "node:assert/strict";
import { test } from "node:test";
import { BrokerUnavailableError } from "@titan-design/agent-dispatch/client";
import { eventually } from "../support/index.mjs";
import { connect } from "./support.mjs";

const accounts = (fake) => fake.calls("spawn").map(({ argv }) => argv[argv.indexOf("--config-dir") + 1]);
const throwing = (value) => () => {
  throw value;
};

test("it is awaited before each attempt, and may pick the account for that attempt", async (t) => {
  const { client, fake, job } = connect(t);
  fake.inject({ kind: "down" }, { verb: "spawn", times: 2 });
  const answers = [{ configDir: "/first" }, undefined, { configDir: "/third" }];
  await client.dispatch(job("a", { configDir: "/own" }), { beforeSend: async () => answers.shift() });
  assert.deepEqual(accounts(fake), ["/first", "/own", "/third"]);
});

test("a pool that is frozen during an outage stays unspent", async (t) => {
  const { client, fake, job } = connect(t);
  const up = fake.inject({ kind: "down" });
  let frozen;
  const dispatched = client.dispatch(job("a"), { beforeSend: () => frozen && Promise.reject(frozen) });
  await eventually(() => client.status().waiting === 1);
  frozen = new Error("frozen");
  up();
  await assert.rejects(dispatched, (error) => error === frozen);
  assert.deepEqual(fake.calls("spawn"), []);
});

test("whatever it throws ends the call as it is, and frees the name", async (t) => {
  const { client, fake, job } = connect(t, { agents: [{ name: "live" }] });
  const hostile = Object.defineProperty({}, "message", { get: throwing(new Error("no message")) });
  for (const thrown of [undefined, "text", hostile, new BrokerUnavailableError("not the client's own")]) {
    const options = { beforeSend: throwing(thrown) };
    const calls = await Promise.allSettled([client.dispatch(job("a"), options), client.wake("live", "Hi", options)]);
    assert.ok(calls.every(({ status, reason }) => status === "rejected" && reason === thrown));
  }
  assert.deepEqual(fake.effects(), []);
});

test("an answer that was meant to stop or redirect the call sends nothing", async (t) => {
  const { client, fake, job } = connect(t);
  for (const answer of [false, "/account", { config_dir: "/account" }, { open: false }, { configDir: 5 }]) {
    const refused = { name: "DispatchError", message: /^invalid options\.beforeSend\(\)/ };
    await assert.rejects(client.dispatch(job("a"), { beforeSend: () => answer }), refused);
  }
  await assert.rejects(client.dispatch(job("a"), { beforeSend: true }), /beforeSend: expected a function/);
  await assert.rejects(client.retire("a", { beforeSend() {} }), /beforeSend: unknown key/);
  assert.deepEqual(fake.effects(), []);
});

test("an abort ends a call whose beforeSend never answers", async (t) => {
  const { client, fake, job } = connect(t);
  const stop = new AbortController();
  const beforeSend = () => new Promise(() => stop.abort());
  const aborted = { name: "DispatchError", message: /aborted/ };
  await assert.rejects(client.dispatch(job("a"), { beforeSend, signal: stop.signal }), aborted);
  assert.deepEqual(fake.calls("spawn"), []);
});

test("a wake tells it the route of each attempt", async (t) => {
  const { client, fake } = connect(t, { agents: [{ name: "a" }] });
  const told = [];
  const beforeSend = (attempt) => {
    fake.exit("a");
    return told.push(attempt);
  };
  assert.deepEqual(await client.wake("a", "Hello", { beforeSend }), { via: "resume" });
  assert.deepEqual(told, [{ via: "message" }, { via: "resume" }]);
});
