import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { agentRun, prepareAgentRun } from "@titan-design/agent-dispatch/run";
import { z } from "zod";
import { ANSWER_SCHEMA, claudeModel, standIn, workFolder } from "../harness/support.mjs";
import { eventually, isRunning } from "../support/index.mjs";

async function answerTo(t, schema, ...outputs) {
  const model = await claudeModel(
    t,
    outputs.map((output) => ({ output })),
  );
  const result = await agentRun("Answer.", schema, { workdir: workFolder(t), binPath: model.binPath });
  return { ...result, model };
}

test("JSON text as the schema gives a value, and what it cost", async (t) => {
  const { model, raw, sessionId, costUsd, models, ...rest } = await answerTo(t, JSON.stringify(ANSWER_SCHEMA), {
    answer: "é😀",
  });
  assert.deepEqual(rest, { value: { answer: "é😀" }, numTurns: 2, permissionDenials: [] });
  assert.ok(costUsd > 0);
  assert.equal(raw.session_id, sessionId);
  assert.deepEqual(models, [model.requests[0].model]);
  assert.match(models[0], /sonnet/);
  assert.deepEqual(model.requests[0].tools.toSorted(), ["Glob", "Grep", "Read", "StructuredOutput"]);
  const [{ args, pid }] = model.launches();
  for (const flag of ["--max-turns=20", "--max-budget-usd=1"]) assert.ok(args.includes(flag), flag);
  await eventually(() => !isRunning(pid));
  assert.deepEqual(
    readdirSync(join(model.home), { recursive: true }).filter((file) => file.endsWith(".jsonl")),
    [],
  );
});

test("a zod schema's defaults and transforms are applied", async (t) => {
  const schema = z.object({
    name: z.string().transform((name) => name.toUpperCase()),
    mail: z.email(),
    pair: z.tuple([z.string(), z.number()]),
    tags: z.array(z.string()).default([]),
    kind: z.discriminatedUnion("is", [z.object({ is: z.literal("a") }), z.object({ is: z.literal("b") })]),
  });
  const given = { name: "x", mail: "a@example.com", pair: ["a", 1], kind: { is: "b" } };
  assert.deepEqual((await answerTo(t, schema, given)).value, { ...given, name: "X", tags: [] });
});

test("an answer that fails a zod refinement is invalid, and is not quoted", async (t) => {
  const schema = z.object({ word: z.string().refine(() => false, { error: ({ input }) => `bad ${input}` }) });
  await assert.rejects(answerTo(t, schema, { word: "private" }), (error) => {
    assert.deepEqual([error.name, error.kind], ["AgentFailedError", "invalid_output"]);
    return !error.message.includes("private");
  });
});

test("a 200 KB prompt and schema arrive whole, and not in argv", async (t) => {
  const [prompt, description] = ["p", "d"].map((letter) => letter.repeat(200_000));
  const model = await claudeModel(t, { output: { answer: "a" } });
  await agentRun(prompt, { ...ANSWER_SCHEMA, description }, { workdir: workFolder(t), binPath: model.binPath });
  assert.ok(model.requests[0].userTexts.includes(prompt));
  assert.equal(model.requests[0].outputSchema.description, description);
  assert.doesNotMatch(model.launches()[0].args.join(" "), /ppp|ddd|answer/);
});

test("a prepared run calls no model until it is used, and is used once", async (t) => {
  const model = await claudeModel(t, { output: { answer: "a" } });
  const prepared = await prepareAgentRun(ANSWER_SCHEMA, { workdir: workFolder(t), binPath: model.binPath });
  assert.ok(isRunning(model.launches()[0].pid));
  await assert.rejects(prepared.run(" "), { name: "AgentInvalidArgumentError" });
  await assert.rejects(prepared.run("Answer.", { timeoutMs: 1 }), /invalid options.timeoutMs/);
  assert.equal(model.requests.length, 0);
  assert.deepEqual((await prepared.run("Answer.")).value, { answer: "a" });
  await assert.rejects(prepared.run("Again."), /already used/);
  await prepared.close();
  assert.equal(model.launches().length, 1);
});

test("a prepared run's deadline starts with its prompt", async (t) => {
  const cli = standIn(t, (cli) => cli.linger());
  const prepared = await prepareAgentRun(ANSWER_SCHEMA, { binPath: cli.binPath, timeoutMs: 300 });
  await new Promise((resolve) => setTimeout(resolve, 600));
  assert.ok(isRunning(cli.read("pid")));
  await assert.rejects(prepared.run("Answer."), { name: "AgentTimeoutError", timeoutMs: 300 });
});

test("closing a prepared run ends its CLI", async (t) => {
  const model = await claudeModel(t, "unused");
  const prepared = await prepareAgentRun(ANSWER_SCHEMA, { workdir: workFolder(t), binPath: model.binPath });
  await Promise.all([prepared.close(), prepared.close()]);
  assert.equal(isRunning(model.launches()[0].pid), false);
  await assert.rejects(prepared.run("Answer."), /already used or closed/);
});

test("a prepared run whose CLI has died says so when it is used", async (t) => {
  const cli = standIn(t, () => {});
  const prepared = await prepareAgentRun(ANSWER_SCHEMA, { binPath: cli.binPath });
  process.kill(cli.read("pid"), "SIGKILL");
  await eventually(() => !isRunning(cli.read("pid")));
  await assert.rejects(prepared.run("Answer."), { kind: "cli", message: /killed by SIGKILL/ });
});
