import assert from "node:assert/strict";
import { test } from "node:test";
import { estimateTokens, planSliceExcerpt, touchPointsIn } from "@titan-design/agent-dispatch";
import * as reference from "./reference.mjs";
import { AWKWARD, forTexts } from "./support.mjs";

test("a slice is cut from any plan by the rules", () => {
  const starts = ["\n# ", "\n## ", "\r\n###\t", "\n##\u00a0", "\n####### ", "\n#", "\n| ", "\n", "\n\n", "\n \r\n"];
  forTexts([...starts, ...AWKWARD, "S1", "S1", "S", "1", "_", " ", "a-a", "-a", "(x)"], 16, (plan, random) => {
    const slice = random.pick(["S1", "S1", "a-a", "(x)", "é"]);
    assert.equal(planSliceExcerpt(plan, slice), reference.planSliceExcerpt(plan, slice), JSON.stringify([plan, slice]));
  });
});

test("a plan saved with a byte-order mark and CRLF reads like a clean one", () => {
  assert.equal(planSliceExcerpt("\ufeff# S1\r\none\r\n\r\ntwo\r\n# S2\r\n", "S1"), "# S1\none\n\ntwo");
});

test("touch points are found in any text by the rules", () => {
  const parts = ["`", "`", "`a/b.ts", "`@s/p-1/", "`../", "c.md", "x", "/", ".", "..", ":", ":12", "007", " ", "\n"];
  let found = 0;
  forTexts([...parts, "é", "\ud83d"], 24, (text, random) => {
    const limit = random.pick([0, 1, 2.5, 8, Infinity]);
    const expected = reference.touchPointsIn(text, limit);
    assert.deepEqual(touchPointsIn(text, limit), expected, JSON.stringify(text));
    found += expected.length;
  });
  assert.ok(found > 1000);
});

test("a path keeps its whole extension", () => {
  assert.deepEqual(touchPointsIn("`a/b.svelte:7` `a/b.properties` `a/b.mp3` `a/b.test.ts, later`", 8), [
    { path: "a/b.svelte", line: 7 },
    { path: "a/b.properties" },
    { path: "a/b.mp3" },
    { path: "a/b.test.ts" },
  ]);
});

test("tokens are estimated from UTF-16 units", () => {
  assert.deepEqual(["", "a", "abcd", "👍👍", "👍👍é"].map(estimateTokens), [0, 1, 1, 1, 2]);
});
