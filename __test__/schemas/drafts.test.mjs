import assert from "node:assert/strict";
import { test } from "node:test";
import { agentRun } from "@titan-design/agent-dispatch/run";
import { ANSWER_SCHEMA, claudeModel, workFolder } from "../harness/support.mjs";

async function answerTo(t, schema, ...outputs) {
  const model = await claudeModel(
    t,
    outputs.map((output) => ({ output })),
  );
  const result = await agentRun("Answer.", schema, { workdir: workFolder(t), binPath: model.binPath });
  return { ...result, model };
}

const TREE = { type: "array", items: { anyOf: [{ type: "number" }, { $ref: "#" }] } };
const SCHEMAS = {
  "an array root": [{ type: "array", items: { type: "string" } }, ["a", "b"]],
  "a string root": [{ enum: ["yes", "no"] }, "no"],
  "a null root": [{ type: "null" }, null],
  "a root that refers to itself": [TREE, [1, [2, [3]]]],
  "a draft 07 tuple that names no draft": [
    { type: "array", items: [{ type: "string" }], additionalItems: false },
    ["a"],
  ],
  "120 levels of nesting": [{ type: "array" }, JSON.parse("[".repeat(120) + "]".repeat(120))],
  "an enum that repeats a choice": [{ enum: ["a", "a"] }, "a"],
  "a draft 04 bound": [{ $schema: "http://json-schema.org/draft-04/schema#", minimum: 0, exclusiveMinimum: true }, 1],
  "JSON text with a BOM": [`\ufeff${JSON.stringify(ANSWER_SCHEMA)}\r\n`, { answer: "a" }],
  "properties named like keywords, and keywords that the CLI refuses": [
    {
      $schema: "http://json-schema.org/draft-07/schema#",
      $id: "https://example.com/answer",
      type: "object",
      "x-note": 1,
      properties: { pattern: { type: "string", pattern: "^a\\-b$" }, $ref: { $ref: "#/definitions/count" } },
      definitions: { count: { type: "integer", format: "int32", exclusiveMinimum: 0 } },
      anyOf: [{ required: ["pattern"] }, { required: ["$ref"] }],
    },
    { pattern: "a-b", $ref: 2 },
  ],
};
for (const [name, [schema, value]] of Object.entries(SCHEMAS)) {
  test(`schema: ${name}`, async (t) => assert.deepEqual((await answerTo(t, schema, value)).value, value));
}

test("draft 2020-12 is enforced in full, and the model may mend its answer", async (t) => {
  const schema = {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    properties: { pair: { type: "array", prefixItems: [{ $ref: "#word" }, { type: "number" }], items: false } },
    $defs: { word: { $anchor: "word", type: "string" } },
    unevaluatedProperties: false,
  };
  const { value, model, permissionDenials } = await answerTo(t, schema, { pair: [1, "a"] }, { pair: ["a", 1] });
  assert.deepEqual([value, permissionDenials], [{ pair: ["a", 1] }, []]);
  assert.match(model.requests[1].toolResults[0].text, /#\/pair\/0/);
  const shown = model.requests[0].outputSchema;
  assert.match(shown.properties.pair.description, /"prefixItems":\[\{"\$ref":"#\/\$defs\/d0"/);
  assert.deepEqual(shown.$defs, { d0: { type: "string" } });
});

test("the model is shown the target of a percent-encoded reference", async (t) => {
  const schema = { $ref: "#/definitions/List%3CT%3E", definitions: { "List<T>": { type: "array" } } };
  const { model } = await answerTo(t, schema, []);
  assert.deepEqual(model.requests[0].outputSchema.$defs, { d0: { type: "array" } });
});
