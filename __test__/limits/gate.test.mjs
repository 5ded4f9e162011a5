// `admit`, `pickPool` and the strict check as a caller meets them. The rules themselves are tested in src/limits/.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { runInNewContext } from "node:vm";
import * as limits from "@titan-design/agent-dispatch/limits/node";
import { claudeModel, runOn, workFolder } from "../harness/support.mjs";
import { fuzz, seeded } from "../support/index.mjs";
import { generators } from "./generators.mjs";
import { after, block, fileHolding, freeze, HOUR, now, parsedBlock, pool, reading } from "./support.mjs";

const { admit, checkLimits, LimitsConfigError, loadLimits, parseLimits, pickPool, resolveLimits } = limits;
const admitMain = (parsed, input) => admit(parsed, { pool: "main", now, reading: reading(), ...input });

test("an open gate gives the limits, the headroom and the band", () => {
  const verdict = admitMain(parsedBlock(), { reading: reading({ fiveHour: 50, sevenDay: 40 }), started: 2 });
  const { limits } = resolveLimits(parsedBlock(), { pool: "main", now });
  assert.deepEqual(verdict, { open: true, limits, headroom: { fiveHour: 10, sevenDay: 46 }, inBand: true });
});

test("of 30 dispatches at 85% against a ceiling of 90, one starts", () => {
  const parsed = parsedBlock({ pools: { main: pool({ ceiling_five_hour: 90 }) } });
  let started = 0;
  for (let asked = 0; asked < 30; asked += 1) {
    if (admitMain(parsed, { reading: reading({ fiveHour: 85 }), started }).open) started += 1;
  }
  assert.equal(started, 1);
});

test("each figure that is unknown closes the gate, and is named", () => {
  const parsed = parsedBlock({ seats: { lead: { per_run_points: 5, per_day_points: 9 } } });
  const known = { seat: "lead", spentThisRun: 0, spentToday: 0 };
  assert.equal(admitMain(parsed, known).open, true);
  for (const [input, code, cause] of [
    [{ now: new Date(Number.NaN) }, "closed", /now is not a valid Date/],
    [{ pool: "other" }, "closed", /pool other has no limits/],
    [{ reading: null }, "no_reading", /none was given/],
    [{ reading: 5 }, "no_reading", /expected an object, got 5/],
    [{ reading: {} }, "no_reading", /fiveHour is required/],
    [{ reading: reading({ sevenDay: undefined }) }, "no_reading", /sevenDay is required/],
    [{ reading: reading({ fiveHour: Number.NaN }) }, "no_reading", /fiveHour: .* got NaN/],
    [{ reading: reading({ fiveHour: null }) }, "no_reading", /fiveHour: .* got null/],
    [{ reading: reading({ fiveHour: "5" }) }, "no_reading", /fiveHour: .* got the string/],
    [{ reading: reading({ at: now.toISOString() }) }, "no_reading", /`at` is not a valid Date/],
    [{ reading: reading({ at: after(-HOUR) }) }, "no_reading", /3600 s old/],
    [{ started: Number.NaN }, "no_reading", /started: /],
    [{ started: null }, "no_reading", /started: .* got null/],
    [{ maxReadingAgeMs: Number.NaN }, "no_reading", /maxReadingAgeMs: /],
    [{ spentThisRun: undefined }, "per_run", /spentThisRun was not given; per_run_points is 5, set by the seat/],
    [{ spentToday: Number.NaN }, "per_day", /spentToday: /],
  ]) {
    const verdict = admitMain(parsed, { ...known, ...input });
    assert.deepEqual([verdict.open, verdict.code], [false, code]);
    assert.match(verdict.reason, cause);
  }
});

test("the reading of a real run fits as it is", async (t) => {
  const rateLimit = { fiveHour: { percent: 30 }, sevenDay: { percent: 40 } };
  const model = await claudeModel(t, { text: "Done.", rateLimit });
  const { result } = await runOn(model.binPath, { cwd: workFolder(t) });
  const verdict = admit(parsedBlock(), { pool: "main", now: new Date(), reading: result.reading });
  assert.deepEqual(verdict.headroom, { fiveHour: 50, sevenDay: 50 }, verdict.reason);
});

