import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runOn, standIn, workFolder } from "../harness/support.mjs";
import { git, writeFiles } from "../support/files.mjs";
import { fuzz, scratch, seeded } from "../support/index.mjs";

const NONE = { created: [], updated: [], deleted: [], outsideScope: [] };

/** The `changes` of a run during which `edit` happens. */
async function changesBy(t, cwd, edit, options = {}) {
  const { binPath } = standIn(t, async (cli) => {
    const input = { tool_name: "Read", tool_input: { file_path: "any" }, hook_event_name: "PreToolUse" };
    await cli.ask({ subtype: "hook_callback", tool_use_id: "call", input });
    cli.result();
  });
  let edited;
  const canUseTool = () => {
    edited = (async () => edit())();
    return { allow: true };
  };
  const { result } = await runOn(binPath, { cwd, toolIntents: ["readRepo", "writeRepo"], canUseTool, ...options });
  assert.ok(edited, result.error);
  await edited;
  return result.changes;
}

function repository(t, files, ...initFlags) {
  const cwd = workFolder(t, files);
  git(cwd, "init", "-q", ...initFlags);
  git(cwd, "add", "-f", ".");
  git(cwd, "commit", "-qm", "First");
  return cwd;
}

const inWiki = { toolIntents: ["readRepo", "writeWiki"] };

for (const [name, folderWith] of [
  ["a repository", repository],
  ["a plain folder", workFolder],
]) {
  test(`in ${name}, content, kind and the executable bit count, and times do not`, async (t) => {
    const names = ["edited", "disguised", "rewritten", "touched", "mode", "to-link", "to-folder", "moved", "dir/gone"];
    const cwd = folderWith(t, Object.fromEntries(names.map((file) => [file, "one"])));
    const at = (file) => join(cwd, file);
    fs.utimesSync(at("disguised"), 1000, 1000);
    fs.symlinkSync("edited", at("link"));
    const changes = await changesBy(t, cwd, () => {
      for (const file of ["to-link", "to-folder", "dir", "link"]) fs.rmSync(at(file), { recursive: true });
      writeFiles(cwd, { edited: "longer", disguised: "two", rewritten: "one", "to-folder/a": "", "é \n.md": "" });
      fs.utimesSync(at("disguised"), 1000, 1000);
      fs.utimesSync(at("touched"), 5, 5);
      fs.chmodSync(at("mode"), 0o755);
      fs.symlinkSync("one", at("to-link"));
      fs.symlinkSync("mode", at("link"));
      fs.renameSync(at("moved"), at("arrived"));
      fs.mkdirSync(at("empty"));
    });
    assert.deepEqual(changes, {
      created: ["arrived", "to-folder/a", "é \n.md"],
      updated: ["disguised", "edited", "link", "mode", "to-link"],
      deleted: ["dir/gone", "moved", "to-folder"],
      outsideScope: [],
    });
  });
}

test("a file that was already dirty counts only if it changes again", async (t) => {
  const cwd = repository(t, { left: "one", again: "one", reverted: "one", restored: "one" });
  writeFiles(cwd, { left: "two", again: "two", reverted: "two", untracked: "one", "untracked-left": "one" });
  fs.rmSync(join(cwd, "restored"));
  const changes = await changesBy(t, cwd, () => {
    writeFiles(cwd, { again: "six", reverted: "one", restored: "one", untracked: "two" });
    git(cwd, "add", ".");
    git(cwd, "commit", "-qm", "Second");
  });
  assert.deepEqual(changes, { ...NONE, created: ["restored"], updated: ["again", "reverted", "untracked"] });
});

test("ignored files count inside the scope or when tracked, and not otherwise", async (t) => {
  const rules = { ".gitignore": "\ufeffbuild/\r\n*.log\r\n!keep.log\r\n.almanac/\r\n", "sub/.gitignore": "/local\n" };
  const cwd = repository(t, { ...rules, "build/tracked": "one" });
  writeFiles(cwd, { ".git/info/exclude": "private\n" });
  const files = ["build/out", "a.log", "sub/local", "private", "keep.log", "local", "build/tracked", ".almanac/a.log"];
  const write = () => writeFiles(cwd, Object.fromEntries(files.map((file) => [file, "two"])));
  assert.deepEqual(await changesBy(t, cwd, write, inWiki), {
    ...NONE,
    created: [".almanac/a.log", "keep.log", "local"],
    updated: ["build/tracked"],
    outsideScope: ["build/tracked", "keep.log", "local"],
  });
});

