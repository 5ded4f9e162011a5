import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { AgentInvalidArgumentError, createHarness, SUBAGENT_ROLES } from "@titan-design/agent-dispatch/harness";
import { oldestCodexBin } from "../support/clis.mjs";
import { eventually, scratch } from "../support/index.mjs";
import { MCP_SERVER, oneByOne, PNG, realCodex, sandboxed, showFile, TOOL_FORMS } from "./support.mjs";

const inAnHour = (hours) => new Date((Math.floor(Date.now() / 1000) + hours * 3600) * 1000);

/** A command that is known by how long it sleeps, since a sandbox has its own process ids. */
function sleeper() {
  const command = `sleep ${randomInt(1e8, 1e9)}`;
  const all = () => execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).split("\n");
  return { command, isRunning: () => all().some((args) => args.trim() === command) };
}

test("a text run gives its thinking, answer, usage and reading", async (t) => {
  const resetsAt = inAnHour(1);
  const { model, run, events, ofType } = await realCodex(t, {
    thinking: "Hm.",
    text: ["all ", "good"],
    usage: { cacheReadTokens: 30, cacheWriteTokens: 5 },
    rateLimit: { fiveHour: { percent: 42, resetsAt }, sevenDay: { percent: 10 } },
  });
  const prompt = { systemBlocks: ["First.", "Second."], appendSystem: ["Third."], userPrompt: "/status @file" };
  const result = await run({ prompt, model: "gpt-5.5", effort: "high" });

  assert.deepEqual(
    [result.result, result.models, result.turns, result.warnings],
    ["all good", ["gpt-5.5"], 1, undefined],
  );
  assert.deepEqual(result.usage, { inputTokens: 100, outputTokens: 10, cacheReadTokens: 30, cacheWriteTokens: 5 });
  assert.deepEqual([result.reading.fiveHour, result.reading.sevenDay, result.reading.resetsAt], [42, 10, resetsAt]);
  assert.deepEqual(
    [...new Set(events.map(({ type }) => type))],
    ["started", "thinking_delta", "text_delta", "text", "usage", "rate_limit", "done"],
  );
  assert.equal(
    ofType("text_delta")
      .map(({ text }) => text)
      .join(""),
    "all good",
  );

  const [request] = model.requests;
  assert.deepEqual([request.model, request.body.reasoning], ["gpt-5.5", { effort: "high", summary: "auto" }]);
  assert.match(request.system, /^First\.\n\nSecond\.[\s\S]*Third\./);
  assert.equal(request.userTexts.at(-1), "/status @file");
  assert.deepEqual(model.refusedHosts, []);
});

test("each failure of the API has its kind and none of the server's words, and the session lives on", async (t) => {
  const weekly = inAnHour(90);
  const usedUp = { fiveHour: { percent: 20 }, sevenDay: { percent: 100, resetsAt: weekly } };
  const failures = [
    [{ error: { status: 401, message: "CANARY" } }, "auth"],
    [{ error: { status: 403, message: "CANARY" } }, "auth"],
    [{ error: { status: 429, message: "CANARY" } }, "rate_limit"],
    [{ error: { status: 400, message: "CANARY" } }, "api"],
    [{ error: { status: 500, message: "CANARY" } }, "api"],
    [{ text: "CANARY", disconnect: true }, "api"],
    [{ text: "CANARY", overloaded: true }, "api"],
    [{ text: "CANARY", maxTokens: true }, "api"],
    [{ refusal: true }, "refusal"],
    [{ error: { status: 429 }, rateLimit: usedUp }, "rate_limit", weekly],
  ];
  let answer;
  const session = await (await realCodex(t, () => answer)).open();
  t.after(() => session.close());
  for (const [turn, kind, retryAt] of failures) {
    answer = turn;
    const result = await session.send("Go.").result;
    assert.deepEqual([result.failure, result.retryAt], [kind, retryAt], JSON.stringify(turn));
    assert.doesNotMatch(result.error, /CANARY/);
  }
  answer = "fine";
  const { result, usage } = await session.send("Go.").result;
  assert.deepEqual([result, usage.outputTokens], ["fine", 10]);
});

test("a broken message is withdrawn and asked for again, as often as maxRetries allows", async (t) => {
  const turns = [{ text: "hal", disconnect: true }, "whole", { error: { status: 500 } }];
  const { model, run, ofType } = await realCodex(t, turns, { retries: 5 });
  assert.equal((await run({ maxRetries: 1 })).result, "whole");
  assert.deepEqual(ofType("message_discarded"), [
    { type: "message_discarded", messageId: ofType("text_delta")[0].messageId },
  ]);
  assert.equal(ofType("retry").length, 1);
  assert.deepEqual([(await run({ maxRetries: 1 })).failure, model.requests.length], ["api", 4]);
});

