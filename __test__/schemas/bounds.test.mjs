import assert from "node:assert/strict";
import { test } from "node:test";
import { agentRun } from "@titan-design/agent-dispatch/run";
import { z } from "zod";
import { standIn } from "../harness/support.mjs";

const doubled = (leaf, pair) => Array.from({ length: 40 }).reduce(pair, leaf);
const answering = (t, answer) =>
  standIn(t, `(cli) => cli.result({ structured_output: ${JSON.stringify(answer)} })`).binPath;

test("a small object that stands for endless text is refused", async (t) => {
  const binPath = answering(t, {});
  const shared = (leaf) => doubled(leaf, (part) => ({ allOf: [part, part] }));
  for (const schema of [shared({}), shared({ title: "t".repeat(1 << 20) }), { enum: new Array(2 ** 32 - 1) }]) {
    await assert.rejects(agentRun("Go.", schema, { binPath }), {
      name: "AgentInvalidArgumentError",
      message: /invalid schema: .*(too large|string length)/,
    });
  }
});

test("a zod schema whose parts are shared 40 levels deep works", async (t) => {
  const schema = doubled(z.object({}), (part) => z.object({ left: part.optional(), right: part.optional() }));
  const { value } = await agentRun("Go.", schema, { binPath: answering(t, { left: { right: {} } }) });
  assert.deepEqual(value, { left: { right: {} } });
});

test("a pattern that backtracks without end fails the answer, and not the host", async (t) => {
  const schema = { properties: { word: { pattern: "^(?:(a+)+\\1?)+(?=b)" } } };
  await assert.rejects(agentRun("Go.", schema, { binPath: answering(t, { word: "a".repeat(60) }) }), {
    kind: "invalid_output",
    message: /too costly/,
  });
});

test("a schema or a refinement that throws a value whose message throws gives an ordinary error", async (t) => {
  const binPath = answering(t, { word: "a" });
  const fail = () => {
    throw Object.defineProperty({}, "message", { get: fail });
  };
  await assert.rejects(agentRun("Go.", { toJSON: fail }, { binPath }), { name: "AgentInvalidArgumentError" });
  await assert.rejects(agentRun("Go.", z.object({ word: z.string().refine(fail) }), { binPath }), {
    kind: "invalid_output",
  });
});
