// Arguments that are odd, huge or missing: each is read rightly, or refused quickly with its cause.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as limits from "@titan-design/agent-dispatch/limits/node";
import { block, fileHolding, freeze, grant, now, parsedBlock, planOf, pool, reading } from "./support.mjs";

const { admit, checkLimits, parseLimits, pickPool, resolveLimits } = limits;
const spawn = { pool: "main", now, reading: reading() };
const edited = (changes) => ({ ...parsedBlock(), limits: { ...parsedBlock().limits, ...changes } });
const tooLarge = { name: "LimitsConfigError", message: /more than 2000000 values/ };

test("a missing argument is named", () => {
  const parsed = parsedBlock();
  assert.match(resolveLimits(parsed).reason, /^invalid input: pool: expected a string/);
  assert.match(admit(parsed, null).reason, /^invalid input: pool: expected a string/);
  for (const notParsed of [undefined, null, block()]) {
    assert.match(admit(notParsed, spawn).reason, /^expected a result of parseLimits or loadLimits: /);
  }
  for (const [call, message] of [
    [() => checkLimits(parsed), /now is not a valid Date/],
    [() => checkLimits(edited({ overrides: null }), { now }), /parsed\.limits\.overrides: expected an array/],
    [() => pickPool(parsed), /usage must be an object or a Map/],
    [() => pickPool(parsed, { now, usage: ["main"] }), /usage must be an object or a Map/],
    [() => limits.loadLimits("limits.json", "limits"), /invalid options: expected an object/],
    [() => limits.liftQuestion(), /asked: expected a Set/],
    [() => limits.liftQuestion({ asked: new Set() }), /limits: pool is required/],
    [() => limits.grantFromAnswer(null, { answer: "yes" }), /question: pool is required/],
    [() => limits.limitsReport(planOf(), { claims: [] }), /clock: expected a function/],
    [() => limits.limitsReport(planOf(), { claims: [] }, Date.now), /clock did not give a valid Date/],
  ]) {
    assert.throws(call, { message });
  }
  assert.throws(() => limits.loadLimits(Object.create(null)), { name: "LimitsConfigError" });
});

test("an array behind a Proxy is an array", () => {
  const behindProxy = (...items) => new Proxy(items, {});
  const overrides = behindProxy(freeze({ pools: behindProxy("main") }));
  assert.equal(admit(parsedBlock({ overrides }), spawn).code, "five_hour");
  assert.equal(resolveLimits(edited({ overrides }), spawn).limits.ceiling_five_hour, 0);
  const granted = { ...spawn, grants: behindProxy(grant()), answeredQuestions: new Set(["q1"]) };
  assert.equal(admit(parsedBlock(), granted).limits.ceiling_five_hour, 90);
  const plan = planOf({ pools: behindProxy({ pool: "main" }) });
  assert.equal(limits.limitsReport(plan, { claims: behindProxy() }, () => now).seats.lead.pools[0].pool, "main");
});

test("a Map, Set or promise is refused, and never taken for an empty object", () => {
  const cause = /got a Map, Set or other built-in object/;
  for (const opaque of [new Map([["ceiling_five_hour", 0]]), new Set(), Promise.resolve(), new Uint8Array(1e8)]) {
    assert.throws(() => parsedBlock({ defaults: opaque }), cause);
    assert.match(parsedBlock({ profiles: { reviewer: opaque } }).closedProfiles.reviewer, cause);
    assert.match(resolveLimits(edited({ profiles: opaque }), { ...spawn, profile: "reviewer" }).reason, cause);
    assert.equal(admit(edited({ seats: opaque }), spawn).code, "config");
  }
});

test("a sparse array of the greatest length is refused without being walked", () => {
  const sparse = Array(2 ** 32 - 1);
  for (const call of [resolveLimits, admit]) {
    assert.throws(() => call(edited({ overrides: sparse }), spawn), tooLarge);
    assert.throws(() => call(edited({ overrides: [freeze({ pools: sparse })] }), spawn), tooLarge);
    assert.throws(() => call(parsedBlock(), { ...spawn, grants: sparse, answeredQuestions: new Set() }), tooLarge);
  }
  assert.throws(() => checkLimits(parsedBlock(), { now, knownProfiles: sparse }), tooLarge);
});

test("shared references are followed only so far", () => {
  let nested = [];
  for (let level = 0; level < 40; level += 1) nested = [nested, nested];
  assert.deepEqual(Object.keys(parsedBlock({ pools: { main: pool(), nested } }).closedPools), ["nested"]);
  const overrides = Array(100_000).fill(freeze({ pools: Array(100_000).fill("other") }));
  assert.throws(() => resolveLimits(edited({ overrides }), spawn), tooLarge);
});

test("no message quotes a huge name whole", (t) => {
  const huge = "x".repeat(1_000_000);
  const thrownBy = (call) => {
    try {
      call();
    } catch (error) {
      return error.message + (error.cause?.path ?? "");
    }
  };
  const overrides = [
    freeze({ pools: [huge], seats: [huge], decision: huge }),
    freeze({ until: `2030-01-01T11:00:00.${"1".repeat(1_000_000)}` }),
  ];
  const parsed = parsedBlock({ pools: { main: pool({ config_dir: huge }), odd: { [huge]: 1 } }, overrides });
  for (const message of [
    ...checkLimits(parsed, { now, strict: true, knownConfigDirs: [] }).map((finding) => finding.message),
    resolveLimits(parsed, { pool: huge, now }).reason,
    admit(parsedBlock({ pools: { [huge]: pool() } }), { pool: huge, now }).reason,
    limits.loadLimits(fileHolding(t, `{"version":1,"pools":{"${huge}":0,"${huge}":0}}`)).repeatedKeys[0],
    thrownBy(() => parseLimits(block({ funds: { [huge]: huge } }))),
    thrownBy(() => limits.loadLimits(huge)),
    thrownBy(() => limits.loadLimits(fileHolding(t, "{}"), { key: huge })),
  ]) {
    assert.ok(message.length < 10_000, message.slice(0, 100));
  }
});
