import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { realCodex } from "./support.mjs";

/** The rules by which the API refuses a schema. */
function assertStrict(schema) {
  assert.ok(schema.type || schema.anyOf || schema.$ref, JSON.stringify(schema));
  if (schema.$ref) assert.deepEqual(Object.keys(schema), ["$ref"]);
  for (const keyword of ["allOf", "oneOf", "default", "uniqueItems", "$schema"])
    assert.equal(schema[keyword], undefined);
  if ([schema.type].flat().includes("object")) {
    assert.equal(schema.additionalProperties, false);
    assert.deepEqual(schema.required, Object.keys(schema.properties));
  }
  const inner = [schema.properties, schema.$defs, schema.anyOf, schema.items && [schema.items]];
  for (const each of inner.flatMap((group) => Object.values(group ?? {}))) assertStrict(each);
}

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree).optional().describe("Those below");
  },
});
const shapes = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("a"), note: z.string().optional() }),
  z.object({ kind: z.literal("b"), note: z.string().nullable() }),
]);

const STRICT = {
  "optional and nullable keys": [
    z.object({
      a: z.string().optional(),
      b: z.string().nullable(),
      c: z.enum(["x"]).optional(),
      d: z.number().optional(),
    }),
    { a: null, b: null, c: null, d: 0 },
    { b: null, d: 0 },
  ],
  "JSON text with open objects": [
    '{"properties":{"a":{"properties":{"b":{"enum":[1,"x"],"default":1}}}}}',
    { a: { b: null } },
    { a: {} },
  ],
  "an array root": [{ type: "array", items: { type: "integer" }, uniqueItems: true }, [1, 2], [1, 2]],
  "a recursive schema": [
    tree,
    { name: "a", children: [{ name: "b", children: null }] },
    { name: "a", children: [{ name: "b" }] },
  ],
  "a tagged union": [
    z.array(shapes),
    [
      { kind: "a", note: null },
      { kind: "b", note: null },
    ],
    [{ kind: "a" }, { kind: "b", note: null }],
  ],
};

for (const [name, [outputSchema, output, expected]] of Object.entries(STRICT)) {
  test(`a schema is made strict, and the answer restored: ${name}`, async (t) => {
    const { model, run } = await realCodex(t, { output });
    const result = await run({ outputSchema });
    assert.deepEqual(result.output, expected, result.error);
    assert.equal(model.requests[0].outputSchema.type, "object");
    assertStrict(model.requests[0].outputSchema);
  });
}

const IN_WORDS = {
  "a record": [z.record(z.string(), z.number()), { a: 1 }],
  "a tuple": [z.object({ pair: z.tuple([z.string(), z.number()]) }), { pair: ["a", 1] }],
  "any value": [z.object({ anything: z.unknown() }), { anything: [null] }],
};

for (const [name, [outputSchema, output]] of Object.entries(IN_WORDS)) {
  test(`a schema with no strict form is asked for in words: ${name}`, async (t) => {
    const { model, run } = await realCodex(t, `\`\`\`json\n${JSON.stringify(output)}\n\`\`\``);
    assert.deepEqual((await run({ outputSchema })).output, output);
    assert.equal(model.requests[0].outputSchema, undefined);
    assert.match(model.requests[0].system, /JSON Schema:\n\{.*"object"/);
  });
}

test("the answer is checked here, since Codex does not", async (t) => {
  const turns = ["CANARY is not JSON", { output: { count: "CANARY" } }, { output: { count: null } }, {}];
  const { run } = await realCodex(t, turns);
  for (const failure of ["invalid_output", "invalid_output", "invalid_output", "no_output"]) {
    const result = await run({ outputSchema: z.object({ count: z.number() }) });
    assert.deepEqual([result.failure, result.output], [failure, undefined]);
    assert.doesNotMatch(result.error, /CANARY/);
  }
});