test("a reading past the limits lets no further request out", async (t) => {
  const resetsAt = inAnHour(2);
  const turn = { toolCalls: [{ name: "exec", input: "text(1)" }], rateLimit: { fiveHour: { percent: 85, resetsAt } } };
  const { model, run } = await realCodex(t, turn);
  const result = await run({ limits: { config_dir: scratch(t), ceiling_five_hour: 80, reserve_seven_day: 10 } });
  assert.deepEqual([result.failure, result.retryAt, model.requests.length], ["limit", resetsAt, 1]);
});

test("an interrupt ends its own turn's command, and closing ends an earlier turn's", sandboxed, async (t) => {
  const [server, slow] = [sleeper(), sleeper()];
  const inBackground = { name: "exec_command", input: { cmd: server.command, yield_time_ms: 250 } };
  const onceItRuns = () => eventually(server.isRunning).then(() => "started");
  const codex = await realCodex(t, [{ toolCalls: [inBackground] }, onceItRuns, { toolCalls: [{ run: slow.command }] }]);
  const session = await codex.open({ model: "gpt-5.5", toolIntents: ["shell"] });
  t.after(() => session.close());
  assert.equal((await session.send("Start it.").result).error, undefined);
  const turn = session.send("Wait.");
  await eventually(slow.isRunning);
  await session.interrupt();
  assert.equal((await turn.result).failure, "aborted");
  await eventually(() => !slow.isRunning());
  assert.equal(server.isRunning(), true);
  assert.equal(codex.ofType("tool_result").length, 2);
  await session.close();
  assert.equal(server.isRunning(), false);
});

test("a resumed thread gets new instructions once, and a fork keeps its model", async (t) => {
  const { model, run } = await realCodex(t, "answer");
  const told = (appendSystem) => ({ userPrompt: "Go.", appendSystem });
  const { sessionId: resume } = await run({ persistSession: true, model: "gpt-5.5", prompt: told(["RULE-1"]) });
  for (const rule of ["RULE-1", "RULE-2", "RULE-2"]) {
    const result = await run({ resume, prompt: told([rule]) });
    assert.deepEqual([result.sessionId, result.usage?.outputTokens, result.turns], [resume, 10, 1], result.error);
  }
  assert.deepEqual(model.requests.at(-1).raw.match(/RULE-\d/g), ["RULE-1", "RULE-2"]);

  const forked = await run({ resume, fork: true, prompt: told(["RULE-3"]) });
  assert.deepEqual([forked.sessionId === resume, forked.models, forked.usage.outputTokens], [false, ["gpt-5.5"], 10]);
  assert.deepEqual(model.requests.at(-1).raw.match(/RULE-3/g), ["RULE-3"]);

  await run({ resume, persistSession: false, prompt: { userPrompt: "Off the record." } });
  const tools = [{ name: "late", description: "New.", inputSchema: { type: "object" }, handler: () => "" }];
  assert.match((await run({ resume, toolIntents: ["mcp"], tools })).warnings.join(), /late is not offered/);
  assert.doesNotMatch(model.requests.at(-1).raw, /Off the record/);

  const forgotten = (await run()).sessionId;
  for (const options of [{ resume: forgotten }, { resume: forgotten, fork: true }, { resume: "no-such-name" }]) {
    assert.match((await run(options)).error, /no saved session/);
  }
});

test("a fork is not charged for its history when its first request fails", async (t) => {
  const { run } = await realCodex(t, [
    "first",
    "forked",
    { error: { status: 429 }, rateLimit: { fiveHour: { percent: 100 } } },
  ]);
  const first = await run({ persistSession: true });
  const forked = await run({ resume: first.sessionId, fork: true });
  for (const options of [{ resume: forked.sessionId }, { resume: first.sessionId, fork: true }]) {
    const { failure, usage, turns } = await run(options);
    assert.deepEqual([failure, usage, turns], ["rate_limit", undefined, undefined]);
  }
});

test("a summary is reported and paid for, but is no turn of the agent's", async (t) => {
  const { open, ofType } = await realCodex(t, [
    { text: "long", usage: { inputTokens: 900_000 } },
    "a summary",
    "short",
  ]);
  const session = await open({ maxTurns: 1 });
  t.after(() => session.close());
  await session.send("One.").result;
  const { result, turns, usage, error } = await session.send("Two.").result;
  assert.deepEqual([result, turns, usage.outputTokens, ofType("compacted").length], ["short", 1, 20, 1], error);
  assert.deepEqual(
    ofType("text").map(({ text }) => text),
    ["long", "short"],
  );
});

test("a CLI that dies does not give away a failed call's text", sandboxed, async (t) => {
  const die = () => process.kill(model.launches()[0].pid, "SIGKILL") && { hang: true };
  const turns = [{ toolCalls: [{ edit: "a.txt", from: "CANARY", to: "x" }] }, die];
  const { model, run } = await realCodex(t, turns, { files: { "a.txt": "a\n" } });
  const result = await run({ model: "gpt-5.5", toolIntents: ["writeRepo"] });
  assert.equal(result.failure, "cli");
  assert.doesNotMatch(`${result.error}${result.stderr}`, /CANARY/);
});

