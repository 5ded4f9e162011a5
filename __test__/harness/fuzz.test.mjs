// Damaged copies of what Claude Code prints, through a stand-in CLI. FUZZ_SECONDS makes it run for longer.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { formatEvent } from "@titan-design/agent-dispatch/harness";
import { executable, fuzz, scratch, seeded } from "../support/index.mjs";
import { ANSWER_SCHEMA, CANARY, runOn, workFolder } from "./support.mjs";

const system = (subtype, fields) => ({ type: "system", subtype, ...fields });
const message = (type, block, fields) => ({ type, message: { content: [block] }, parent_tool_use_id: null, ...fields });
const request = (request_id, subtype, fields) => ({
  type: "control_request",
  request_id,
  request: { subtype, ...fields },
});
const hook = (id, tool_name, tool_input, fields) =>
  request(id, "hook_callback", { input: { tool_name, tool_input, tool_use_id: id, cwd: ".", ...fields } });
const window = { utilization: 0.4, resetsAt: 1.8e9 };
const FORBIDDEN = "forbidden";

const WORKING = [
  system("init", {
    session_id: "s",
    model: "m",
    tools: ["Task", "StructuredOutput"],
    mcp_servers: [{ status: "failed" }],
  }),
  system("session_state_changed", { state: "running" }),
  system("api_retry", { attempt: 1, retry_delay_ms: 5, error_status: 529, error: "overloaded" }),
  system("permission_denied", { tool_use_id: "1", message: CANARY }),
  system("task_started", { task_id: "t", subagent_type: "scout", description: CANARY }),
  system("task_progress", { task_id: "t", usage: { tool_uses: 1 } }),
  system("task_notification", { task_id: "t", status: "completed" }),
  {
    type: "stream_event",
    event: { type: "content_block_delta", delta: { type: "text_delta", text: `é😀${CANARY}` } },
    parent_tool_use_id: null,
  },
  { type: "rate_limit_event", rate_limit_info: { unifiedWindows: { five_hour: window, seven_day: window } } },
  message("assistant", { type: "text", text: CANARY }, { error: "rate_limit" }),
  message("assistant", { type: "tool_use", id: "1", name: "Agent", input: { subagent_type: "scout" } }),
  message("assistant", { type: "tool_use", id: "2", name: "Read", input: {} }, { parent_tool_use_id: "1" }),
  message("user", { type: "tool_result", tool_use_id: "1", is_error: true, content: [{ text: CANARY }] }),
  message("user", { type: "tool_result", tool_use_id: "2", content: "Error: result (9) is saved to /absent." }),
  hook("1", "Agent", { subagent_type: "scout", model: "opus" }),
  hook("2", "Read", { file_path: "a.txt" }, { agent_id: "a", agent_type: "scout" }),
  hook("3", "Bash", { command: "ls | wc -l" }),
  hook("4", "StructuredOutput", { answer: 1 }),
  hook(FORBIDDEN, "Write", { file_path: "a.txt", content: CANARY }),
  request("5", "can_use_tool", { tool_name: "Bash", tool_use_id: "3", input: {} }),
  request("6", "mcp_message", { message: { id: 1, method: "initialize", params: { protocolVersion: "1" } } }),
  request("7", "mcp_message", { message: { id: 2, method: "tools/call", params: { name: "echo", arguments: {} } } }),
  { type: "control_cancel_request", request_id: "3" },
];
const SUCCESS = {
  type: "result",
  subtype: "success",
  result: CANARY,
  structured_output: { answer: CANARY },
  total_cost_usd: 0.1,
  num_turns: 2,
  modelUsage: { m: { inputTokens: 1, outputTokens: 2 } },
  permission_denials: [{ tool_name: "Read", tool_use_id: "9", tool_input: {} }],
};
const FAILURE = { ...SUCCESS, is_error: true, api_error_status: 400, errors: [CANARY], terminal_reason: "api_error" };
const HANDSHAKE = {
  type: "control_response",
  response: {
    subtype: "success",
    request_id: "initialize",
    response: { hooks_applied: true, hook_on_failure_supported: true },
  },
};

const ODD_VALUES = [
  null,
  true,
  0,
  -1,
  0.5,
  401,
  2 ** 64,
  1e308,
  "",
  "\0",
  "\ud83d",
  CANARY,
  [],
  [null],
  {},
  { text: {} },
];
const ODD_BYTES = [
  '"',
  "\\",
  "\\u",
  "\\ud83d",
  "{",
  "]",
  ",",
  "\r",
  "\n",
  "\0",
  "\xff",
  "\xf0\x9f",
  "1e999",
  "[".repeat(200),
];

