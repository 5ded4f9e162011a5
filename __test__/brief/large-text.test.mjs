// Nothing here is timed. At these sizes a quadratic reading would take hours.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as api from "@titan-design/agent-dispatch";
import { numbered } from "./support.mjs";

const MILLION = 1_000_000;

test("dataFence takes a million runs of backticks, or one run of a million", () => {
  assert.ok(api.dataFence("log", "``` ".repeat(MILLION)).endsWith(" \n````"));
  assert.ok(api.dataFence("log", "`".repeat(MILLION)).endsWith(`\n${"`".repeat(MILLION + 1)}`));
});

test("lastFencedJson takes many blocks, closed or not", () => {
  assert.equal(api.lastFencedJson(`${"```json\n1\n```\n".repeat(MILLION / 4)}\`\`\`json\n2\n\`\`\``), 2);
  assert.equal(api.lastFencedJson(`${"````open\n".repeat(MILLION / 2)}\`\`\`json\n3\n\`\`\``), 3);
});

test("touchPointsIn takes spans that never close, and many paths", () => {
  assert.deepEqual(api.touchPointsIn(`\`a/${"b.c".repeat(MILLION)}`, 8), []);
  assert.deepEqual(api.touchPointsIn(`\`${"a/".repeat(MILLION)}\``, 8), []);
  assert.equal(
    api.touchPointsIn(numbered(200_000, (index) => `\`a/${index}.ts\``).join(" "), Infinity).length,
    200_000,
  );
});

test("planSliceExcerpt takes near misses and long blank stretches", () => {
  assert.equal(api.planSliceExcerpt("S1".repeat(MILLION), "S1"), null);
  assert.equal(api.planSliceExcerpt(`# S1${" \n".repeat(MILLION)}`, "S1"), "# S1");
});

test("the prefix lint takes a long run of hex digits", () => {
  assert.deepEqual(api.lintPrefixSections([{ name: "hex", text: "0".repeat(4 * MILLION) }]), []);
});

test("bootPacket counts a long slice about once", () => {
  const plan = `# S1\n${"a line of the plan\n".repeat(200_000)}`;
  let counted = 0;
  const countTokens = (text) => {
    counted += text.length;
    return api.estimateTokens(text);
  };
  const { sections } = api.bootPacket({
    task: { id: "T-1" },
    plan: { path: "plan.md", slice: "S1" },
    repo: {},
    readers: { readFile: () => plan, exists: () => false, gitState: () => null, readTask: () => null },
    options: { countTokens },
  });
  assert.ok(sections[0].truncated && sections[0].tokens > 1490 && sections[0].tokens <= 1500);
  assert.ok(counted < plan.length * 1.1);
});
