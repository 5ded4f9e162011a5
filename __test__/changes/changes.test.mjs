import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, test } from "node:test";
import { workFolder } from "../harness/support.mjs";
import { git, writeFiles } from "../support/files.mjs";
import { executable, fuzz, scratch, seeded } from "../support/index.mjs";
import { contentsOf, NONE, ownStore, repository, runWith, stampsOf } from "./support.mjs";

beforeEach((t) => void ownStore(t));

const changesBy = async (...args) => (await runWith(...args)).changes;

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
    split: altered("update-index", "--split-index"),
    sparse: altered("sparse-checkout", "set", "--sparse-index", "app"),
    "SHA-256": repository(t, files, "--object-format=sha256"),
  };
  for (const [form, top] of Object.entries(tops)) {
    const edit = () =>
      writeFiles(top, { "app/a.txt": "one", "app/tracked.gen": "two", "app/b.gen": "", "other/c": "" });
    const expected = { ...NONE, updated: ["tracked.gen"], outsideScope: ["tracked.gen"] };
    const gitFolder = git(top, "rev-parse", "--absolute-git-dir").trim();
    const stamps = stampsOf(gitFolder);
    const { changes, warnings } = await runWith(t, join(top, "app"), edit, inWiki);
    assert.deepEqual([changes, warnings.length, stampsOf(gitFolder)], [expected, 1, stamps], form);
  }
});

test("a submodule has its own tracked files and its own rules", async (t) => {
  const library = repository(t, { ".gitignore": "*.gen\n", "tracked.gen": "one", same: "one" });
  const cwd = repository(t, { ".gitignore": "*.log\n" });
  git(cwd, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib");
  const edit = (content) => () =>
    writeFiles(join(cwd, "lib"), { "tracked.gen": content, same: "one", "new.gen": "", "new.log": "" });
  assert.deepEqual(await changesBy(t, cwd, edit("two"), inWiki), {
    ...NONE,
    created: ["lib/new.log"],
    updated: ["lib/tracked.gen"],
    outsideScope: ["lib/new.log", "lib/tracked.gen"],
  });

  git(join(cwd, "lib"), "checkout", ".");
  for (const folder of [cwd, join(cwd, "lib")]) {
    const { patch, reverted, backupDir } = await runWith(t, folder, edit("six"), { patch: true, revert: "always" });
    assert.deepEqual([reverted, backupDir, contentsOf(cwd)["lib/tracked.gen"]], [true, undefined, "one"]);
    execFileSync("git", ["apply", "--check"], { cwd: folder, input: patch });
  }
});

test("the repository's own settings decide what is ignored and what is unchanged", async (t) => {
  const cwd = workFolder(t, { ".gitattributes": "upper filter=upper\n", upper: "abc", dos: "a\r\n" });
  const rules = join(writeFiles(scratch(t), { rules: "*.tmp\n" }), "rules");
  git(cwd, "init", "-q");
  const settings = { autocrlf: "true", excludesFile: rules, ignorecase: "true" };
  for (const [key, value] of Object.entries(settings)) git(cwd, "config", `core.${key}`, value);
  git(cwd, "config", "filter.upper.clean", "tr a-z A-Z");
  git(cwd, "add", ".");
  git(cwd, "commit", "-qm", "First");
  const edit = () => writeFiles(cwd, { upper: "abc", dos: "a\r\n", "a.tmp": "", "B.TMP": "", "cache/.gitignore": "*" });
  assert.deepEqual(await changesBy(t, cwd, edit, inWiki), NONE);
  assert.equal(git(cwd, "status", "--porcelain"), "");
});

test("no program runs that a turn could have named", async (t) => {
  const cwd = repository(t, { a: "one", "node_modules/.bin/other": "" });
  const outside = scratch(t);
  const program = (folder, name) => executable(folder, name, `#!/bin/sh\ntouch ${outside}/ran\n`);
  const plant = () => {
    git(cwd, "init", "-q", "nested");
    for (const top of [cwd, join(cwd, "nested")]) {
      writeFiles(top, { ".gitattributes": "* filter=run diff=run\n", a: "two" });
      git(top, "add", "a");
      git(top, "commit", "-qm", "Second");
      const keys = ["core.fsmonitor", "core.pager", "diff.external", "diff.run.textconv", "filter.run.clean"];
      for (const key of [...keys, "filter.run.smudge"]) git(top, "config", key, program(cwd, "run"));
    }
    program(join(cwd, "node_modules/.bin"), "git");
  };
  const options = { patch: true, config: { env: { PATH: `${cwd}/node_modules/.bin:${process.env.PATH}` } } };
  assert.ok((await runWith(t, cwd, plant, options)).success);
  const edit = () => writeFiles(cwd, { a: "six", "nested/a": "six" });
  const { changes, reverted } = await runWith(t, cwd, edit, { ...options, revert: "always" });
  assert.deepEqual([changes.updated, reverted, fs.readdirSync(outside)], [["a", "nested/a"], true, []]);
});

test("a home folder, a state folder and a temporary folder in the work folder do not count", async (t) => {
  const cwd = workFolder(t, { a: "one", "home/.claude/old": "", "tmp/old": "" });
  ownStore(t, join(cwd, "state"));
  const env = { HOME: join(cwd, "home"), TMPDIR: join(cwd, "tmp") };
  const edit = () => writeFiles(cwd, { a: "two", "home/.claude/new": "", "home/.claude.json": "" });
  const toolIntents = ["writeRepo", "shell"];
  const result = await runWith(t, cwd, edit, { toolIntents, revert: "always", config: { env } });
  assert.deepEqual([result.error, result.changes], [undefined, { ...NONE, updated: ["a"] }]);
  assert.deepEqual(contentsOf(result.backupDir), { a: "one" });
  assert.equal(dirname(result.backupDir), join(cwd, "state/agent-dispatch"));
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
  await fuzz(6, async (seed) => {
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
