import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeBin, codexBin, oldestCodexBin } from "../support/clis.mjs";
import { eventually, executable, scratch } from "../support/index.mjs";

const COMMAND_LINES = {
  claude: ["-p", "--output-format=stream-json", "--verbose", "--include-partial-messages", "--setting-sources="],
  codex: ["exec", "--json", "--skip-git-repo-check", "--ephemeral", "-c", 'approval_policy="never"'],
};

async function start(t, provider, turns, options) {
  const binPath = provider === "claude" ? claudeBin : codexBin;
  const model = await scriptedModel(turns, { provider, binPath, ...options });
  t.after(model.close);
  const cwd = scratch(t);
  const run = async (args = [], env = {}) => {
    const stdout = await output(model.binPath, [...COMMAND_LINES[provider], ...args], { cwd, env });
    return stdout.trim().split("\n").map(JSON.parse);
  };
  return { model, cwd, run };
}

function output(binPath, args, { cwd, env }) {
  return new Promise((resolve) => {
    const options = { cwd, env: { PATH: process.env.PATH, ...env } };
    execFile(binPath, args, options, (_, stdout) => resolve(stdout))
      .stdin.on("error", () => {})
      .end("the question");
  });
}

test("Claude streams deltas, runs several tools at once, and reports usage and readings", async (t) => {
  const resetsAt = new Date(Math.floor(Date.now() / 1000) * 1000 + 600_000);
  const { model, cwd, run } = await start(t, "claude", [
    { toolCalls: ["a.txt", "gone.txt"].map((file_path) => ({ name: "Read", input: { file_path } })) },
    ({ toolResults }) => ({
      text: ["saw ", String(toolResults.length)],
      usage: { inputTokens: 7, cacheReadTokens: 30, cacheWriteTokens: 5 },
      rateLimit: { fiveHour: { percent: 42, resetsAt }, sevenDay: { percent: 10 } },
    }),
  ]);
  writeFileSync(join(cwd, "a.txt"), "alpha");
  const lines = await run(["--tools=Read", "--system-prompt=Be brief."]);

  assert.deepEqual(
    lines.flatMap((line) => line.event?.delta?.text ?? []),
    ["saw ", "2"],
  );
  const [usage] = Object.values(lines.at(-1).modelUsage);
  const tokens = [usage.inputTokens, usage.outputTokens, usage.cacheReadInputTokens, usage.cacheCreationInputTokens];
  assert.deepEqual(tokens, [107, 20, 30, 5]);
  const { unifiedWindows } = lines.findLast((line) => line.type === "rate_limit_event").rate_limit_info;
  assert.deepEqual(unifiedWindows.five_hour, { utilization: 0.42, resetsAt: resetsAt.getTime() / 1000 });

  const [first, second] = model.requests;
  assert.deepEqual(first.tools, ["Read"]);
  assert.match(first.system, /Be brief\./);
  assert.ok(first.userTexts.includes("the question"));
  assert.match(second.toolResults.find((result) => !result.isError).text, /alpha/);
  assert.equal(second.toolResults.filter((result) => result.isError).length, 1);
});

test("Claude gets structured output, inside an object when the value is none", async (t) => {
  const { run } = await start(t, "claude", { output: [1, 2] });
  const lines = await run([`--json-schema={"type":"object","properties":{"value":{"type":"array"}}}`]);
  assert.deepEqual(lines.at(-1).structured_output, { value: [1, 2] });
});

