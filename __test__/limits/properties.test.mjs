// Properties over random blocks, spawns and files. FUZZ_SECONDS keeps them running.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import * as limits from "@titan-design/agent-dispatch/limits";
import { loadLimits, readGrants } from "@titan-design/agent-dispatch/limits/node";
import { fuzz, seeded } from "../support/index.mjs";
import { generators } from "./generators.mjs";
import { fileHolding, freeze, HOUR, now, parsedBlock } from "./support.mjs";

const { checkLimits, LIMIT_BOUNDS, LIMIT_DEFAULTS, LimitsConfigError, parseLimits, resolveLimits } = limits;

function parsedOrRefused(parse, input) {
  try {
    return parse(input);
  } catch (error) {
    if (!(error instanceof LimitsConfigError)) throw error;
    return undefined;
  }
}

function assertWithinBounds({ open, reason, limits }) {
  if (!open) return assert.match(reason, /\S/);
  for (const [field, { min, max }] of Object.entries(LIMIT_BOUNDS)) {
    const value = limits[field];
    const uncapped = value === null && field.startsWith("per_");
    assert.ok(uncapped || (Number.isFinite(value) && value >= min && value <= max), `${field} is ${value}`);
  }
}

const entryOf = (map, name) => (map && Object.hasOwn(map, name) ? map[name] : undefined);

/** The order of layers in docs/limits.md, written the plain way, for a block with no faults. */
function expectedLayers(block, input) {
  const pool = block.pools[input.pool];
  const profile = entryOf(block.profiles, input.profile);
  const windowEnd = input.fiveHourResetsAt ?? input.now.getTime() + 5 * HOUR;
  const isLive = ({ until }) => input.now < Date.parse(until);
  const selects = (override) =>
    ["pool", "profile", "seat"].every((kind) => override[`${kind}s`]?.includes(input[kind]) ?? true);
  const holds = ({ pool: name, question, until }) =>
    pool.lift && name === input.pool && input.answeredQuestions.has(question) && Date.parse(until) <= windowEnd;
  const capped = (grant) => ({ ceiling_five_hour: Math.min(grant.ceiling_five_hour, pool.lift.ceiling_five_hour) });
  const overrides = block.overrides.filter(isLive).filter(selects);
  const grants = input.grants.filter(isLive).filter(holds);
  return [
    ["code", LIMIT_DEFAULTS],
    ["defaults", block.defaults],
    ["pool", pool],
    ["profile", profile],
    ["profile_pool", entryOf(profile?.pools, input.pool)],
    ...overrides.map((override) => ["override", override, `override:${override.decision}`]),
    ...grants.map((grant) => ["grant", capped(grant), `grant:${grant.question}`]),
  ].filter(([, values]) => Object.keys(LIMIT_DEFAULTS).some((field) => values?.[field] !== undefined));
}

