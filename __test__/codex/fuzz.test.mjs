// Seeded event streams, played by a stand-in CLI.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { formatEvent } from "@titan-design/agent-dispatch/harness";
import { fuzz, seeded } from "../support/index.mjs";
import { standIn } from "./support.mjs";

const PIECES = [
  "CANARY",
  " ",
  "\n",
  "\r",
  "\0",
  '"',
  "\\",
  "\\u",
  "é",
  "😀",
  "\ud83d",
  "\u2028",
  "\x1b[2J",
  "```",
  "{}",
];
const NOISE = ["Welcome", "", "  ", "7", "null", "[]", "{}", '{"type":"news"}', '{"type":"turn.comp', "[".repeat(5000)];
const ODD_VALUES = [undefined, null, true, -1, 1.5, 1e300, "", "item_0", [], [null], {}, { type: "file_change" }];
const FAILURES = ["auth", "rate_limit", "api", "refusal", "no_output", "invalid_output", "cli"];
const SCHEMA = { type: "object", properties: { note: { type: "string" } } };

/** The lines of a sound session, and what a run must make of them. */
function session(random) {
  const text = () => random.list(6, () => random.pick(PIECES)).join("");
  const lines = [{ type: "thread.started", thread_id: "thread" }, { type: "turn.started" }];
  const events = [["started"]];
  const say = (id, words) => {
    lines.push({ type: "item.completed", item: { id, type: "agent_message", text: words } });
    events.push(["text", words.toWellFormed()]);
  };
  const use = (item, tools, output = "") => {
    const status = random.pick(["completed", "failed"]);
    if (random.below(4) > 0) lines.push({ type: "item.started", item: { ...item, status: "in_progress" } });
    lines.push({ type: "item.completed", item: { ...item, status } });
    events.push(...tools.map((tool) => ["tool_use", tool]));
    events.push(...tools.map((tool) => ["tool_result", output.toWellFormed(), tool, status === "failed"]));
  };
  const steps = [
    (id) => say(id, text()),
    (id) => lines.push({ type: "item.completed", item: { id, type: "reasoning", text: text() } }),
    () => lines.push({ type: "error", message: text() }),
    (id) => use({ id, type: "web_search", query: `about ${text()}` }, ["WebSearch"]),
    (id) => {
      const output = text().repeat(random.pick([1, 1, 1, 20_000]));
      use({ id, type: "command_execution", command: text(), aggregated_output: output }, ["Bash"], output);
    },
    (id) => {
      const changes = random.list(3, () => ({ path: text(), kind: random.pick(["add", "update", "delete"]) }));
      const tools = changes.map(({ kind }) => (kind === "add" ? "Write" : "Edit"));
      use({ id, type: "file_change", changes }, tools);
    },
  ];
  random.list(10, (index) => random.pick(steps)(`item_${index}`));

  const output = { note: text().toWellFormed() };
  say("last", JSON.stringify(output));
  const [inputTokens, outputTokens, cacheReadTokens] = [random.below(1e6), random.below(1e6), random.below(1e6)];
  const usage = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens: 0 };
  const spent = { input_tokens: inputTokens + cacheReadTokens, cached_input_tokens: cacheReadTokens };
  const fails = random.below(4) === 0;
  lines.push(
    fails
      ? { type: "turn.failed", error: { message: `unexpected status 500${text()}` } }
      : { type: "turn.completed", usage: { ...spent, output_tokens: outputTokens } },
  );
  const ending = fails ? ["api", undefined, undefined] : [undefined, output, usage];
  return { lines, events: [...events, ["done"]], ending };
}

/** As bytes, among lines that are not events, with either line end and perhaps none at the end. */
function render(random, lines) {
  const end = random.pick(["\n", "\r\n"]);
  const noise = () => (random.below(4) === 0 ? random.pick(NOISE) + end : "");
  return Buffer.from(lines.map((line) => noise() + JSON.stringify(line)).join(end) + random.pick([end, ""]));
}

/** Lines lost, repeated or moved, values of the wrong type, and bytes overwritten or cut off. */
function damage(random, sound) {
  const lines = structuredClone(sound);
  const place = () => random.below(lines.length);
  const spoil = (holder) => {
    const key = random.pick(Object.keys(holder));
    if (holder[key] instanceof Object && random.below(4) > 0) spoil(holder[key]);
    else holder[key] = structuredClone(random.pick(ODD_VALUES));
  };
  const harms = [
    () => spoil(lines[place()] ?? {}),
    () => lines.splice(place(), 0, structuredClone(random.pick(sound))),
    () => lines.splice(place(), 1),
  ];
  random.list(6, () => random.pick(harms)());
  const bytes = render(random, lines);
  for (const at of random.list(3, () => random.below(bytes.length))) bytes[at] = random.below(256);
  return random.below(8) === 0 ? bytes.subarray(0, random.below(bytes.length)) : bytes;
}

function assertWellBehaved(result, events, log) {
  assert.equal(result.success, result.failure === undefined);
  assert.ok(result.success ? typeof result.output === "object" : FAILURES.includes(result.failure), result.error);
  assert.doesNotMatch(result.error ?? "", /CANARY/);
  for (const count of Object.values(result.usage ?? {})) assert.ok(Number.isInteger(count) && count >= 0);
  assert.equal(events.at(-1).type, "done");
  assert.ok(events.filter(({ type }) => type === "started").length <= 1);
  const running = new Map();
  for (const event of events) {
    assert.doesNotMatch(formatEvent(event) ?? "", /\p{Cc}/u);
    if (event.type === "tool_use") running.set(event.id, event.tool);
    if (event.type === "tool_result") assert.equal(running.get(event.id), event.tool);
  }
  for (const line of log.split("\n").slice(0, -1)) JSON.parse(line);
}

test("fuzz: a noisy stream is read exactly, and a damaged one still ends in a sound result", async (t) => {
  const { run, cwd, events } = standIn(t, "cat >/dev/null; cat head; cat tail");
  const logPath = join(cwd, "log");
  const play = async (random, bytes) => {
    const cut = random.below(bytes.length);
    writeFileSync(join(cwd, "head"), bytes.subarray(0, cut));
    writeFileSync(join(cwd, "tail"), bytes.subarray(cut));
    rmSync(logPath, { force: true });
    events.length = 0;
    const result = await run({ outputSchema: SCHEMA, logPath, timeoutMs: 60_000 });
    assertWellBehaved(result, events, readFileSync(logPath, "utf8"));
    return result;
  };
  const gist = ({ type, text, tool, isError }) => [type, text, tool, isError].filter((part) => part !== undefined);

  let lastSeed;
  await fuzz(100, async (seed) => {
    lastSeed = seed;
    const random = seeded(Math.imul(seed, 0x9e3779b1));
    const sound = session(random);
    const { failure, output, usage } = await play(random, render(random, sound.lines));
    assert.deepEqual([failure, output, usage], sound.ending);
    assert.deepEqual(events.filter(({ type }) => type !== "warning").map(gist), sound.events);
    await play(random, damage(random, sound.lines));
  }).finally(() => t.diagnostic(`last seed: ${lastSeed}`));
});
