// What shell commands write, on the real CLIs.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { beforeEach, test } from "node:test";
import { promisify } from "node:util";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeModel, runOn } from "../harness/support.mjs";
import { claudeBin, codexBin } from "../support/clis.mjs";
import { git, writeFiles } from "../support/files.mjs";
import { projectRoot, scratch } from "../support/index.mjs";
import { contentsOf, ownStore, repository, treeOf } from "./support.mjs";

beforeEach((t) => void ownStore(t));

const toolIntents = ["readRepo", "writeRepo", "shell"];
const commands = (...scripts) => [...scripts.map((run) => ({ toolCalls: [{ run }] })), "Done."];

for (const [provider, binPath] of Object.entries({ claude: claudeBin, codex: codexBin })) {
  test(`on ${provider}, an uncommitted edit that a command wipes is in the backup`, async (t) => {
    const cwd = writeFiles(repository(t, { f: "committed\n" }), { f: "a day's work\n" });
    const model = await scriptedModel(commands("git show HEAD:f > f"), { provider, binPath });
    t.after(model.close);
    // Where there are no user namespaces, Codex runs only with these.
    const open = { network: true, unconfinedReads: true };
    const { result } = await runOn(model.binPath, { cwd, toolIntents, patch: true, config: { provider }, ...open });
    assert.deepEqual([result.error, contentsOf(cwd)], [undefined, { f: "committed\n" }]);
    assert.deepEqual(contentsOf(result.backupDir), { f: "a day's work\n" });
    assert.match(result.patch, /^-a day's work\n\+committed\n$/m);
  });
}

test("a command that leaves the scope fails the run, and on-failure undoes it, ignored files too", async (t) => {
  const script = "echo two | tee docs/a.md src/a.js dev.db; mkdir dist; touch dist/out";
  const cwd = repository(t, { ".gitignore": "*.db\ndist\n", "docs/a.md": "one", "src/a.js": "one", "make.sh": script });
  const earlier = treeOf(writeFiles(cwd, { "dev.db": "rows" }));
  const model = await claudeModel(t, commands("sh make.sh"));
  const options = { cwd, toolIntents, writeScope: ["docs"], sandbox: false, revert: "on-failure" };
  const { result } = await runOn(model.binPath, options);
  assert.deepEqual([result.failure, result.changes.outsideScope, result.reverted], ["scope", ["src/a.js"], true]);
  assert.deepEqual([treeOf(cwd), contentsOf(result.backupDir)], [earlier, { "dev.db": "rows" }]);
});

test("a person's edit to a file that confined commands cannot write does not fail the run", async (t) => {
  const cwd = repository(t, { "docs/a.md": "one", "src/a.js": "one" });
  const answer = () => {
    writeFiles(cwd, { "src/a.js": "mine" });
    return "Done.";
  };
  const model = await claudeModel(t, [{ toolCalls: [{ run: "echo two > docs/a.md" }] }, answer]);
  const { result } = await runOn(model.binPath, { cwd, toolIntents, writeScope: ["docs"], revert: "always" });
  assert.deepEqual([result.error, result.changes.updated], [undefined, ["docs/a.md", "src/a.js"]]);
  assert.deepEqual(contentsOf(cwd), { "docs/a.md": "one", "src/a.js": "mine" });
});

test("with file tools alone, a revert keeps a person's edits inside the scope too", async (t) => {
  const cwd = repository(t, { old: "one", theirs: "one" });
  const answer = () => {
    writeFiles(cwd, { theirs: "mine", "notes/new": "mine" });
    return "Done.";
  };
  const calls = [
    { write: join(cwd, "new/page"), content: "two\n" },
    { tool: "move_file", input: { from: "old", to: "moved" } },
  ];
  const model = await claudeModel(t, [{ toolCalls: calls }, answer]);
  const { result } = await runOn(model.binPath, { cwd, toolIntents: ["writeRepo"], patch: true, revert: "always" });
  assert.deepEqual([result.changes.created, result.reverted], [["moved", "new/page", "notes/new"], true]);
  assert.deepEqual(Object.keys(treeOf(cwd)).sort(), ["notes", "notes/new", "old", "theirs"]);
  assert.equal(contentsOf(cwd).theirs, "mine");
  assert.doesNotMatch(result.patch, /mine/);
});

test("the CI-fix example prints a patch that makes the check pass, and leaves the tree as it was", async (t) => {
  const example = join(projectRoot, "examples/ci-fix.mjs");
  assert.ok(fs.readFileSync(example, "utf8").split("\n").length < 60);
  const cwd = writeFiles(repository(t, { "sum.js": "a - b\n" }), { "notes.txt": "mine" });
  const earlier = treeOf(cwd);
  const model = await claudeModel(t, commands("echo 'a + b' > sum.js"));
  const fix = () =>
    promisify(execFile)(process.execPath, [example, "--bin", model.binPath, "grep -F + sum.js"], { cwd });
  const { stdout } = await fix();
  assert.deepEqual(treeOf(cwd), earlier);
  git(cwd, "apply", join(writeFiles(scratch(t), { patch: stdout }), "patch"));
  assert.deepEqual(await fix(), { stdout: "", stderr: "The check passes already.\n" });
});
