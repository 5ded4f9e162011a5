// Where this package differs on purpose from the one it replaces. The recorded vectors leave these cases out.
import assert from "node:assert/strict";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  BRIEF_GATES,
  checkLimits,
  grantFromAnswer,
  LIMIT_BOUNDS,
  LIMIT_DEFAULTS,
  LimitsConfigError,
  liftQuestion,
  limitsReport,
  limitsReportSchema,
  PACE_DEFAULTS,
  PACE_MODES,
  parseLimits,
  resolveLimits,
  resolvePace,
} from "@titan-design/agent-dispatch/limits";
import { LimitsBlockMissingError, loadLimits, readGrants } from "@titan-design/agent-dispatch/limits/node";
import { scratch } from "../support/index.mjs";
import { after, block, fileHolding, freeze, grant, HOUR, now, parsedBlock, planOf, pool } from "./support.mjs";

const limitsOf = (parsed, input) => resolveLimits(parsed, { pool: "main", now, ...input }).limits;
const ceilingWith = (grants, input) =>
  limitsOf(parsedBlock(), { grants, answeredQuestions: new Set(["q1"]), ...input }).ceiling_five_hour;
const questionAt = (fiveHour, changes) =>
  liftQuestion({
    limits: limitsOf(parsedBlock({ pools: { main: pool(changes) } })),
    reading: { fiveHour, resetsAt: after(HOUR) },
    asked: new Set(),
  });

test("without a valid Date as now, the gate is closed and the check throws", () => {
  const parsed = parsedBlock({ overrides: [freeze()] });
  for (const bad of [new Date(Number.NaN), undefined, null, now.getTime(), now.toISOString(), { getTime: () => 0 }]) {
    assert.deepEqual(resolveLimits(parsed, { pool: "main", now: bad }), {
      open: false,
      reason: "now is not a valid Date",
    });
    assert.throws(() => checkLimits(parsed, { now: bad }), { name: "TypeError", message: /now is not a valid Date/ });
  }
});

test("without fiveHourResetsAt, a grant may last five hours and no longer", () => {
  assert.equal(ceilingWith([grant({ until: after(5 * HOUR).toISOString() })]), 90);
  assert.equal(ceilingWith([grant({ until: after(5 * HOUR + 1).toISOString() })]), 80);
  assert.equal(ceilingWith([grant()], { fiveHourResetsAt: new Date(Number.NaN) }), 80);
});

test("an invalid grant is skipped, and one with extra keys is not", () => {
  const ceilings = ["99", Number.POSITIVE_INFINITY, Number.NaN, null, undefined];
  const untils = ["Jan 1 2030 11:00 UTC", "2030-01-01T11:00:00", after(HOUR)];
  const invalid = [
    ...ceilings.map((ceiling_five_hour) => grant({ ceiling_five_hour })),
    ...untils.map((until) => grant({ until })),
    null,
    "q1",
  ];
  for (const each of invalid) {
    assert.equal(ceilingWith([each]), 80);
    assert.equal(ceilingWith([each, grant(), each]), 90);
  }
  assert.equal(ceilingWith([grant({ note: "by phone" })]), 90);
});

test("the constants are deeply frozen, and a result shares nothing with its block", () => {
  const constants = [LIMIT_DEFAULTS, LIMIT_BOUNDS, PACE_DEFAULTS, BRIEF_GATES, PACE_MODES];
  for (const constant of [...constants, ...Object.values(LIMIT_BOUNDS)]) assert.ok(Object.isFrozen(constant));

  const raw = block();
  const parsed = parseLimits(raw);
  raw.pools.main.lift.ceiling_five_hour = 99;
  limitsOf(parsed).lift.ceiling_five_hour = 100;
  limitsOf(parsed).sources.ceiling_five_hour = "grant";
  assert.deepEqual(parsed, parsedBlock());
  assert.equal(limitsOf(parsed).lift.ceiling_five_hour, 95);
  assert.equal(limitsOf(parsed).sources.ceiling_five_hour, "pool");
});

test("no lift is asked for without a reading", () => {
  assert.equal(questionAt(Number.NaN), null);
  assert.equal(questionAt(undefined), null);
  assert.equal(questionAt(80).liftTo, 95);
  assert.equal(questionAt(Number.POSITIVE_INFINITY).liftTo, 95);
});

test("a lift above 100 is asked for as 100", () => {
  const lift = { ceiling_five_hour: 150, ask: "owner" };
  const question = questionAt(85, { lift });
  assert.equal(question.text, "main at 80% of five_hour, resets 2030-01-01T11:00:00.000Z: go to 100 until then?");
  assert.deepEqual(grantFromAnswer(question, { questionId: "q1", answer: "yes" }), grant({ ceiling_five_hour: 100 }));
  assert.equal(questionAt(100, { lift, ceiling_five_hour: 100 }), null);
});

