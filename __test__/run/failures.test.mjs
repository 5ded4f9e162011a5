import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { test } from "node:test";
import * as run from "@titan-design/agent-dispatch/run";
import { z } from "zod";
import { ANSWER_SCHEMA, CANARY, call, claudeModel, setEnv, standIn, workFolder } from "../harness/support.mjs";
import { eventually, executable, isRunning, scratch } from "../support/index.mjs";

const { agentRun, prepareAgentRun } = run;

async function failure(promise) {
  const error = await promise.then(
    () => assert.fail("the run succeeded"),
    (error) => error,
  );
  assert.ok(error instanceof run.AgentRunError && error.constructor.name === error.name, error);
  assert.ok(!error.message.includes(CANARY), error.message);
  return error;
}

const pick = (error, expected) => Object.fromEntries(Object.keys(expected).map((key) => [key, error[key]]));
const http = (status) => ({ error: { status, message: CANARY } });
const failed = (kind, subtype = "success") => ({ name: "AgentFailedError", kind, subtype, exitStatus: 1 });

const ENDINGS = {
  "an answer in prose": [
    CANARY,
    { name: "AgentNoOutputError", kind: "no_output", subtype: "success", permissionDenials: [] },
  ],
  "a refusal": [{ text: CANARY, refusal: true }, failed("refusal")],
  "answers that keep breaking the schema": [
    { output: { answer: { [CANARY]: 1 } } },
    failed("invalid_output", "error_max_structured_output_retries"),
  ],
  "one bad answer, then prose": [
    [{ output: { answer: 1 } }, CANARY],
    { name: "AgentFailedError", kind: "invalid_output" },
  ],
  "the turn cap": [
    { toolCalls: [call("Glob", { pattern: CANARY })] },
    failed("max_turns", "error_max_turns"),
    { maxTurns: 2 },
  ],
  "the budget": [
    { output: { answer: CANARY }, usage: { inputTokens: 900_000, outputTokens: 100_000 } },
    failed("max_budget", "error_max_budget_usd"),
  ],
  "HTTP 400": [http(400), failed("api")],
  "a prompt past the context window": [
    { error: { status: 400, message: "prompt is too long: 300000 tokens > 200000 maximum" } },
    { ...failed("api"), message: "the conversation is too long for the model's context window" },
  ],
  "HTTP 401": [http(401), failed("auth")],
  "HTTP 401, with the CLI's usual retries": [
    http(401),
    { name: "AgentFailedError", kind: "auth" },
    { timeoutMs: 60_000 },
    { retries: undefined },
  ],
  "HTTP 403": [http(403), failed("auth")],
  "HTTP 404": [http(404), failed("api")],
  "HTTP 429": [http(429), failed("rate_limit")],
  "HTTP 529": [http(529), failed("api")],
  "a used-up plan": [
    { ...http(429), rateLimit: { fiveHour: { percent: 100 } } },
    failed("rate_limit"),
    {},
    { retries: 10 },
  ],
  "no login": [CANARY, failed("auth"), {}, { loggedIn: false }],
};
for (const [name, [turns, expected, options, modelOptions]] of Object.entries(ENDINGS)) {
  test(`real CLI: ${name}`, async (t) => {
    const { binPath } = await claudeModel(t, turns, { retries: 0, ...modelOptions });
    const error = await failure(agentRun(CANARY, ANSWER_SCHEMA, { workdir: workFolder(t), binPath, ...options }));
    assert.deepEqual(pick(error, expected), expected, error.message);
  });
}

test("real CLI: answers that keep breaking a rule the CLI does not know are invalid", async (t) => {
  const model = await claudeModel(t, { output: { answer: CANARY } });
  const schema = { type: "object", properties: { answer: { pattern: "^yes$" } } };
  const error = await failure(agentRun("Go.", schema, { workdir: workFolder(t), binPath: model.binPath }));
  assert.equal(error.kind, "invalid_output");
  assert.ok(model.requests.length <= 6, `${model.requests.length} requests`);
});

test("real CLI: an interrupt from outside is an abort", async (t) => {
  const model = await claudeModel(t, { hang: true });
  const failing = failure(agentRun(CANARY, ANSWER_SCHEMA, { workdir: workFolder(t), binPath: model.binPath }));
  await eventually(() => model.requests.length > 0);
  process.kill(model.launches()[0].pid, "SIGINT");
  const expected = { kind: "aborted", subtype: "error_during_execution" };
  assert.deepEqual(pick(await failing, expected), expected);
});

test("real CLI: a flag that it does not know is named", async (t) => {
  const model = await claudeModel(t, "unused");
  const binPath = executable(scratch(t), "claude", `#!/bin/sh\nexec "${model.binPath}" --from-the-future "$@"\n`);
  for (const start of [
    () => agentRun(CANARY, ANSWER_SCHEMA, { binPath }),
    () => prepareAgentRun(ANSWER_SCHEMA, { binPath }),
  ]) {
    const error = await failure(start());
    assert.deepEqual([error.kind, error.exitStatus], ["cli", 1]);
    assert.match(error.message, /too old.*--from-the-future/);
    assert.match(error.stderr, /unknown option/);
  }
});