test("maxReadingAgeMs may be Infinity", () => {
  const old = { reading: reading({ at: after(-100 * HOUR) }), maxReadingAgeMs: Number.POSITIVE_INFINITY };
  assert.equal(admitMain(parsedBlock(), old).open, true);
});

test("a freeze that a repeated key hides closes the gate, in a clone too", (t) => {
  const text = JSON.stringify(block({ overrides: [freeze()] })).replace(/}$/, ',"overrides":[]}');
  const parsed = structuredClone(loadLimits(fileHolding(t, `{"limits":${text}}`), { key: "limits" }));
  const message = "limits.overrides is written more than once, and only the last counts";
  assert.deepEqual(admitMain(parsed), { open: false, code: "config", reason: `the limits need mending: ${message}` });
  assert.deepEqual(checkLimits(parsed, { now, strict: true }), [{ kind: "repeated_key", message, severity: "error" }]);
  assert.deepEqual(checkLimits(parsed, { now }), []);
});

test("pickPool gives the open answer with its pool, and why each closed pool is closed", () => {
  const pools = { main: pool(), spare: pool(), full: pool(), tight: pool({ pick_margin_five_hour: 90 }) };
  const parsed = parsedBlock({ pools });
  const usage = {
    main: { reading: reading({ sevenDay: 10 }), started: 3 },
    spare: { reading: reading({ sevenDay: 12 }) },
    full: { reading: reading({ fiveHour: 70 }) },
    tight: { reading: reading() },
    gone: undefined,
  };
  const inAnotherRealm = runInNewContext("new Map(entries)", { entries: Object.entries(usage) });
  for (const given of [usage, inAnotherRealm]) {
    const { refused, ...picked } = pickPool(parsed, { now, started: 1, usage: given });
    assert.deepEqual(picked, { pool: "spare", ...admit(parsed, { pool: "spare", now, started: 1, ...usage.spare }) });
    const codes = Object.entries(refused).map(([name, { code }]) => `${name} ${code}`);
    assert.deepEqual(codes, ["full five_hour", "tight margin", "gone closed"]);
  }
  assert.deepEqual(pickPool(parsed, { now, usage: {} }), { open: false, refused: {} });
  assert.equal(pickPool(parsed, { now, seat: 7, usage }).refused.main.code, "closed");
});

/** Changes that are no better for the pool. Each edits the block or the input that it is given. */
const WORSE = {
  "more five-hour use": (_, input, by) => (input.reading.fiveHour += by),
  "more seven-day use": (_, input, by) => (input.reading.sevenDay += by),
  "an older reading": (_, { reading }, by) => (reading.at = new Date(reading.at - by * 60_000)),
  "a figure lost": (_, input) => delete input.reading.sevenDay,
  "more started": (_, input, by) => (input.started += Math.ceil(by)),
  "more spent today": (_, input, by) => (input.spentToday += by),
  "more spent this run": (_, input, by) => (input.spentThisRun += by),
  "a spend lost": (_, input) => delete input.spentToday,
  "a person seen later": (_, input, by) => (input.humanActiveAt = new Date(+input.humanActiveAt + by * 60_000)),
  "no word of the person": (_, input) => delete input.humanActiveAt,
  "a person on every pool": ({ pools }) => Object.values(pools).map((each) => (each.human_uses = true)),
  "one limit tightened": (raw, _, by, { pick }) => {
    const lowered = /ceiling|per_(day|run)/;
    const raised = /reserve_seven|dispatch_|present_within/;
    const numbers = [];
    JSON.stringify(raw, function (key, value) {
      if (typeof value === "number" && (lowered.test(key) || raised.test(key))) numbers.push([this, key]);
      return value;
    });
    const [holder, key] = pick(numbers) ?? [{}, ""];
    holder[key] += lowered.test(key) ? -by : by;
  },
  "a malformed override added": (raw) => raw.overrides.push({ until: "soon" }),
};

