// Random blocks, spawns and damage, all drawn from one seeded generator.
import { after, HOUR } from "./support.mjs";

const POOLS = ["main", "spare", "7", "pools", "__proto__", "kö", "\ud800"];
const PROFILES = ["reviewer", "planner", "constructor"];
const SEATS = ["lead", "night", "😀"];
const QUESTIONS = ["q1", "q2", "q3"];
const NUMBERS = [0, -0, 0.5, 7, 50, 80, 100, 100.5, 150, -3, 1e21, 1e-7];
const OFFSETS = [-HOUR, -1, 0, 1, HOUR, 5 * HOUR, 5 * HOUR + 1, 48 * HOUR];
const MODES = ["off", "shadow", "on"];
const TUNABLES = [
  "ceiling_five_hour",
  "reserve_seven_day",
  "per_day_points",
  "sonnet_band_points",
  "dispatch_seven_day_points",
  "dispatch_five_hour_points",
  "pick_margin_five_hour",
];
const KEYS = [...TUNABLES, "pools", "lift", "until", "version", "mode", "Until", "notes", "", "0", "\udc00"];

const ODD_NUMBERS = ["1.0", "1e0", "10E-1", "0.1e+1", "1.00000000000000000001", "1.0000000000000001110223024625156541"];
const STRAY_JSON = [
  ...["1e999", "-0", "1e-999", "9007199254740993", "null", "false", "{}", '""', '"\\\\"', '"a\\"\\/\\n"'],
  `${'[{"a":'.repeat(90)}"]\\"}"${"}]".repeat(90)}`,
];

const JUNK = [
  ...[
    undefined,
    null,
    true,
    0,
    -0,
    -1,
    1,
    1.5,
    169,
    2 ** 53,
    2 ** 53 - 1,
    5e-324,
    Number.NaN,
    Number.POSITIVE_INFINITY,
  ],
  ...["", "80", "owner", "on", "main", "\ud800", "\0", "x".repeat(3000), 1n, Symbol("s"), () => 1],
  ...["2030-02-30T10:00:00Z", "2028-02-29T23:59:59.9999-23:59", "0000-01-01T00:00:00Z", "2030-01-01T10:00:00+24:00"],
].map((value) => () => value);
JUNK.push(
  () => [],
  () => [[""], null],
  () => Array(2),
  () => ({}),
  () => Object.create(null),
  () => Object.create({ ceiling_five_hour: 1 }),
  () => new Date(0),
);

