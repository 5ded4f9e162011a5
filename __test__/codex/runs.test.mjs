import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { AgentInvalidArgumentError, createHarness, SUBAGENT_ROLES } from "@titan-design/agent-dispatch/harness";
import { eventually, scratch } from "../support/index.mjs";
import { addFile, commands, realCodex, sandboxed } from "./support.mjs";

test("a text run gives its answer, usage, events and log", async (t) => {
  const { model, run, events, outside } = await realCodex(t, {
    text: ["all ", "good"],
    usage: { cacheReadTokens: 30, cacheWriteTokens: 5 },
  });
  const logPath = join(outside, "run.jsonl");
  const prompt = { systemBlocks: ["First block.", "Second block."], userPrompt: "/status @file" };
  const result = await run({ prompt, model: "gpt-5.5", effort: "high", logPath });

  assert.deepEqual(
    [result.success, result.result, result.provider, result.models],
    [true, "all good", "codex", ["gpt-5.5"]],
  );
  assert.deepEqual(result.usage, { inputTokens: 100, outputTokens: 10, cacheReadTokens: 30, cacheWriteTokens: 5 });
  assert.equal(result.costUsd, undefined);
  assert.deepEqual(
    events.map(({ type }) => type),
    ["started", "text", "done"],
  );
  assert.equal(JSON.parse(readFileSync(logPath, "utf8").split("\n")[0]).thread_id, result.sessionId);

  const [request] = model.requests;
  assert.deepEqual([request.model, request.body.reasoning.effort], ["gpt-5.5", "high"]);
  assert.ok(request.system.includes("First block.\n\nSecond block."));
  assert.equal(request.userTexts.at(-1), "/status @file");
});

test("tool calls are reported in pairs, also from the model's own scripts", sandboxed, async (t) => {
  const script = 'text(await tools.exec_command({ cmd: "cat a.txt; exit 3" }))';
  const turns = [{ toolCalls: [{ name: "exec", input: script }] }, addFile(".almanac/a.md"), "done"];
  const { run, events, cwd } = await realCodex(t, turns, { files: { "a.txt": "alpha" } });
  await run({ toolIntents: ["readRepo", "writeWiki"] });
  const [use, outcome, write, written] = events.filter(({ type }) => type.startsWith("tool_"));
  assert.match(use.input.command, /cat a\.txt/);
  assert.deepEqual(outcome, { type: "tool_result", id: use.id, tool: "Bash", text: "alpha", isError: true });
  assert.deepEqual([write.tool, write.input.file_path], ["Write", join(cwd, ".almanac/a.md")]);
  assert.deepEqual([written.id, written.isError], [write.id, false]);
});