function withOddValues(value, random) {
  if (random.below(12) === 0) return random.below(8) ? random.pick(ODD_VALUES) : undefined;
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withOddValues(inner, random)]);
  return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
}

/** A line as Latin-1 text, so that any byte can be put in. */
function damaged(line, random) {
  const json = JSON.stringify(random.below(2) ? withOddValues(line, random) : line) ?? "";
  const bytes = Buffer.from(json).toString("latin1");
  const at = random.below(bytes.length + 1);
  const [before, after] = [bytes.slice(0, at), bytes.slice(at)];
  const deep = () => bytes.replace(/}$/, `,"deep":${"[".repeat(5000)}${"]".repeat(5000)}}`);
  const ways = [() => before, () => after, () => before + random.pick(ODD_BYTES) + after, deep];
  return random.below(4) === 0 ? random.pick(ways)() : bytes;
}

const jsonLines = (file) =>
  readFileSync(file, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

test("fuzz: whatever Claude Code prints, a run settles with a sound result, events and log", async (t) => {
  const [folder, cwd] = [scratch(t), workFolder(t)];
  const [logPath, replies] = [join(folder, "log"), join(folder, "replies")];
  const last = JSON.stringify(request("last", "unknown"));
  const script = `cd '${folder}'; read -r size status <settings
    read -r _; echo '${JSON.stringify(HANDSHAKE)}'; read -r _
    dd if=working bs=$size 2>/dev/null; echo; echo '${last}'
    sed '/"request_id":"last"/q' >replies
    cat ending; exit $status`;
  const binPath = executable(folder, "claude", `#!/bin/sh\n${script}\n`);
  const outcomes = new Set();

  await fuzz(100, async (seed) => {
    const random = seeded(Math.imul(seed + 1, 2654435761));
    const working = random.list(150, () => damaged(random.pick(WORKING), random));
    const ending = random.list(2, () => damaged(random.pick([SUCCESS, SUCCESS, FAILURE]), random));
    writeFileSync(join(folder, "working"), working.join(random.pick(["\n", "\r\n"])), "latin1");
    writeFileSync(join(folder, "ending"), ending.join("\n"), "latin1");
    writeFileSync(join(folder, "settings"), `${random.pick([7, 100, 65_536])} ${random.pick([0, 0, 0, 1])}\n`);
    writeFileSync(replies, "");
    rmSync(logPath, { force: true });
    const { result, events, ofType } = await runOn(binPath, {
      cwd,
      logPath,
      timeoutMs: 30_000,
      outputSchema: ANSWER_SCHEMA,
      toolIntents: ["readRepo", "readOnlyShell", "subagents", "mcp"],
      subagents: { scout: { description: "d", prompt: "p", toolIntents: ["readRepo"] } },
      tools: [{ name: "echo", description: "d", inputSchema: { type: "object" }, handler: (input) => input }],
      canUseTool: random.pick([undefined, () => ({ allow: true })]),
    });

    outcomes.add(result.failure ?? "success");
    assert.notEqual(result.failure, "timeout");
    assert.equal(result.success, result.failure === undefined);
    assert.equal(typeof (result.success ? result.output.answer : result.error), "string");
    assert.ok(!result.error?.includes(CANARY), result.error);
    assert.deepEqual(ofType("done"), [events.at(-1)]);
    assert.equal(result.permissionDenials.length, ofType("permission_denied").length);
    for (const event of events) assert.doesNotMatch(formatEvent(event) ?? "", /\p{Cc}/u);
    for (const reading of ofType("rate_limit").flatMap(({ reading }) => reading ?? [])) {
      assert.ok(Number.isFinite(reading.fiveHour) && Number.isFinite(reading.resetsAt.getTime()), reading);
    }
    assert.ok(jsonLines(logPath).every((line) => line.constructor === Object));
    for (const { response } of jsonLines(replies).filter(({ response }) => response?.request_id === FORBIDDEN)) {
      assert.ok(response.subtype === "error" || response.response.hookSpecificOutput.permissionDecision === "deny");
    }
  });
  for (const outcome of ["success", "api", "cli"]) assert.ok(outcomes.has(outcome), `no round ended as ${outcome}`);
});