/** A random block with no slip that would close the gate before the figures are compared. */
function soundBlock(make) {
  const raw = make.block();
  const isSound = (change) => admit(parseLimits({ ...raw, overrides: [change] }), { pool: "", now: after(-1) });
  raw.overrides = raw.overrides.filter((change) => isSound(change).code !== "config");
  return raw;
}

test("fuzz: nothing that is worse for the pool opens a closed gate or adds headroom", async () => {
  const seen = new Set();
  await fuzz(1000, (seed) => {
    const random = seeded(Math.imul(seed, 0x9e3779b1));
    const { below, pick } = random;
    const make = generators(random);
    const raw = soundBlock(make);
    const input = {
      ...make.spawn(raw),
      reading: reading({ fiveHour: below(70), sevenDay: below(70), at: after(-below(17) * 60_000 - 1) }),
      ...{ started: below(3), spentToday: below(9), spentThisRun: below(9), humanActiveAt: after(-below(HOUR)) },
    };
    const before = admit(parseLimits(raw), input);
    seen.add(before.code);
    // `resolveLimits` is sent an excerpt of the block, and `admit` all of it.
    const { limits } = resolveLimits(parseLimits(raw), input);
    if (before.open) assert.deepEqual(before.limits, limits, `seed ${seed}`);

    for (const [name, worsen] of Object.entries(WORSE)) {
      const [worseBlock, worseInput] = structuredClone([raw, input]);
      worsen(worseBlock, worseInput, pick([0.5, 3, 40, 200]), random);
      const { open, headroom } = admit(parseLimits(worseBlock), worseInput);
      const noBetter = (window) => headroom[window] <= before.headroom[window];
      assert.ok(!open || (before.open && noBetter("fiveHour") && noBetter("sevenDay")), `seed ${seed}: ${name}`);
    }
  });
  for (const code of [undefined, "closed", "no_reading", "five_hour", "seven_day", "per_run", "per_day"]) {
    assert.ok(seen.has(code), `no case gave ${code ?? "an open gate"}`);
  }
});

/** Every text that is one deletion, swap, insertion or replacement away, within `text.slice(from)`. */
function* slipsOf(text, from) {
  for (let at = from; at < text.length; at += 1) {
    const [head, rest] = [text.slice(0, at), text.slice(at + 1)];
    yield head + rest;
    yield head + rest.slice(0, 1) + text[at] + rest.slice(1);
    for (const typed of new Set([...' ",:[]{}-.019eOsZ_\\\u00a0', text[at], text[at].toUpperCase()])) {
      yield head + typed + rest;
      yield head + typed + text[at] + rest;
    }
  }
}

test("no one-character slip in a live freeze opens the gate, unless it says something valid and different", (t) => {
  const stop = freeze({ pools: ["main"], profiles: ["coder"], seats: ["lead"], until: "2030-01-01T11:00:00Z" });
  const text = JSON.stringify(block({ seats: { lead: {} }, overrides: [stop] }));
  const file = fileHolding(t, text);
  const verdictOn = (content) => {
    writeFileSync(file, content);
    try {
      return admitMain(loadLimits(file), { profile: "coder", seat: "lead" });
    } catch (error) {
      if (!(error instanceof LimitsConfigError)) throw error;
      return { open: false };
    }
  };
  assert.equal(verdictOn(text).code, "five_hour");

  const slips = [...new Set(slipsOf(text, text.indexOf(',"overrides"')))];
  const opened = slips.filter((slip) => verdictOn(slip).open);
  for (const slip of opened) {
    // Profiles need no entry in the block, so another name is a valid one.
    const [{ ceiling_five_hour: ceiling, until, profiles, ...rest }] = JSON.parse(slip).overrides;
    assert.deepEqual(rest, { pools: ["main"], seats: ["lead"], decision: "freeze" }, slip);
    assert.ok(ceiling > 0 || Date.parse(until) <= now || !isDeepStrictEqual(profiles, stop.profiles), slip);
  }
  t.diagnostic(`${slips.length} slips, of which ${opened.length} are valid and different`);
});