test("intents decide which tools exist, whatever the model", sandboxed, async (t) => {
  const { model, run } = await realCodex(t, "done");
  const offered = async (options) => {
    assert.equal((await run(options)).error, undefined);
    const { body } = model.requests.at(-1);
    return JSON.stringify([body.tools, body.input.filter((item) => item.tools)]);
  };
  for (const name of [undefined, "gpt-5.5", "gpt-5.6-luna", "unknown-model"]) {
    assert.doesNotMatch(
      await offered({ model: name }),
      /(name":"|### `)(exec_command|view_image|spawn_agent|create_goal)|"web_search"/,
      name,
    );
    const reading = await offered({ model: name, toolIntents: ["readRepo", "subagents"] });
    assert.match(reading, /exec_command/);
    assert.doesNotMatch(reading, /spawn_agent/);
  }
  assert.match(await offered({ model: "gpt-5.5", toolIntents: ["web"] }), /"web_search"/);
});

test("200 KB of instructions, roles and schema reach the model, but not the command line or the disk", async (t) => {
  const big = (word) => `${word} `.repeat(25_000);
  const { model, run } = await realCodex(t, { output: { a: "b" } });
  const result = await run({
    prompt: { systemBlocks: [big("CANARY-system")], userPrompt: big("CANARY-user") },
    toolIntents: ["subagents"],
    subagents: { reviewer: { ...SUBAGENT_ROLES.reviewer, toolIntents: [], prompt: big("CANARY-role") } },
    outputSchema: { type: "object", description: big("CANARY-schema"), properties: { a: { type: "string" } } },
  });
  assert.deepEqual(result.output, { a: "b" });
  for (const part of ["system", "user", "role", "schema"])
    assert.ok(model.requests[0].raw.includes(big(`CANARY-${part}`).trim()), part);
  const [{ args }] = model.launches();
  assert.doesNotMatch(args.join(" "), /CANARY/);
  await eventually(() => !existsSync(dirname(args[args.indexOf("--output-schema") + 1])));
});

test("a kept session can be resumed, under the new run's rules", sandboxed, async (t) => {
  const { model, run, cwd } = await realCodex(t, [
    "first answer",
    commands("echo x > late.txt; cat ../out.txt"),
    "second answer",
  ]);
  const { sessionId } = await run({ persistSession: true, toolIntents: ["writeRepo"], unconfinedReads: true });
  const resumed = await run({ resume: sessionId, toolIntents: ["readRepo"] });
  assert.deepEqual([resumed.result, resumed.sessionId], ["second answer", sessionId]);
  assert.match(model.requests[1].raw, /first answer/);
  assert.equal(existsSync(join(cwd, "late.txt")), false);

  const forgotten = (await run()).sessionId;
  for (const resume of [forgotten, "no-such-name"]) assert.equal((await run({ resume })).failure, "cli");
});

test("a prepared run waits for its prompt", async (t) => {
  const { model, harness, cwd } = await realCodex(t, ({ userTexts }) => `got ${userTexts.at(-1)}`);
  const prepared = await harness.prepare({ cwd, prompt: { systemBlocks: ["Be brief."] }, toolIntents: [] });
  await eventually(() => model.launches().length === 1);
  assert.equal(model.requests.length, 0);
  assert.equal((await prepared.run("this")).result, "got this");
});

test("what Codex cannot enforce is refused before launch", async (t) => {
  const { model, run } = await realCodex(t, "unheard");
  const toolIntents = ["readRepo", "searchRepo", "shell", "subagents", "mcp"];
  const refusals = {
    canUseTool: { canUseTool: () => ({ allow: true }) },
    maxTurns: { maxTurns: 3 },
    maxBudgetUsd: { maxBudgetUsd: 1 },
    limits: { limits: { config_dir: "/pool", ceiling_five_hour: 80, reserve_seven_day: 10 } },
    denyRead: { denyRead: ["*.sql"], unconfinedReads: true },
    settingsMode: { settingsMode: "user-project-local" },
    allowCommands: { allowCommands: ["git commit"] },
    mcpServers: { mcpServers: { wiki: { command: "true" } } },
    tools: { tools: [{ name: "find", description: "Finds", inputSchema: { type: "object" }, handler: () => "" }] },
    skills: { skills: ["review"] },
    "subagents.reviewer.maxTurns": { subagents: { reviewer: { ...SUBAGENT_ROLES.reviewer, maxTurns: 2 } } },
  };
  for (const [name, options] of Object.entries(refusals)) {
    const isRefusal = (error) =>
      error instanceof AgentInvalidArgumentError && error.message.startsWith(`invalid options.${name}: codex`);
    await assert.rejects(run({ toolIntents, ...options }), isRefusal, name);
  }
  assert.deepEqual(model.launches(), []);
});

test("the capabilities say what is native, imitated and missing", async (t) => {
  const { capabilities } = (await realCodex(t, "unheard")).harness;
  const having = (support) => Object.keys(capabilities).filter((name) => capabilities[name] === support);
  assert.deepEqual(having("native"), ["confinedReads", "sandbox", "outputSchema", "resume", "usage"]);
  assert.deepEqual(having("emulated"), ["denyRead", "writeScope", "subagents"]);
});

test("status tells a login, no login and no CLI apart", async (t) => {
  const status = async (options) => (await realCodex(t, "unheard", options)).harness.status();
  const installed = { installed: true, version: "0.177.4" };
  assert.deepEqual(await status(), { ...installed, loggedIn: true, authMethod: "api_key" });
  assert.deepEqual(await status({ loggedIn: false }), { ...installed, loggedIn: false });
  assert.equal((await status({ loggedIn: false, config: { apiKey: "key" } })).loggedIn, true);
  const absent = createHarness({ provider: "codex", binPath: join(scratch(t), "codex") });
  assert.deepEqual(await absent.status(), { installed: false, loggedIn: false });
});