test("editing the ignore rules hides no change, and makes no old file look new", async (t) => {
  const cwd = repository(t, { ".gitignore": "old\n" });
  writeFiles(cwd, { old: "" });
  const edit = () => writeFiles(cwd, { ".gitignore": "new\n", new: "" });
  const changes = await changesBy(t, cwd, edit, inWiki);
  assert.deepEqual([changes.created, changes.updated], [["new"], [".gitignore"]]);
});

test("every form of index, a linked work tree and a folder below the top give the same answer", async (t) => {
  const files = { ".gitignore": "*.gen\n", "app/a.txt": "one", "app/tracked.gen": "one", "other/b.txt": "one" };
  const altered = (...args) => {
    const top = repository(t, files);
    git(top, ...args);
    return top;
  };
  const linked = join(scratch(t), "linked");
  altered("worktree", "add", "-q", linked);
  const tops = {
    linked,
    "version 3": altered("update-index", "--skip-worktree", "app/a.txt"),
    "version 4": altered("update-index", "--index-version", "4"),
    "SHA-256": repository(t, files, "--object-format=sha256"),
  };
  for (const [form, top] of Object.entries(tops)) {
    const edit = () =>
      writeFiles(top, { "app/a.txt": "one", "app/tracked.gen": "two", "app/b.gen": "", "other/c": "" });
    const expected = { ...NONE, updated: ["tracked.gen"], outsideScope: ["tracked.gen"] };
    assert.deepEqual(await changesBy(t, join(top, "app"), edit, inWiki), expected, form);
  }
});

test("a hostile folder neither hangs the look nor gets a program run", async (t) => {
  const cwd = repository(t, { a: "one", ".gitattributes": "* filter=run\n" });
  const outside = scratch(t);
  for (const key of ["core.fsmonitor", "filter.run.clean"]) git(cwd, "config", key, `touch ${outside}/ran`);
  fs.rmSync(join(cwd, ".git/index"));
  execFileSync("mkfifo", [".gitignore", ".git/index"], { cwd });
  fs.symlinkSync(".", join(cwd, "loop"));
  fs.symlinkSync(outside, join(cwd, "out"));
  const changes = await changesBy(t, cwd, () =>
    writeFiles(cwd, { a: "two", "out/b": "", ".claude/settings.json": "" }),
  );
  const settings = [".claude/settings.json"];
  assert.deepEqual(changes, { ...NONE, created: settings, updated: ["a"], outsideScope: settings });
  assert.deepEqual(fs.readdirSync(outside), ["b"]);
});

test("fuzz: random edits are listed exactly, even with a damaged index", async (t) => {
  const cwd = repository(t, { a: "one", "b/a": "one", "b/c/a": "one" });
  const held = new Map(["a", "b/a", "b/c/a"].map((file) => [file, "one"]));
  const index = fs.readFileSync(join(cwd, ".git/index"));
  await fuzz(12, async (seed) => {
    const random = seeded(seed * 7919);
    const damaged = Buffer.from(index);
    damaged[random.below(damaged.length)] = random.below(256);
    fs.writeFileSync(join(cwd, ".git/index"), seed % 2 ? damaged : index.subarray(0, random.below(index.length)));
    const before = new Map(held);
    const changes = await changesBy(t, cwd, () => {
      for (let edits = 0; edits < 8; edits += 1) {
        const file = random.pick(["", "b/", "b/c/", "b.d/"]) + random.pick(["a", "A2", "b-"]);
        fs.rmSync(join(cwd, file), { force: true });
        held.delete(file);
        if (random.below(3) > 0) held.set(file, random.pick(["one", "two", ""]));
        if (held.has(file)) writeFiles(cwd, { [file]: held.get(file) });
      }
    });
    const those = (files, holds) => [...files.keys()].filter(holds).sort();
    const expected = {
      created: those(held, (file) => !before.has(file)),
      updated: those(held, (file) => before.has(file) && before.get(file) !== held.get(file)),
      deleted: those(before, (file) => !held.has(file)),
    };
    assert.deepEqual(changes, { ...NONE, ...expected }, `seed ${seed}`);
  });
});
