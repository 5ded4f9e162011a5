import assert from "node:assert/strict";
import { test } from "node:test";
import { lintPrefixSections, PrefixLintError, stablePrefix } from "@titan-design/agent-dispatch";
import * as reference from "./reference.mjs";
import { AWKWARD, forTexts } from "./support.mjs";

const BREACHES = [
  "/.worktrees/",
  "2030-01-02",
  "٢٠٣٠-٠١-٠٢",
  "aB3".repeat(13),
  "f",
  "0".repeat(20),
  "<spawner>",
  "a.c",
];
const PIECES = [...BREACHES, ...AWKWARD, "abc", " ", "\n", "\ufeff", "-"];

test("the lint, the text and the hash follow the rules on any text", () => {
  const seen = new Set();
  forTexts(PIECES, 6, (text, random) => {
    const sections = [{ name: "rules", text }, ...random.list(2, () => ({ name: random.text(), text: random.text() }))];
    const options = random.pick([undefined, {}, { agentName: "" }, { agentName: "a.c" }, { agentName: "é" }]);
    const violations = reference.lintPrefixSections(sections, options);
    assert.deepEqual(lintPrefixSections(sections, options), violations);
    if (violations.length > 0) assert.throws(() => stablePrefix(sections, options), { violations });
    else assert.deepEqual(stablePrefix(sections, options), reference.stablePrefix(sections, options));
    for (const { rule } of violations) seen.add(rule);
  });
  assert.equal(seen.size, 5);
});

test("a sha is a run of exactly 40 hex digits, wherever it lies", () => {
  for (let offset = 0; offset < 90; offset += 1) {
    for (const length of [39, 40, 41, 64, 80]) {
      const found = lintPrefixSections([{ name: "s", text: " ".repeat(offset) + "F".repeat(length) }]);
      assert.equal(found.length, length === 40 ? 1 : 0);
    }
  }
});

test("PrefixLintError is built from its violations", () => {
  const violations = [{ section: "who", rule: "agent name", match: "\ud83d" }];
  const error = new PrefixLintError(violations);
  assert.equal(String(error), "PrefixLintError: stablePrefix refused: who has agent name (\ud83d)");
  assert.deepEqual(error.violations, violations);
});

test("no sections make an empty prefix", () => {
  assert.deepEqual(stablePrefix([]), reference.stablePrefix([]));
});

test("a malformed section is refused by its place", () => {
  assert.throws(
    () => stablePrefix([{ name: "a", text: "" }, { name: "b" }]),
    new TypeError("invalid sections[1].text: is required"),
  );
});
