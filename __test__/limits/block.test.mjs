import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import {
  checkLimits,
  liftKey,
  limitsReport,
  parseLimits,
  resolveLimits,
} from "@titan-design/agent-dispatch/limits/node";
import { block, freeze, now, parsedBlock, planOf, pool } from "./support.mjs";

const resolveMain = (parsed, input) => resolveLimits(parsed, { pool: "main", now, ...input });

for (const [changes, reason] of [
  [{ cieling_five_hour: 1 }, 'unknown key "cieling_five_hour"; did you mean "ceiling_five_hour"?'],
  [{ configDir: "/a" }, 'unknown key "configDir"; did you mean "config_dir"?'],
  [{ lift: { zebra: undefined } }, 'lift: unknown key "zebra"; the keys here are ceiling_five_hour, ask'],
  [{ config_dir: undefined }, "config_dir is required"],
  [{ config_dir: "" }, "config_dir: expected a name, got an empty string"],
  [{ ceiling_five_hour: "80%" }, 'ceiling_five_hour: expected a number, got the string "80%"'],
  [{ per_day_points: null }, "per_day_points: expected a number, got null"],
  [{ human_uses: 1 }, "human_uses: expected true or false, got 1"],
  [{ lift: { ceiling_five_hour: 1, ask: "me" } }, 'lift.ask: expected "owner", got the string "me"'],
]) {
  test(`a reason says where and what: ${reason}`, () => {
    const parsed = parsedBlock({ pools: { main: pool(changes), spare: pool() } });
    assert.deepEqual(resolveMain(parsed), { open: false, reason: `pool main is malformed: ${reason}` });
    assert.equal(resolveMain(parsed, { pool: "spare" }).open, true);
  });
}

test("a refused block names the place of its fault", () => {
  assert.throws(() => parsedBlock({ funds: { all: ["main", 7] } }), {
    message: "limits block refused: funds.all[1]: expected a string, got 7",
  });
});

test("fields come out in one order, whatever order they were written in", () => {
  const { limits } = parseLimits({ pools: { main: pool() }, version: 1 });
  assert.deepEqual(Object.keys(limits), ["version", "pools", "funds", "profiles", "seats", "overrides"]);
  assert.deepEqual(Object.keys(limits.pools.main), ["ceiling_five_hour", "reserve_seven_day", "config_dir", "lift"]);
});

test("a shape may inherit its fields or come from a class or another realm", () => {
  class Pool {
    config_dir = "/srv/claude/main";
    reserve_seven_day = 10;
    get ceiling_five_hour() {
      return 80;
    }
    get lift() {
      return resolveMain(parsedBlock()).limits.lift;
    }
  }
  assert.deepEqual(parsedBlock({ pools: { main: new Pool() } }), parsedBlock());
  assert.deepEqual(parsedBlock({ pools: { main: Object.create(pool()) } }), parsedBlock());
  assert.deepEqual(parseLimits(runInNewContext(`(${JSON.stringify(block())})`)), parsedBlock());
  assert.equal(resolveMain(parsedBlock(), { now: runInNewContext("new Date(0)") }).open, true);
});

test("a map holds its own names only, and is never a Map", () => {
  assert.deepEqual(parsedBlock({ pools: Object.create({ main: pool() }) }).limits.pools, {});
  assert.throws(() => parsedBlock({ pools: new Map([["main", pool()]]) }), /pools: expected an object with one key/);
});

test("a cycle closes its own entry", () => {
  const looped = pool();
  looped.lift = looped;
  const parsed = parsedBlock({ pools: { main: pool(), looped } });
  assert.deepEqual([Object.keys(parsed.limits.pools), Object.keys(parsed.closedPools)], [["main"], ["looped"]]);
});

test("any name comes back as it went in", () => {
  for (const name of ["", "é€😀", "\ud800", "a\udfff\ud800b", "\0", "pools", "x".repeat(10_000)]) {
    const parsed = parsedBlock({ pools: { [name]: pool() }, overrides: [freeze({ decision: `d${name}` })] });
    const { limits } = resolveMain(parsed, { pool: name });
    assert.deepEqual([limits.pool, limits.applied], [name, [`override:d${name}`]]);
    assert.equal(liftKey(name, now), `${name}:2030-01-01T10:00:00.000Z`);
  }
});

test("each edit to a ParsedLimits counts from the next call", () => {
  const parsed = parsedBlock();
  const ceiling = () => resolveMain(parsed).limits?.ceiling_five_hour;
  assert.equal(ceiling(), 80);
  parsed.limits.pools.main.ceiling_five_hour = 40;
  assert.equal(ceiling(), 40);
  parsed.limits.overrides.push(freeze({ pools: ["other"] }));
  assert.equal(ceiling(), 40);
  parsed.limits.overrides[0].pools[0] = "main";
  assert.equal(ceiling(), 0);
  parsed.closedPools.main = "by hand";
  assert.deepEqual(resolveMain(parsed), { open: false, reason: "pool main is malformed: by hand" });
});

test("a hand-built ParsedLimits resolves, and one with an invalid entry is closed", () => {
  const built = (changes) => ({
    limits: { funds: {}, profiles: {}, seats: {}, overrides: [], ...block(changes) },
    ...{ closedPools: {}, closedProfiles: {}, closedSeats: {}, ignoredOverrides: [], ignoredSections: {} },
  });
  assert.deepEqual(resolveMain(built()), resolveMain(parsedBlock()));
  assert.deepEqual(checkLimits(built(), { now }), []);
  for (const [changes, reason] of [
    [{ pools: { main: pool({ ceiling_five_hour: Number.NaN }) } }, /^pool main is malformed: ceiling_five_hour/],
    [{ defaults: { per_day_points: "9" } }, /^defaults is malformed: per_day_points/],
    [{ overrides: null }, /^overrides is malformed: expected an array, got null/],
    [{ overrides: [null] }, /^an override of pool main is malformed: expected an object/],
    [{ overrides: [freeze({ pools: Array(1) })] }, /^an override of pool main is malformed: pools\[0\]/],
    [{ pools: null }, /^pool main is malformed: expected an object, got null/],
    [{ overrides: [freeze({ until: "soon" })] }, /^an override of pool main is malformed: until/],
    [{ overrides: [freeze({ pools: "main" })] }, /^an override of pool main is malformed: pools/],
  ]) {
    assert.match(resolveMain(built(changes)).reason, reason);
  }
});

test("a wrong argument is named", () => {
  assert.equal(resolveMain(parsedBlock(), { seat: 7 }).reason, "invalid input: seat: expected a string, got 7");
  assert.match(resolveMain(parsedBlock(), { grants: {} }).reason, /^invalid input: grants: expected an array/);
  assert.throws(() => resolveMain(block()), { name: "TypeError", message: /parseLimits or loadLimits/ });
  assert.throws(() => limitsReport(planOf({ pools: [{ pool: 7 }] }), { claims: [] }, () => now), {
    name: "TypeError",
    message: /plan\.seats\[0\]\.pools\[0\]\.pool: expected a string/,
  });
});