const PROPERTIES = {
  "a valid block parses to itself, and the zod object takes it"(make) {
    const raw = make.block();
    const { limits: block, ...faults } = parseLimits(raw);
    assert.deepEqual(block, { funds: {}, ...raw });
    assert.deepEqual(Object.values(faults).flatMap(Object.keys), []);
    assert.ok(limits.limitsSchema.safeParse(raw).success);
  },

  "each field comes from the last layer that sets it, within its bounds"(make) {
    const raw = make.block();
    const input = make.spawn(raw);
    const result = resolveLimits(parseLimits(raw), input);
    if (!Object.hasOwn(raw.pools, input.pool)) {
      return assert.deepEqual(result, { open: false, reason: `pool ${input.pool.toWellFormed()} has no limits` });
    }
    assertWithinBounds(result);
    const layers = expectedLayers(raw, input);
    const clamped = [];
    for (const field of Object.keys(LIMIT_DEFAULTS)) {
      const [source, { [field]: written }] = layers.findLast(([, values]) => values[field] !== undefined);
      const { min, max } = LIMIT_BOUNDS[field] ?? {};
      const value = written < min || written > max ? Math.min(Math.max(written, min), max) : written;
      if (value !== written) clamped.push(field);
      if (result.limits.sources[field] === "seat") continue;
      assert.deepEqual([field, result.limits[field], result.limits.sources[field]], [field, value, source]);
    }
    assert.deepEqual(result.limits.clamped, clamped);
    assert.deepEqual(result.limits.applied, [...new Set(layers.flatMap(([, , label]) => label ?? []))]);
  },

  "a seat never loosens its pool"(make) {
    const raw = make.block();
    const input = make.spawn(raw);
    const [seated, bare] = [raw, { ...raw, seats: {} }].map((block) => resolveLimits(parseLimits(block), input).limits);
    if (bare === undefined) return assert.equal(seated, undefined);
    for (const field of Object.keys(LIMIT_BOUNDS)) {
      if (field.startsWith("per_")) assert.ok((seated[field] ?? Infinity) <= (bare[field] ?? Infinity), field);
      else assert.equal(seated[field], bare[field]);
    }
  },

  "no grant, however damaged, passes its lift or its window"(make) {
    const raw = make.block();
    const [parsed, input] = [parseLimits(raw), make.spawn(raw)];
    const plain = resolveLimits(parsed, { ...input, grants: [] });
    const granted = resolveLimits(parsed, { ...input, grants: make.damage(input.grants) });
    if (granted.limits?.sources.ceiling_five_hour !== "grant") return assert.deepEqual(granted, plain);
    assert.ok(granted.limits.ceiling_five_hour <= Math.max(0, raw.pools[input.pool].lift.ceiling_five_hour));
    const windowEnd = input.fiveHourResetsAt ?? new Date(input.now.getTime() + 5 * HOUR);
    const later = resolveLimits(parsed, { ...input, now: windowEnd, fiveHourResetsAt: windowEnd });
    assert.notEqual(later.limits.sources.ceiling_five_hour, "grant");
  },

  "a damaged block is refused, or parses to one that is valid and stays within bounds"(make) {
    const raw = make.block();
    const input = make.spawn(raw);
    const parsed = parsedOrRefused(parseLimits, make.damage(raw));
    if (parsed === undefined) return assert.equal(limits.limitsSchema.safeParse(raw).success && !hasProto(raw), false);
    assert.deepEqual(parseLimits(parsed.limits).limits, parsed.limits);
    assertWithinBounds(resolveLimits(parsed, input));
    for (const { message } of checkLimits(parsed, { now, knownProfiles: [] })) assert.match(message, /\S/);
  },

  "the zod objects and the parser agree on every entry"(make) {
    const raw = make.damage(make.block());
    const parsed = parsedOrRefused(parseLimits, raw);
    if (parsed === undefined || hasProto(raw)) return;
    const agree = (schema, value, reason) => assert.equal(schema.safeParse(value).success, !reason, reason);
    for (const [map, schema, closed] of [
      [raw.pools, limits.poolSchema, parsed.closedPools],
      [raw.profiles, limits.profileSchema, parsed.closedProfiles],
      [raw.seats, limits.seatSchema, parsed.closedSeats],
    ]) {
      for (const [name, entry] of Object.entries(map ?? {})) agree(schema, entry, entryOf(closed, name));
    }
    for (const [place, override] of (raw.overrides ?? []).entries()) {
      agree(limits.overrideSchema, override, parsed.ignoredOverrides.find(({ index }) => index === place)?.reason);
    }
    for (const section of ["capacity", "shepherd", "pace"]) {
      agree(limits.limitsSchema.shape[section], raw[section], parsed.ignoredSections[section]);
    }
    const { limits: _, ...faults } = parsed;
    agree(limits.limitsSchema, raw, Object.values(faults).flatMap(Object.values).join());
  },

  "a time that zod takes names the instant that Date gives it"(make) {
    const override = freeze({ until: make.nearlyATime() });
    const parsed = parsedBlock({ overrides: [override] });
    if (!limits.overrideSchema.safeParse(override).success) return;
    const end = Date.parse(override.until.replace(/(\.\d{3})\d+/, "$1"));
    const ceilingAt = (time) => resolveLimits(parsed, { pool: "main", now: new Date(time) }).limits.ceiling_five_hour;
    assert.deepEqual([ceilingAt(end - 1), ceilingAt(end)], [0, 80], override.until);
  },

  "a block edited after use resolves as a fresh parse of it would"(make) {
    const [first, second] = [make.block(), make.block()];
    const [parsed, fresh, input] = [parseLimits(first), parseLimits(second), make.spawn(second)];
    resolveLimits(parsed, input);
    const { pools, overrides } = parsed.limits;
    for (const name of Object.keys(pools)) delete pools[name];
    Object.defineProperties(pools, Object.getOwnPropertyDescriptors(fresh.limits.pools));
    overrides.splice(0, overrides.length, ...fresh.limits.overrides);
    Object.assign(parsed.limits, { defaults: undefined }, fresh.limits, { pools, overrides });
    assert.deepEqual(resolveLimits(parsed, input), resolveLimits(fresh, input));
    assert.deepEqual(resolveLimits(structuredClone(parsed), input), resolveLimits(fresh, input));
  },

  "a damaged ParsedLimits gives a TypeError or a result within bounds"(make) {
    const raw = make.block();
    const [parsed, input] = [make.damage(parseLimits(raw)), make.spawn(raw)];
    for (const call of [
      () => assertWithinBounds(resolveLimits(parsed, input)),
      () => checkLimits(parsed, { now }),
      () => limits.resolveCapacity(parsed, input.seat),
      () => limits.resolveShepherd(parsed),
      () => limits.resolvePace(parsed),
    ]) {
      try {
        call();
      } catch (error) {
        if (!(error instanceof TypeError)) throw error;
      }
    }
  },

  "any JSON in a file reads as JSON.parse reads it"(make, file) {
    const text = make.oddJson(make.block());
    writeFileSync(file, `{"limits":1, "other": ${text},\r\n"limits":${text}}`);
    const outcomes = [() => loadLimits(file, { key: "limits" }), () => parseLimits(JSON.parse(text))].map((read) => {
      // A reason names the first fault, and only JavaScript puts keys such as "7" first.
      const { limits: block, repeatedKeys: _, ...faults } = parsedOrRefused(read) ?? {};
      return [block, JSON.stringify(block), Object.values(faults).map(Object.keys)];
    });
    assert.deepEqual(...outcomes);
  },

  "a garbled file reads as JSON.parse reads it, or its error gives a place or a cause"(make, file) {
    const isGrants = make.block().overrides.length % 2 === 0;
    const document = isGrants ? { grants: [make.grant(), make.grant()], asked: ["a"] } : make.block();
    const bytes = make.garble(JSON.stringify(document, null, 1));
    writeFileSync(file, bytes);
    let value;
    try {
      value = JSON.parse(new TextDecoder().decode(bytes));
    } catch {
      const message = / is not JSON: (line \d+, column \d+: \S|the file is empty|.*UTF-16)/;
      return assert.throws(() => (isGrants ? readGrants : loadLimits)(file), { name: "LimitsConfigError", message });
    }
    if (!isGrants) {
      return assert.deepEqual(parsedOrRefused(loadLimits, file)?.limits, parsedOrRefused(parseLimits, value)?.limits);
    }
    const read = parsedOrRefused(readGrants, file)?.grants ?? [];
    const valid = Array.isArray(value?.grants)
      ? value.grants.filter((one) => limits.grantSchema.safeParse(one).success)
      : [];
    for (const grant of valid) assert.ok(read.some((one) => isDeepStrictEqual(one, grant)));
  },
};

/** zod leaves a `__proto__` entry unchecked and drops it. */
const hasProto = ({ pools, profiles }) =>
  [pools, ...Object.values(profiles ?? {}).map((profile) => profile?.pools)].some((map) =>
    Object.hasOwn(map ?? {}, "__proto__"),
  );

test("fuzz: every property holds", async (t) => {
  const file = fileHolding(t, "");
  let rounds = 0;
  await fuzz(600, (seed) => {
    // Neighbouring seeds would start out alike.
    const make = generators(seeded(Math.imul(seed, 0x9e3779b1)));
    for (const [name, property] of Object.entries(PROPERTIES)) {
      try {
        property(make, file);
      } catch (cause) {
        throw new Error(`with seed ${seed}, it is not so that ${name}: ${cause.message}`, { cause });
      }
    }
    rounds += 1;
  });
  t.diagnostic(`${rounds} rounds`);
});