for (const name of ["constructor", "toString", "hasOwnProperty", "__proto__"]) {
  test(`${name} is an ordinary name`, (t) => {
    const named = (value) => Object.fromEntries([[name, value]]);
    const input = { pool: name, profile: name, seat: name };
    const raw = block({
      pools: named(pool()),
      funds: named([name]),
      profiles: named({ pools: named({ ceiling_five_hour: 50 }) }),
      seats: named({ per_run_points: 4 }),
    });
    const parsed = loadLimits(fileHolding(t, JSON.stringify(named(raw))), { key: name });
    assert.deepEqual(parsed.limits, { ...raw, overrides: [] });
    assert.equal(limitsOf(parsed, input).ceiling_five_hour, 50);
    assert.equal(limitsOf(parsed, input).per_run_points, 4);

    assert.equal(resolveLimits(parsedBlock(), { pool: name, now }).reason, `pool ${name} has no limits`);
    assert.equal(limitsOf(parsedBlock(), { ...input, pool: "main" }).ceiling_five_hour, 80);
    assert.deepEqual(Object.keys(parsedBlock({ pools: named({}) }).closedPools), [name]);
    assert.equal(checkLimits(parsedBlock({ funds: { all: [name] } }), { now })[0].kind, "unknown_pool");
    assert.throws(() => loadLimits(fileHolding(t, "{}"), { key: name }), LimitsBlockMissingError);

    const refusals = [{ initiative: "i", kind: name, reason: "" }];
    const plan = planOf({ seat: name, refusals, worktrees: { active: named(2) } });
    const seat = Object.values(limitsReport(plan, { claims: [] }, () => now).seats)[0];
    assert.deepEqual(seat.binding.mix, named(1));
    assert.deepEqual(seat.worktrees.repos, named({ active: 2, perRepoPerSeat: null }));
  });
}

test("only a grants file that does not exist means no grants", (t) => {
  const folder = scratch(t);
  const unreadable = (path, code) =>
    assert.throws(
      () => readGrants(path),
      (error) => error instanceof LimitsConfigError && /^cannot read /.test(error.message) && error.cause.code === code,
    );
  assert.deepEqual(readGrants(join(folder, "absent", "grants.json")), { grants: [], asked: [], ignored: [] });

  symlinkSync("loop", join(folder, "loop"));
  unreadable(join(folder, "loop"), "ELOOP");
  unreadable(join(fileHolding(t, "{}"), "grants.json"), "ENOTDIR");
  unreadable(folder, "EISDIR");
  unreadable(undefined, "ERR_INVALID_ARG_TYPE");

  // Root may search any folder.
  if (process.getuid() === 0) return;
  mkdirSync(join(folder, "locked"), { mode: 0 });
  unreadable(join(folder, "locked", "grants.json"), "EACCES");
  chmodSync(join(folder, "locked"), 0o700);
});

test("one byte-order mark is skipped", (t) => {
  assert.deepEqual(loadLimits(fileHolding(t, `\ufeff${JSON.stringify(block())}`)), parsedBlock());
  assert.deepEqual(readGrants(fileHolding(t, '\ufeff{"asked":["a"]}')).asked, ["a"]);
  assert.throws(() => readGrants(fileHolding(t, "\ufeff\ufeff{}")), /is not JSON: line 1, column 1: .*U\+FEFF/);
});

test("an explicit undefined is absent", () => {
  const parsed = parsedBlock({
    defaults: undefined,
    pools: { main: pool({ per_day_points: undefined }) },
    pace: { mode: "on", buffer_points: undefined },
  });
  assert.deepEqual(parsed, parsedBlock({ pace: { mode: "on" } }));

  parsed.limits.pace.buffer_points = undefined;
  parsed.limits.pools.main.per_day_points = undefined;
  assert.equal(resolvePace(parsed).buffer_points, 3);
  assert.deepEqual(checkLimits(parsed, { now }), []);
});

for (const [until, instant] of [
  ["2030-01-01T11:00Z", "2030-01-01T11:00:00.000Z"],
  ["2030-01-01T11:00:00.00123456789012Z", "2030-01-01T11:00:00.001Z"],
  ["2030-01-01T11:00:00.9999Z", "2030-01-01T11:00:00.999Z"],
  ["2030-01-01 11:00:00Z", "2030-01-01T11:00:00.000Z"],
  ["2030-01-01t11:00:00z", "2030-01-01T11:00:00.000Z"],
  ["2030-01-01T13:00:00+0200", "2030-01-01T11:00:00.000Z"],
]) {
  test(`a freeze until ${until} ends at ${instant}`, () => {
    const parsed = parsedBlock({ overrides: [freeze({ until })] });
    assert.equal(parsed.limits.overrides[0].until, until);
    assert.equal(limitsOf(parsed, { now: new Date(Date.parse(instant) - 1) }).ceiling_five_hour, 0);
    assert.equal(limitsOf(parsed, { now: new Date(instant) }).ceiling_five_hour, 80);
    assert.equal(ceilingWith([grant({ until })]), 90);
  });
}

test("a time with no zone, or a date alone, is called ambiguous and shown in the right form", () => {
  const reason = (until) => parsedBlock({ overrides: [freeze({ until })] }).ignoredOverrides[0].reason;
  assert.match(reason("2030-01-01T11:00:00"), /^until: .* ambiguous .*"2030-01-01T11:00:00Z"/);
  assert.match(reason("2030-01-01"), /^until: .* ambiguous .*"2030-01-01T00:00:00Z"/);
});

test("a reading with an unparsable time is null in the report", () => {
  const readings = { fiveHour: { value: 5, readAt: "lately" }, sevenDay: { value: 9, readAt: "2030-01-01T09:57:30Z" } };
  const report = limitsReport(planOf({ pools: [{ pool: "main", ...readings }] }), { claims: [] }, () => now);
  const [{ fiveHour, sevenDay }] = report.seats.lead.pools;
  assert.deepEqual([fiveHour, sevenDay], [null, { value: 9, ageMinutes: 3 }]);
  assert.ok(limitsReportSchema.safeParse(report).success);
});
