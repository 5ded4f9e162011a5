// Limits blocks of a usual size and far larger, beside validating them with zod, and beside a tenth of themselves.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { admit, checkLimits, limitsSchema, parseLimits, resolveLimits } from "@titan-design/agent-dispatch/limits";
import { loadLimits } from "@titan-design/agent-dispatch/limits/node";
import { block, freeze, now, pool, reading } from "../../__test__/limits/support.mjs";
import { elapsed, interleave, withFolder } from "../support.mjs";

const ROUNDS = 15;
const spawn = { pool: "pool-1", profile: "reviewer", seat: "lead", now };
const dispatch = { ...spawn, reading: reading() };

/** A block with so many pools, and an override for each. */
function sample(folder, size) {
  const names = Array.from({ length: size }, (_, index) => `pool-${index}`);
  const raw = block({
    defaults: { sonnet_band_points: 10 },
    pools: Object.fromEntries(names.map((name) => [name, pool({ config_dir: `/srv/claude/${name}` })])),
    profiles: { reviewer: { pools: { "pool-1": { ceiling_five_hour: 70 } } } },
    seats: { lead: { pool: "pool-1", implementers: 3 } },
    overrides: names.map((name) => freeze({ pools: [name], decision: `freeze-${name}` })),
  });
  const file = join(folder, `${size}.json`);
  writeFileSync(file, JSON.stringify(raw, null, 2));
  return { size, raw, file, parsed: parseLimits(raw) };
}

const OURS = {
  parseLimits: ({ raw }) => parseLimits(raw),
  loadLimits: ({ file }) => loadLimits(file),
  resolveLimits: ({ parsed }) => resolveLimits(parsed, spawn),
  checkLimits: ({ parsed }) => checkLimits(parsed, { now }),
  "checkLimits, strict": ({ parsed }) => checkLimits(parsed, { now, strict: true }),
  admit: ({ parsed }) => admit(parsed, dispatch),
};

const WITH_ZOD = {
  parseLimits: ({ raw }) => limitsSchema.parse(raw),
  loadLimits: ({ file }) => limitsSchema.parse(JSON.parse(readFileSync(file, "utf8"))),
};

const timed = (call, given) => elapsed(() => call(given), Math.ceil(10_000 / given.size));

async function row(work, peer, measures, theirsPerOurs = 1) {
  const { ours, theirs } = await interleave(ROUNDS, measures);
  return { work, peer, unit: "µs", ours: ours * 1000, theirs: theirs * 1000 * theirsPerOurs };
}

export default function limitsSuite() {
  return withFolder(async (folder) => {
    const [usual, tenfold, large, huge] = [4, 40, 1000, 10_000].map((size) => sample(folder, size));
    const pools = ({ size }) => `${size.toLocaleString("en")} pools`;
    const rows = [];
    for (const [name, peer] of Object.entries(WITH_ZOD)) {
      for (const given of [usual, large]) {
        const measures = { ours: timed(OURS[name], given), theirs: timed(peer, given) };
        rows.push(await row(`${name}, ${pools(given)}`, "the same with zod", measures));
      }
    }
    for (const [name, call] of Object.entries(OURS)) {
      for (const [given, tenth] of [
        [tenfold, usual],
        [huge, large],
      ]) {
        const measures = { ours: timed(call, given), theirs: timed(call, tenth) };
        rows.push(await row(`${name}, ${pools(given)}`, `ten calls on ${pools(tenth)}`, measures, 10));
      }
    }
    return rows;
  });
}
