import assert from "node:assert/strict";
import { test } from "node:test";
import { claudeBin } from "../support/clis.mjs";
import { consumerProject } from "./project.mjs";

/**
 * Tests the ts and js code blocks among `blocks` against the tarball. Those marked "run" are run as well as compiled.
 * Gives the project, in whose `out/` later tests find each compiled block.
 */
export function testPrograms(blocks) {
  const programs = blocks.filter(({ language }) => ["ts", "js"].includes(language));
  const project = consumerProject();

  test("every ts and js block compiles strictly, on its own", () => {
    assert.ok(programs.length > 0);
    for (const { place, language, code } of programs) project.write(`blocks/${place}.m${language}`, code);
    project.compile(["blocks"], { allowJs: true, checkJs: true, skipLibCheck: true, rootDir: "blocks", outDir: "out" });
  });

  for (const { place } of programs.filter(({ mark }) => mark === "run")) {
    test(`${place} runs`, () => void project.node([`out/${place}.mjs`], { CLAUDE_BIN: claudeBin }));
  }
  return project;
}