test("each subagent plays its own script", async (t) => {
  const call = (name) => ({ subagent: "scout", prompt: `Look at ${name}.`, turns: [`${name} is fine`] });
  const { model, run } = await start(t, "claude", [{ toolCalls: [call("north"), call("south")] }, "done"]);
  const agents = JSON.stringify({ scout: { description: "Looks", prompt: "Look.", tools: ["Read"] } });
  const args = [`--agents=${agents}`, "--tools=Task,Read", "--permission-mode=dontAsk"];
  const lines = await run(args, { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" });
  assert.equal(lines.at(-1).result, "done");
  assert.deepEqual(
    model.requests.map(({ subagent }) => subagent),
    [undefined, "scout", "scout", undefined],
  );
  const heard = model.requests.at(-1).toolResults.map(({ text }) => text.match(/\w+ is fine/)[0]);
  assert.deepEqual(heard.sort(), ["north is fine", "south is fine"]);
});

test("Claude sees errors, refusals, dropped connections and a missing login", async (t) => {
  const ending = async (turns, options) => (await (await start(t, "claude", turns, options)).run()).at(-1);
  assert.equal((await ending({ error: { status: 529 } }, { retries: 0 })).api_error_status, 529);
  assert.equal((await ending({ error: { status: 429 }, rateLimit: { fiveHour: { percent: 100 } } })).is_error, true);
  assert.equal((await ending({ text: "no", refusal: true })).stop_reason, "refusal");
  assert.equal((await ending([{ disconnect: true }, { text: "again", delayMs: 20 }])).result, "again");
  assert.match((await ending("unheard", { loggedIn: false })).result, /Not logged in/);
});

test("Codex runs commands, and gets text, structured output and usage", async (t) => {
  const { model, cwd, run } = await start(t, "codex", [
    {
      text: ["look", "ing"],
      toolCalls: ["echo one", "echo two"].map((cmd) => ({ name: "exec_command", input: { cmd } })),
    },
    { output: { ok: true }, usage: { cacheReadTokens: 30, cacheWriteTokens: 5 } },
  ]);
  writeFileSync(join(cwd, "schema.json"), '{"type":"object"}');
  const lines = await run(["--output-schema", "schema.json"]);
  assert.deepEqual(
    lines.flatMap((line) => line.item?.text ?? []),
    ["looking", '{"ok":true}'],
  );
  const { input_tokens, cached_input_tokens, cache_write_input_tokens, output_tokens } = lines.at(-1).usage;
  assert.deepEqual([input_tokens, cached_input_tokens, cache_write_input_tokens, output_tokens], [235, 30, 5, 20]);

  const [first, second] = model.requests;
  assert.deepEqual(first.outputSchema, { type: "object" });
  assert.ok(first.tools.includes("exec_command"));
  assert.equal(first.userTexts.at(-1), "the question");
  assert.deepEqual(
    second.toolResults.map(({ text }) => text.trim().split("\n").at(-1)),
    ["one", "two"],
  );
});

test("Codex sees errors, refusals and dropped connections", async (t) => {
  const ending = async (turns, retries) => (await (await start(t, "codex", turns, { retries })).run()).at(-1);
  assert.match((await ending({ error: { status: 401 } }, 0)).error.message, /401/);
  assert.match((await ending({ refusal: true }, 0)).error.message, /usage policy/);
  assert.equal((await ending([{ text: "hal", disconnect: true }, "whole"], 1)).type, "turn.completed");
});

test("Claude streams thinking and tool input in pieces, and goes on after max_tokens and an overload", async (t) => {
  const { run } = await start(t, "claude", [
    { thinking: ["Let me ", "see."], toolCalls: [{ read: "a.txt" }], inputPieces: 3 },
    { text: "The first half", maxTokens: true },
    { text: "lost", overloaded: true },
    "and the second.",
  ]);
  const lines = await run(["--tools=Read"]);
  const deltas = (key) => lines.flatMap((line) => line.event?.delta?.[key] ?? []);
  assert.deepEqual(deltas("thinking"), ["Let me ", "see."]);
  assert.deepEqual(deltas("partial_json"), ['{"file_', 'path":"', 'a.txt"}']);
  assert.ok(deltas("stop_reason").includes("max_tokens"));
  assert.match(lines.at(-1).result, /and the second\./);
});

const FULL_ACCESS = {
  claude: ["--tools=Bash,Read,Write,Edit", "--allowedTools=Bash,Read,Write,Edit"],
  codex: ["--sandbox", "danger-full-access"],
};
for (const [provider, name, args] of [
  ["claude", "Claude", []],
  ["codex", "a Codex model that calls tools directly", ["-c", 'model="gpt-5.5"']],
  ["codex", "a Codex model that calls tools from JavaScript", []],
]) {
  test(`one script of actions runs on ${name}`, async (t) => {
    const actions = [
      { write: "it's.txt", content: "one\ntwo\n" },
      { edit: "it's.txt", from: "two", to: "three" },
      { read: "it's.txt" },
      { run: "echo $((6 * 7)); exit 3" },
    ];
    const { model, cwd, run } = await start(t, provider, [...actions.map((each) => ({ toolCalls: [each] })), "done"]);
    await run([...FULL_ACCESS[provider], ...args]);
    assert.equal(readFileSync(join(cwd, "it's.txt"), "utf8"), "one\nthree\n");
    const results = model.requests.flatMap(({ toolResults }) => toolResults);
    assert.deepEqual(
      results.map(({ isError }) => isError),
      [false, false, false, true],
    );
    assert.match(results[2].text, /three/);
    assert.match(results[3].text, /\b42\b/);
    assert.equal(model.requests[0].tools.includes("exec"), name.endsWith("JavaScript"));
    assert.deepEqual(model.refusedHosts, []);
  });
}

test("the oldest Codex is aimed at the server too, whatever settings follow its verb", async (t) => {
  const { model, run } = await start(t, "codex", { thinking: "Hm.", text: "here" }, { binPath: oldestCodexBin });
  assert.deepEqual(
    (await run()).flatMap((line) => line.item?.text ?? []),
    ["Hm.", "here"],
  );
  assert.deepEqual(model.refusedHosts, []);
});

test("a CLI that loses its settings reaches no other host", async (t) => {
  const elsewhere =
    'model_providers.other={name="other",base_url="https://api.invalid",request_max_retries=0,stream_max_retries=0}';
  const settings = `-c 'model_provider="other"' -c '${elsewhere}' -c features.plugins=false -c analytics.enabled=false -c features.unbounded_connection_retries=false`;
  const binPath = executable(
    scratch(t),
    "codex",
    `#!/bin/sh\nexec '${codexBin}' exec --json --skip-git-repo-check ${settings}\n`,
  );
  const { model, run } = await start(t, "codex", "unheard", { binPath });
  assert.equal((await run()).at(-1).type, "turn.failed");
  assert.ok(model.refusedHosts.includes("api.invalid:443"));
});

test("without binPath the CLI is the one on PATH", async (t) => {
  const folder = scratch(t);
  executable(folder, "claude", "#!/bin/sh\necho found\n");
  const { PATH } = process.env;
  process.env.PATH = folder;
  const starting = scriptedModel("unused");
  process.env.PATH = PATH;
  const model = await starting;
  t.after(model.close);
  assert.equal(await output(model.binPath, [], {}), "found\n");
});

test("a hanging turn holds the CLI, whose process id is the wrapper's", async (t) => {
  const { model, run } = await start(t, "codex", { text: "half", hang: true });
  const running = run();
  await eventually(() => model.requests.length === 1);
  process.kill(model.launches()[0].pid, "SIGTERM");
  assert.ok((await running).every((line) => line.type !== "turn.completed"));
});

test("the wrapper keeps switches and the run's marker, and swaps credentials for a dummy", async (t) => {
  const binPath = executable(scratch(t), "it's env", "#!/bin/sh\nexec /usr/bin/env\n");
  const model = await scriptedModel("unused", { binPath, env: { EXTRA: "a 'b'" } });
  t.after(model.close);
  const env = {
    AGENT_DISPATCH_RUN: "mark $(x)",
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
    ANTHROPIC_API_KEY: "canary",
    ANTHROPIC_BASE_URL: "canary",
    CLAUDE_CODE_OAUTH_TOKEN: "canary",
    CLAUDE_CODE_USE_BEDROCK: "canary",
    CLAUDE_CONFIG_DIR: "canary",
    HOME: "canary",
  };
  const seen = await output(model.binPath, ["two words", ""], { env });
  assert.doesNotMatch(seen, /canary/);
  const kept = [
    "AGENT_DISPATCH_RUN=mark $(x)",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
    "EXTRA=a 'b'",
    `HOME=${model.home}`,
  ];
  for (const line of [...kept, "ANTHROPIC_API_KEY=scripted-model-dummy"])
    assert.ok(seen.split("\n").includes(line), line);
  const [launch] = model.launches();
  assert.deepEqual(launch.args, ["two words", ""]);
  assert.ok(launch.envNames.includes("CLAUDE_CODE_USE_BEDROCK"));
});

test("close removes the files and reports what a turn function threw", async () => {
  const model = await scriptedModel(() => assert.fail("wrong request"), { binPath: claudeBin });
  const response = await fetch(`${model.url}/v1/messages`, { method: "POST", body: '{"messages":[]}' });
  assert.equal(response.status, 400);
  await assert.rejects(model.close(), /wrong request/);
  assert.equal(existsSync(model.home), false);
});

test("a mistaken script or option is refused by name", async () => {
  await assert.rejects(scriptedModel([], { binPath: claudeBin }), /at least one turn/);
  await assert.rejects(scriptedModel({ tools: [] }, { binPath: claudeBin }), /unknown key tools/);
  await assert.rejects(scriptedModel("hi", { binPath: "claude" }), /options\.binPath/);
  await assert.rejects(scriptedModel("hi", { binPath: claudeBin, provider: "other" }), /options\.provider/);
  for (const [key, value] of Object.entries({ port: 1, loggedIn: "no", retries: -1, env: { A: 1 } })) {
    await assert.rejects(scriptedModel("hi", { binPath: claudeBin, [key]: value }), new RegExp(`options\\.${key}`));
  }
});