export function generators({ below, pick, list }) {
  const sometimes = (fields) =>
    Object.fromEntries(Object.entries(fields).flatMap(([key, make]) => (below(3) === 0 ? [[key, make()]] : [])));
  const mapOf = (names, make) => Object.fromEntries(list(names.length, () => [pick(names), make()]));
  const one = (items) => () => pick(items);
  const some = (names) => () => list(3, one(names));
  const [number, flag, count] = [one(NUMBERS), one([true, false]), () => 1 + below(9)];
  const tunables = () => sometimes(Object.fromEntries(TUNABLES.map((key) => [key, number])));
  const moment = () => after(pick(OFFSETS));

  const pool = () => ({
    ...tunables(),
    config_dir: pick(["/a", "/b"]),
    ceiling_five_hour: number(),
    reserve_seven_day: number(),
    ...sometimes({ human_uses: flag }),
    ...(flag() && { lift: { ceiling_five_hour: number(), ask: "owner" } }),
  });
  const profile = () => ({
    ...tunables(),
    ...sometimes({ pools: () => mapOf(POOLS, tunables), band_fallback: one(PROFILES), context_tokens: count }),
  });
  const seat = () => ({
    ...sometimes({ pool: one(POOLS), overflow_pool: one(POOLS), pools: some(POOLS), brief_gate: one(MODES) }),
    ...sometimes({ per_run_points: number, per_day_points: number, implementers: count, hand_reserve: count }),
  });
  const override = () => ({
    ...tunables(),
    ...sometimes({ per_day_points: () => null, pools: some(POOLS), profiles: some(PROFILES), seats: some(SEATS) }),
    until: moment().toISOString(),
    decision: pick(["d1", "d2", "\udfff"]),
  });
  const presence = { human_uses: flag, present_ceiling_five_hour: number, present_within_minutes: number };

  const block = () => ({
    version: 1,
    pools: mapOf(POOLS, pool),
    profiles: mapOf(PROFILES, profile),
    seats: mapOf(SEATS, seat),
    overrides: list(5, override),
    ...sometimes({
      defaults: () => ({ ...tunables(), ...sometimes(presence) }),
      funds: () => mapOf(SEATS, some(POOLS)),
      capacity: () => sometimes({ max_agents: count, reserve_slots: count, max_worktrees_per_repo: count }),
      shepherd: () =>
        sometimes({ spawn_gate: () => ({ load5: count() }), review: () => ({ max_concurrent: count() }) }),
      pace: () => ({ mode: pick(MODES), ...sometimes({ buffer_points: count, finish_hours_before_reset: count }) }),
    }),
  });

  const grant = (pool = pick(POOLS)) => ({
    pool,
    ceiling_five_hour: number(),
    until: moment().toISOString(),
    question: pick(QUESTIONS),
  });

  function spawn({ pools }) {
    const pool = pick([...Object.keys(pools), pick(POOLS)]);
    return {
      pool,
      profile: pick([...PROFILES, undefined]),
      seat: pick([...SEATS, undefined]),
      now: after(pick([-1, 0, 0, 1])),
      grants: list(3, () => grant(pick([pool, pool, pool, undefined]))),
      answeredQuestions: new Set(some(QUESTIONS)()),
      ...sometimes({ fiveHourResetsAt: moment }),
    };
  }

  /** Replaces, adds or removes up to three values anywhere in `root`, which it changes. It may make a cycle. */
  function damage(root) {
    const holders = [root];
    for (const holder of holders) {
      holders.push(...Object.values(holder).filter((value) => typeof value === "object" && value !== null));
    }
    for (let left = 1 + below(3); left > 0; left -= 1) {
      const holder = pick(holders);
      const key = pick([...Object.keys(holder), Array.isArray(holder) ? 0 : pick(KEYS)]);
      const value = below(20) === 0 ? pick(holders) : pick(JUNK)();
      if (below(5) === 0) delete holder[key];
      else Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });
    }
    return root;
  }

  /** A copy of `text` as bytes, with up to three stretches replaced. */
  function garble(text) {
    const scraps = ["", ",", '"', "{", "]", "\\", "\\ud800", "1e999", "-", "\r\n", "\0", "é", "\ufeff", "//", [0xff]];
    let bytes = Buffer.from(text);
    for (let left = below(4); left > 0; left -= 1) {
      const at = below(bytes.length + 1);
      bytes = Buffer.concat([
        bytes.subarray(0, at),
        Buffer.from(pick(scraps)),
        bytes.subarray(at + pick([0, 1, 9, 1e6])),
      ]);
    }
    return bytes;
  }

  /** JSON for about `value`, with repeated keys, escapes, odd numbers, odd spacing and stray nesting. */
  function oddJson(value) {
    const space = () => pick(["", "", " ", "\t", "\r\n"]);
    const joined = (parts) => space() + parts.join(`${space()},${space()}`) + space();
    const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
    if (below(60) === 0) return pick(STRAY_JSON);
    if (Array.isArray(value)) return `[${joined(value.map(oddJson))}]`;
    if (typeof value === "number") return below(4) === 0 ? pick(ODD_NUMBERS) : JSON.stringify(value);
    if (typeof value === "string" && below(4) === 0) return `"${value.split("").map(escaped).join("")}"`;
    if (typeof value !== "object" || value === null) return JSON.stringify(value);
    const entries = Object.entries(value);
    if (entries.length > 0 && below(3) === 0) entries.push(...list(below(9) ? 2 : 14, one(entries)));
    const keyOf = (key) => (below(6) === 0 ? `"${key.split("").map(escaped).join("")}"` : JSON.stringify(key));
    return `{${joined(entries.map(([key, inner]) => `${keyOf(key)}${space()}:${space()}${oddJson(inner)}`))}}`;
  }

  /** An ISO time with a few characters changed, mostly its digits. */
  function nearlyATime() {
    const characters = [
      ...pick(["2028-02-29T23:59:59Z", "1900-02-28T00:00:00.123456+20:30", "0000-10-31T10:10:10-00:00"]),
    ];
    for (let left = below(4); left > 0; left -= 1) {
      characters[below(characters.length)] = pick([..."01234567890123456789:-+.TtZz ٣", ""]);
    }
    return characters.join("");
  }

  return { block, grant, spawn, damage, garble, oddJson, nearlyATime };
}
