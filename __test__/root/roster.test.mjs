import assert from "node:assert/strict";
import { test } from "node:test";
import { DispatchError, listAgents, parseAgentRows } from "@titan-design/agent-dispatch";
import { fuzz, seeded } from "../support/index.mjs";
import { double, LONG } from "./support.mjs";

const REQUIRED = ["name", "agentId", "state", "presence", "status", "profile", "surface", "cwd", "sessionId"];
const NULLABLE = ["model", "transcriptPath", "spawnedBy", "account", "teleportFrom", "predecessor", "exitedAt"];
const FLAGS = ["transcriptExists", "retired"];

/** What the parser must give, in the plainest terms. */
function expectedRows(elements) {
  const isRow = (row) =>
    REQUIRED.every((key) => typeof row?.[key] === "string") && Number.isSafeInteger(row.generation);
  const isKept = ([key, value]) =>
    [...REQUIRED, "generation"].includes(key) ||
    (NULLABLE.includes(key) && (value === null || typeof value === "string")) ||
    (FLAGS.includes(key) && typeof value === "boolean");
  return elements.filter(isRow).map((row) => Object.fromEntries(Object.entries(row).filter(isKept)));
}

const TEXTS = [
  '""',
  '"a"',
  '"é😀"',
  '"\\ud800"',
  '"\ud800"',
  '"\\ud83d\\ude00"',
  '"\\n\\"\\\\\\/"',
  '"\\u0000"',
  '"\u2028"',
];
const NUMBERS = ["1", "-0", "1.0", "1e3", "-7", "1.5", "1e400", "9007199254740991", "9007199254740992", "1e-400"];
const OTHERS = ["null", "true", "false", "[]", "{}", '{"name":[1,{"a":null}]}', `${"[".repeat(300)}${"]".repeat(300)}`];

function randomRoster(random) {
  const any = () => random.pick(random.pick([TEXTS, NUMBERS, OTHERS]));
  const space = () => random.pick(["", "", " ", "\r\n\t"]);
  const row = () => {
    const fields = [...REQUIRED.map((key) => [key, random.pick(TEXTS)]), ["generation", random.pick(NUMBERS)]];
    const extraKeys = [...NULLABLE, ...FLAGS, "name", "n\\u0061me", "__proto__", "\\udc00", "unknown"];
    fields.push(...random.list(6, () => [random.pick(extraKeys), any()]));
    if (random.below(10) === 0) fields.splice(random.below(fields.length), 1);
    return `{${fields.map(([key, value]) => `${space()}"${key}"${space()}:${value}${space()}`)}}`;
  };
  const text = `${space()}[${random.list(random.pick([3, 80]), () => (random.below(10) ? row() : any()))}]${space()}`;
  if (random.below(3)) return text;
  const at = random.below(text.length);
  return (
    text.slice(0, at) + random.pick(["", ",", '"', "\\", "\0", "\n", "]", "0", "-", "\ud800"]) + text.slice(at + 1)
  );
}

test("fuzz: the roster parser agrees with JSON.parse on any text", async () => {
  await fuzz(1500, (seed) => {
    const text = randomRoster(seeded(seed));
    let elements;
    try {
      elements = JSON.parse(text);
    } catch {
      return assert.throws(() => parseAgentRows(text), /printed invalid JSON$/, `seed ${seed}`);
    }
    assert.deepEqual(parseAgentRows(text), expectedRows(elements), `seed ${seed}`);
  });
});

test("deep nesting and wrong types are errors or skipped, never a crash", () => {
  assert.deepEqual(parseAgentRows(`${"[".repeat(1e6)}${"]".repeat(1e6)}`), []);
  for (const bad of ["[".repeat(1e6), "\uFEFF[]", undefined, 5])
    assert.throws(() => parseAgentRows(bad), DispatchError);
});

test("a roster of 6,000 rows arrives whole and in order", async (t) => {
  const fake = double(t, { agents: Array.from({ length: 6000 }, (_, index) => ({ name: `agent-${index}` })) });
  assert.deepEqual(await listAgents(fake.binPath, LONG), expectedRows(fake.agents()));
});
