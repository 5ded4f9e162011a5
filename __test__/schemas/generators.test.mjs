// Schemas as their generators write them, through the real Claude Code. The rules have their own tests in Rust.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { agentRun } from "@titan-design/agent-dispatch/run";
import { z } from "zod";
import { claudeModel, workFolder } from "../harness/support.mjs";

const { Type } = createRequire(new URL("../../rig/package.json", import.meta.url))("@sinclair/typebox");

/** The model answers `wrong` and then `right`. Gives what it was shown, and what it was told of the first. */
async function mend(t, schema, wrong, right) {
  const model = await claudeModel(t, [{ output: wrong }, { output: right }]);
  const { value } = await agentRun("Answer.", schema, {
    workdir: workFolder(t),
    binPath: model.binPath,
    timeoutMs: 60_000,
  });
  assert.deepEqual(value, right);
  const shown = model.requests[0].outputSchema;
  for (const key of Object.keys(shown.properties)) assert.match(key, /^[\w.-]{1,64}$/);
  return { shown, told: model.requests[1].toolResults[0].text };
}

test("zod: a wrong leaf deep in a recursive union is named, and the mended answer is taken", async (t) => {
  const kinds = [..."abcdefgh"].map((kind) =>
    z.object({ kind: z.literal(kind), size: z.number(), children: z.array(z.lazy(() => tree)) }),
  );
  const tree = z.discriminatedUnion("kind", kinds);
  const nested = (size, depth) =>
    depth === 0 ? { kind: "h", size, children: [] } : { kind: "h", size: 1, children: [nested(size, depth - 1)] };
  const { told } = await mend(t, tree, nested("big", 12), nested(2, 12));
  assert.match(told, /at #(\/children\/0){12}\/size: value is not of type "number"$/m);
});

test("zod: lenient patterns, every string format, and keys that the API refuses", async (t) => {
  const formats = {
    email: "a@example.com",
    uuid: "7c9e6679-7425-40de-944b-e07fc1f90ae7",
    emoji: "😀",
    ipv6: "::1",
    cidrv4: "10.0.0.0/8",
    base64: "YQ==",
    e164: "+14155550100",
    hostname: "example.com",
    ulid: "01ARZ3NDEKTSV4RRFFQ69G5FAV",
  };
  const schema = z.object({
    "Invoice Number": z.string().regex(/^[\w-.]+$/),
    ...Object.fromEntries(Object.keys(formats).map((format) => [format, z[format]()])),
    at: z.iso.datetime(),
    lasts: z.iso.duration(),
  });
  const right = { "Invoice Number": "A-1.b", ...formats, at: "2031-01-02T03:04:05Z", lasts: "P1DT2H" };
  const { told } = await mend(t, schema, { ...right, "Invoice Number": "A 1" }, right);
  assert.match(told, /schema: at #\/Invoice Number: value does not match \/\^\[\\w-.\]\+\$\/$/m);
});

test("TypeBox: references by $id, recursion, records, tuples and intersections", async (t) => {
  const schema = Type.Module({
    Step: Type.Object({ title: Type.String(), pair: Type.Tuple([Type.String(), Type.Number()]) }),
    Plan: Type.Object({
      steps: Type.Record(Type.String(), Type.Ref("Step")),
      next: Type.Optional(Type.Ref("Plan")),
      owner: Type.Intersect([Type.Object({ name: Type.String() }), Type.Object({ age: Type.Integer() })]),
    }),
  }).Import("Plan");
  const plan = (title) => ({ steps: { a: { title, pair: ["a", 1] } }, owner: { name: "a", age: 1 } });
  const { shown, told } = await mend(t, schema, { ...plan("a"), next: plan(1) }, plan("a"));
  assert.deepEqual(Object.keys(shown.properties), ["steps", "next", "owner"]);
  assert.deepEqual(shown.$defs.d0.properties.title, { type: "string" });
  assert.match(told, /at #\/next\/steps\/a\/title/);
});

test("pydantic: a recursive root, a tagged union and Python's patterns", async (t) => {
  const pet = (kind) => ({ type: "object", properties: { kind: { const: kind, type: "string" } }, required: ["kind"] });
  const schema = {
    $defs: {
      Cat: pet("cat"),
      Dog: pet("dog"),
      Owner: {
        type: "object",
        title: "Owner",
        properties: {
          code: { type: "string", pattern: "\\A(?P<area>\\d{3})\\Z" },
          pet: {
            discriminator: { propertyName: "kind", mapping: { cat: "#/$defs/Cat", dog: "#/$defs/Dog" } },
            oneOf: [{ $ref: "#/$defs/Cat" }, { $ref: "#/$defs/Dog" }],
          },
          friend: { anyOf: [{ $ref: "#/$defs/Owner" }, { type: "null" }], default: null },
        },
      },
    },
    $ref: "#/$defs/Owner",
  };
  const right = { code: "123", pet: { kind: "dog" }, friend: null };
  const { shown, told } = await mend(t, schema, { friend: { pet: { kind: "fox" } } }, right);
  assert.doesNotMatch(JSON.stringify(shown), /#\/\$defs\/Cat/);
  assert.match(told, /at #\/friend\/pet\/kind: expected "cat" or "dog"/);
});

test("OpenAPI 3.0: components, nullable and flags on bounds", async (t) => {
  const schema = {
    type: "object",
    properties: { prices: { type: "array", items: { $ref: "#/components/schemas/Price" }, xml: { wrapped: true } } },
    components: {
      schemas: {
        Price: { type: "number", format: "double", minimum: 0, exclusiveMinimum: true, nullable: true, example: 5 },
        Unused: { type: "file" },
      },
    },
  };
  assert.match((await mend(t, schema, { prices: [0] }, { prices: [1, null] })).told, /at #\/prices\/0/);
});
