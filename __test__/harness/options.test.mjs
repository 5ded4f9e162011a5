import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createHarness, formatEvent } from "@titan-design/agent-dispatch/harness";
import { runOn, setEnv, standIn, workFolder } from "./support.mjs";

const refusal = (key) => (error) => {
  assert.equal(error.name, "AgentInvalidArgumentError");
  assert.ok(error.message.split(": ")[0].includes(key), `${key} is not named in: ${error.message}`);
  return true;
};

test("a bad configuration is refused by createHarness", () => {
  const faults = { provider: "other", binPath: "claude", apiKey: "", env: { "A=B": "" }, model: "opus" };
  for (const [key, value] of Object.entries(faults)) {
    assert.throws(() => createHarness({ provider: "claude", [key]: value }), refusal(key));
  }
  assert.throws(() => createHarness(), refusal("options"));
});

test("bad options are named, and nothing is started", async (t) => {
  const { binPath, folder } = standIn(t, () => {});
  const cwd = workFolder(t);
  const helper = { description: "d", prompt: "p", toolIntents: ["readRepo"] };
  const tool = { name: "find", description: "d", inputSchema: {}, handler() {} };
  const limits = { config_dir: folder, ceiling_five_hour: 80, reserve_seven_day: 10 };
  const cases = [
    ["cwd", { cwd: join(cwd, "absent") }],
    ["cwd", { cwd: undefined }],
    ["userPrompt", { prompt: { systemBlocks: [] } }],
    ["prompt", { prompt: "Go." }],
    ["toolIntents[0]", { toolIntents: ["everything"] }],
    ["allowedTools", { allowedTools: ["Bash"] }],
    ["effort", { effort: "huge" }],
    ["settingsMode", { settingsMode: "all" }],
    ["resume", { resume: "--continue" }],
    ["idleTimeoutMs", { idleTimeoutMs: 0 }],
    ["canUseTool", { canUseTool: true }],
    ["outputSchema", { outputSchema: "{" }],
    ["logPath", { logPath: cwd }],
    ["source.kind", { source: { kind: "rumour" } }],
    ["subagents", { toolIntents: ["readRepo"], subagents: { helper } }],
    ["subagents.helper.toolIntents", { toolIntents: ["subagents"], subagents: { helper } }],
    ["subagents.helper.tools", { subagents: { helper: { ...helper, tools: ["Bash"] } } }],
    ["tools", { tools: [tool] }],
    ["tools[0].handler", { toolIntents: ["mcp"], tools: [{ ...tool, handler: "find" }] }],
    ["tools[1].name", { toolIntents: ["mcp"], tools: [tool, tool] }],
    ["mcpServers.wiki", { toolIntents: ["mcp"], mcpServers: { wiki: { type: "http", command: "server" } } }],
    ["limits", { config: { apiKey: "dummy" }, limits }],
    ["limits.ceiling_five_hour", { limits: { ...limits, ceiling_five_hour: "80" } }],
  ];
  for (const [key, options] of cases) await assert.rejects(runOn(binPath, { cwd, ...options }), refusal(key));
  const harness = createHarness({ provider: "claude", binPath });
  await assert.rejects(harness.run(), refusal("options"));
  await assert.rejects(harness.status({ timeoutMs: 1 }), refusal("timeoutMs"));
  await assert.rejects(harness.prepare({ cwd, toolIntents: [], prompt: { userPrompt: "Go." } }), refusal("userPrompt"));
  const { result, events } = await runOn(binPath, { cwd, signal: AbortSignal.abort() });
  assert.deepEqual([result.failure, events.length], ["aborted", 1]);
  assert.equal(existsSync(join(folder, "launch")), false);
});

test("only apiKey and env choose other billing or pass more variables", async (t) => {
  const cli = standIn(t, (cli) => cli.result());
  setEnv(t, { ANTHROPIC_API_KEY: "host", CLAUDE_CODE_OAUTH_TOKEN: "token", EXTRA: "host" });
  const passed = async (config) => {
    await runOn(cli.binPath, { cwd: workFolder(t), config });
    const { env } = cli.read("launch");
    return [env.ANTHROPIC_API_KEY, env.CLAUDE_CODE_OAUTH_TOKEN, env.EXTRA];
  };
  assert.deepEqual(await passed({ apiKey: undefined }), [undefined, "token", undefined]);
  assert.deepEqual(await passed({ apiKey: "chosen", env: { EXTRA: "chosen", UNSET: undefined } }), [
    "chosen",
    undefined,
    "chosen",
  ]);
});

test("private files are no change, though the temporary folder is inside cwd", async (t) => {
  const [{ binPath }, cwd] = [standIn(t, (cli) => cli.result()), workFolder(t)];
  const options = { cwd, toolIntents: ["shell", "mcp"], mcpServers: { wiki: { command: "true" } } };
  const { result } = await runOn(binPath, { config: { env: { TMPDIR: cwd } }, ...options });
  assert.deepEqual([result.error, Object.values(result.changes).flat()], [undefined, []]);
});

test("a prepared CLI that fails its handshake gives a failed result", async (t) => {
  const { binPath } = standIn(t, () => {}, { handshake: {} });
  const prepared = await createHarness({ provider: "claude", binPath }).prepare({
    cwd: workFolder(t),
    toolIntents: [],
  });
  assert.match((await prepared.run("Go.")).error, /did not confirm/);
});

test("formatEvent gives one plain line, or nothing", () => {
  const lines = [
    [{ type: "started", sessionId: "s", model: "opus", tools: [] }, "started opus"],
    [{ type: "text_delta", text: "a" }, undefined],
    [{ type: "text", text: "one\r\n  two\u001b[2J\u202e" }, "one two [2J"],
    [{ type: "text", text: "😀".repeat(500) }, `${"😀".repeat(119)}…`],
    [{ type: "tool_use", id: "1", tool: "Bash", input: { command: "ls" }, subagent: "scout" }, "[scout] Bash ls"],
    [{ type: "tool_use", id: "1", tool: "mcp__host__find", input: null }, "mcp__host__find"],
    [{ type: "tool_result", id: "1", tool: "Read", text: "contents", isError: false }, undefined],
    [{ type: "tool_result", id: "1", tool: "Read", text: "contents", isError: true }, "Read failed"],
    [{ type: "permission_denied", id: "1", tool: "Write", input: {}, reason: "No." }, "denied Write: No."],
    [{ type: "subagent_started", id: "1", subagent: "scout", description: "Look" }, "[scout] started: Look"],
    [{ type: "subagent_finished", id: "1", subagent: "scout", success: true }, "[scout] finished"],
    [{ type: "retry", attempt: 2, delayMs: 1500, reason: "overloaded" }, "retry 2 in 1.5 s: overloaded"],
    [
      { type: "rate_limit", status: "allowed", reading: { fiveHour: 42, sevenDay: 7, resetsAt: new Date() } },
      "used 42% of five hours, 7% of seven days",
    ],
    [{ type: "warning", message: "Careful." }, "warning: Careful."],
    [{ type: "done", result: { success: true, durationMs: 2500, costUsd: 0.25 } }, "done in 2.5 s, $0.2500"],
    [
      { type: "done", result: { success: false, failure: "api", error: "down", durationMs: 0 } },
      "failed (api) after 0.0 s: down",
    ],
    [{ type: "from_the_future" }, undefined],
  ];
  for (const [event, line] of lines) assert.equal(formatEvent(event), line);
});
