import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { checkLimits, limitsSchema, parseLimits } from "@titan-design/agent-dispatch/limits";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { testPrograms } from "../consumers/programs.mjs";
import { manifest } from "../consumers/project.mjs";
import { workFolder } from "../harness/support.mjs";
import { claudeBin } from "../support/clis.mjs";
import { projectRoot } from "../support/index.mjs";
import { readPages } from "../support/markdown.mjs";

const PAGES = readPages(projectRoot, [".", "docs"]);
const blocks = PAGES.flatMap((page) => page.blocks);
const written = (...languages) => blocks.filter(({ language }) => languages.includes(language));

test("every block is closed, and in a language that is checked here", () => {
  for (const { path, prose } of PAGES) assert.doesNotMatch(prose, /^\s*(```|~~~)/m, path);
  for (const { place, language, mark = "" } of blocks) {
    assert.match(`${language} ${mark}`.trim(), /^((ts|js)( run| scripted)?|json|sh|text)$/, place);
  }
});

const project = testPrograms(blocks);

// These start the `claude` on their PATH, which here is the pinned one behind a scripted model.
for (const { place } of blocks.filter(({ mark }) => mark === "scripted")) {
  test(`${place} gets its prompt to the model`, async (t) => {
    const model = await scriptedModel("Done.", { binPath: claudeBin });
    t.after(model.close);
    const home = workFolder(t);
    symlinkSync(model.binPath, join(home, "claude"));
    const options = { cwd: workFolder(t), env: { HOME: home, PATH: `${home}:/usr/bin:/bin` } };
    await promisify(execFile)(process.execPath, [join(project.folder, `out/${place}.mjs`)], options);
    assert.notEqual(model.requests.length, 0);
  });
}

for (const { place, code } of written("json")) {
  test(`${place} is JSON, and any limits block in it is sound`, () => {
    const value = JSON.parse(code);
    const block = [value, value.limits].find((each) => each?.pools);
    if (block === undefined) return;
    limitsSchema.parse(block);
    assert.deepEqual(checkLimits(parseLimits(block), { now: new Date(0) }), []);
  });
}

// These install, build, test and publish, so they are parsed and their operands looked up.
for (const { place, code } of written("sh")) {
  test(`${place} parses, and names scripts and files that exist`, () => {
    execFileSync("sh", ["-n"], { input: code });
    for (const [, script] of code.matchAll(/\bnpm (?:run (?:--?\S+ )*|(?=start|test))([\w:-]+)/g)) {
      assert.ok(script in manifest.scripts, script);
    }
    for (const [path] of code.matchAll(/(?<![\w/])(?:examples|scripts|bench|__test__|\.ci)\/[\w./-]+/g)) {
      assert.ok(existsSync(join(projectRoot, path)), path);
    }
  });
}