for (const ending of ["timeout", "aborted"]) {
  test(`real CLI: after a run is ${ending}, requests stop and the CLI is gone`, async (t) => {
    const model = await claudeModel(t, { toolCalls: [call("Glob", { pattern: "*" })], delayMs: 20 });
    const controller = new AbortController();
    const options = { workdir: workFolder(t), binPath: model.binPath, maxTurns: 10_000, signal: controller.signal };
    const prepared = await prepareAgentRun(ANSWER_SCHEMA, {
      ...options,
      timeoutMs: ending === "timeout" ? 3000 : 60_000,
    });
    const failing = failure(prepared.run(CANARY));
    await eventually(() => model.requests.length > 0);
    if (ending === "aborted") controller.abort();
    const error = await failing;
    assert.deepEqual(
      [error.name, error.kind],
      [ending === "timeout" ? "AgentTimeoutError" : "AgentFailedError", ending],
    );
    assert.equal(isRunning(model.launches()[0].pid), false);
  });
}

test("the answer is checked here, whatever the CLI says", async (t) => {
  const { binPath } = standIn(t, (cli) => cli.result({ structured_output: { answer: { [cli.data]: 1 } } }), {
    data: CANARY,
  });
  const error = await failure(agentRun("Go.", ANSWER_SCHEMA, { binPath }));
  assert.equal(error.kind, "invalid_output");
  assert.match(error.message, /#\/properties\/answer\/type/);
});

test("an exit with no result keeps stderr out of the message", async (t) => {
  const binPath = executable(scratch(t), "claude", `#!/bin/sh\necho ${CANARY}\necho ${CANARY} >&2\nexit 3\n`);
  const expected = { kind: "cli", exitStatus: 3, stderr: `${CANARY}\n` };
  assert.deepEqual(pick(await failure(agentRun("Go.", ANSWER_SCHEMA, { binPath })), expected), expected);
});

test("the prompt is held back from a CLI that does not confirm a hook that fails closed", async (t) => {
  for (const handshake of [{}, { hooks_applied: true }, { hooks_applied: false, hook_on_failure_supported: true }]) {
    const cli = standIn(t, (cli) => cli.result({ structured_output: { answer: "a" } }), { handshake });
    assert.equal((await failure(agentRun("Go.", ANSWER_SCHEMA, { binPath: cli.binPath }))).kind, "cli");
    assert.equal(existsSync(join(cli.folder, "user")), false);
  }
});

test("a missing or unusable CLI says how to get one", async (t) => {
  const cli = standIn(t, () => {});
  const stub = executable(scratch(t), "claude", "echo 'the install script did not run' >&2\nexit 126\n");
  setEnv(t, { PATH: relative(process.cwd(), cli.folder) });
  for (const binPath of [undefined, join(cli.folder, "absent"), cli.folder, stub]) {
    const error = await failure(agentRun("Go.", ANSWER_SCHEMA, { binPath }));
    assert.equal(error.name, "AgentCliMissingError");
    assert.match(error.message, /npm install/);
  }
});

test("bad arguments are named, and nothing is started", async (t) => {
  const { binPath, folder } = standIn(t, () => {});
  const circular = {};
  circular.not = circular;
  const cases = [
    ...["", " \n", undefined, 7, "x".repeat(17 << 20)].map((prompt) => [/invalid prompt/, prompt, ANSWER_SCHEMA]),
    ...[
      "{",
      "[]",
      undefined,
      false,
      circular,
      z.date(),
      { type: "word" },
      { $ref: "#/nowhere" },
      { $ref: `file://${folder}/schema.json` },
      "[".repeat(100_000),
    ].map((schema) => [/invalid schema/, "Go.", schema]),
    ...Object.entries({
      workdir: [join(folder, "absent"), binPath, "", 1],
      timeoutMs: [0, -1, Number.NaN, "1"],
      maxTurns: [0, 1.5],
      maxBudgetUsd: [0, Number.POSITIVE_INFINITY],
      model: ["", "--help", "a b"],
      binPath: ["claude"],
      denyRead: ["*.db", [""]],
      limits: [{}],
      onEvent: [1],
      signal: [{}],
      toolIntents: [["shell"]],
      timeout: [5],
    }).flatMap(([key, values]) =>
      values.map((value) => [new RegExp(`invalid (options\\.)?${key}\\b`), "Go.", ANSWER_SCHEMA, { [key]: value }]),
    ),
  ];
  for (const [message, prompt, schema, options] of cases) {
    await assert.rejects(agentRun(prompt, schema, { binPath, ...options }), {
      name: "AgentInvalidArgumentError",
      message,
    });
  }
  await assert.rejects(agentRun("Go.", ANSWER_SCHEMA, { binPath, signal: AbortSignal.abort() }), { kind: "aborted" });
  assert.equal(existsSync(join(folder, "launch")), false);
});

test("schemas that loop or nest deeply end in an error or an answer, never a crash", async (t) => {
  const { binPath } = standIn(t, (cli) => cli.result({ structured_output: { value: 1 } }));
  const link = (_, index) => [`d${index}`, { allOf: [{ anyOf: [{ $ref: `#/$defs/d${index + 1}` }] }] }];
  const chain = (length) => ({
    $ref: "#/$defs/d0",
    $defs: { ...Object.fromEntries(Array.from({ length }, link)), [`d${length}`]: {} },
  });
  const schemas = [
    { $ref: "#" },
    { allOf: [{ $ref: "#" }] },
    { $ref: "#/$defs/a", $defs: { a: { anyOf: [{ $ref: "#/$defs/b" }] }, b: { not: { $ref: "#/$defs/a" } } } },
    chain(1990),
    chain(20_000),
    `${'{"not":'.repeat(120)}{}${"}".repeat(120)}`,
  ];
  for (const schema of schemas) {
    const outcome = await agentRun("Go.", schema, { binPath }).catch((error) => error);
    assert.ok(outcome.value === 1 || outcome instanceof run.AgentRunError);
  }
});
