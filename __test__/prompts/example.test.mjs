import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { claudeBin, codexBin } from "../support/clis.mjs";
import { projectRoot, scratch } from "../support/index.mjs";

const CHANGES = `summary
  build: created .almanac/README.md, created .almanac/pages/retries.md
  absorb: updated .almanac/pages/retries.md
  garden: updated .almanac/README.md
`;

async function runExample(t, ...args) {
  const env = { PATH: process.env.PATH, HOME: scratch(t), TMPDIR: scratch(t) };
  const { stdout } = await promisify(execFile)(process.execPath, ["examples/wiki.mjs", ...args], {
    cwd: projectRoot,
    env,
  });
  assert.ok(stdout.includes(CHANGES), stdout);
  assert.doesNotMatch(stdout, /failed|denied|warning/);
  assert.deepEqual(readdirSync(env.TMPDIR), []);
  return stdout;
}

test("the wiki example builds, absorbs and gardens on Claude", async (t) => {
  const stdout = await runExample(t, "--bin", claudeBin);
  assert.match(stdout, /\[reviewer\] finished/);
  assert.match(stdout, /total: \d+ output tokens, about \$0\.\d*[1-9]/);
});

test("the wiki example does the same on Codex", async (t) => {
  assert.match(await runExample(t, "--provider", "codex", "--bin", codexBin), /cost not reported/);
});