test("200 KB of instructions, roles and schema reach the model, but not the command line", async (t) => {
  const big = (word) => `${word} `.repeat(15_000);
  const { model, run } = await realCodex(t, { output: { a: "b" } });
  const result = await run({
    prompt: { systemBlocks: [big("CANARY-system")], userPrompt: big("CANARY-user") },
    toolIntents: ["subagents"],
    subagents: { reviewer: { ...SUBAGENT_ROLES.reviewer, toolIntents: [], prompt: big("CANARY-role") } },
    outputSchema: { type: "object", description: big("CANARY-schema"), properties: { a: { type: "string" } } },
  });
  assert.deepEqual(result.output, { a: "b" });
  for (const part of ["system", "user", "role", "schema"]) {
    assert.ok(model.requests[0].raw.includes(big(`CANARY-${part}`).trim()), part);
  }
  assert.doesNotMatch(model.launches()[0].args.join(" "), /CANARY/);
  assert.match((await run({ prompt: { userPrompt: "x".repeat(2 ** 20 + 1) } })).error, /1048576/);
});

for (const [form, model] of Object.entries(TOOL_FORMS)) {
  test(`the oldest Codex holds a session, with tools ${form}`, sandboxed, async (t) => {
    const calls = [
      { run: "echo ran" },
      { write: "a.txt", content: "alpha" },
      { write: "../out.txt", content: "x" },
      { tool: "find" },
      showFile({ path: "a.txt" }),
    ];
    const codex = await realCodex(t, [...oneByOne(...calls), "resumed", { toolCalls: [calls[0]] }], {
      binPath: oldestCodexBin,
    });
    const tools = [{ name: "find", description: "Finds.", inputSchema: { type: "object" }, handler: () => "found" }];
    const options = {
      model,
      toolIntents: ["writeRepo", "shell", "mcp"],
      tools,
      mcpServers: { "my-files": MCP_SERVER },
      persistSession: true,
    };
    const prompt = { userPrompt: "Go.", attachments: [{ data: PNG, mediaType: "image/png" }] };
    const first = await codex.run({ ...options, prompt });

    assert.deepEqual(
      [first.result, first.turns, first.permissionDenials.length, first.warnings],
      ["done", 6, 1, undefined],
      first.error,
    );
    assert.match(codex.heard(), /^ran$[\s\S]*found[\s\S]*alpha/m);
    assert.equal(readFileSync(join(codex.cwd, "a.txt"), "utf8"), "alpha\n");
    assert.deepEqual(codex.model.requests[0].attachments, ["image/png"]);
    const again = await codex.run({ ...options, resume: first.sessionId });
    assert.deepEqual([again.result, again.usage.outputTokens], ["resumed", 10]);
    const capped = await codex.run({ ...options, maxTurns: 1 });
    assert.deepEqual([capped.failure, capped.warnings], ["max_turns", undefined]);
    assert.deepEqual(codex.model.refusedHosts, []);
  });
}

test("what Codex cannot enforce is refused before launch", async (t) => {
  const { model, run, harness } = await realCodex(t, "unheard");
  const toolIntents = ["readRepo", "searchRepo", "shell", "subagents", "mcp", "web"];
  const refusals = {
    canUseTool: { canUseTool: () => ({ allow: true }) },
    maxBudgetUsd: { maxBudgetUsd: 1 },
    fallbackModel: { fallbackModel: "gpt-5.5" },
    skills: { skills: ["review"] },
    "mcpServers.old.type": { mcpServers: { old: { type: "sse", url: model.url } } },
    "subagents.reviewer.maxTurns": { subagents: { reviewer: { ...SUBAGENT_ROLES.reviewer, maxTurns: 2 } } },
  };
  for (const [name, options] of Object.entries(refusals)) {
    const isRefusal = (error) =>
      error instanceof AgentInvalidArgumentError && error.message.startsWith(`invalid options.${name}: codex`);
    await assert.rejects(run({ toolIntents, ...options }), isRefusal, name);
  }
  assert.deepEqual(model.launches(), []);
  assert.deepEqual(
    Object.keys(harness.capabilities).filter((name) => harness.capabilities[name] === "none"),
    ["toolInputStreaming", "skills", "maxBudgetUsd", "fallbackModel", "pdfAttachments", "cost"],
  );
});

test("status tells a login, no login and no CLI apart", async (t) => {
  const status = async (options) => (await realCodex(t, "unheard", options)).harness.status();
  const installed = { installed: true, version: "0.177.4", oldestVersion: "0.160.0", supported: true };
  assert.deepEqual(await status(), { ...installed, loggedIn: true, authMethod: "api_key" });
  assert.deepEqual(await status({ loggedIn: false }), { ...installed, loggedIn: false });
  assert.equal((await status({ loggedIn: false, config: { apiKey: "key" } })).loggedIn, true);
  const absent = createHarness({ provider: "codex", binPath: join(scratch(t), "codex") });
  assert.deepEqual(await absent.status(), {
    installed: false,
    loggedIn: false,
    oldestVersion: "0.160.0",
    supported: false,
  });
});
