import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { workFolder } from "../harness/support.mjs";
import { git } from "../support/files.mjs";
import { fuzz, scratch, seeded } from "../support/index.mjs";
import { contentsOf, NONE, ownStore, rawPath, runWith, stampsOf, treeOf } from "./support.mjs";

// One character for each byte. macOS takes no name that is not UTF-8.
const ODD_NAMES = ["a b", "-n", ":top", "*", 'q"\\', "new\nline", "tab\t", "\xe6\x97\xa5", "HEAD"];
const NAMES = ["a", "b", "c.log", "private", ...ODD_NAMES, ...(process.platform === "linux" ? ["caf\xe9"] : [])];
const FOLDERS = ["", "", "a/", "a/b/", "a b/", "private/"];
const CONTENTS = [
  "",
  "one\n",
  "two\n",
  "no end",
  "dos\r\nlines\r\n",
  "\0\x01\xff",
  "caf\xe9\n",
  "\xef\xbb\xbfbom\n",
  "-- \n",
];
const RULES = "*.log\nprivate\n";

const isIgnored = (name) => /(^|\/)(c\.log|private)(\/|$)/.test(name);
const asText = (name) => Buffer.from(name, "latin1").toString();
const where = (tree, holds) => Object.fromEntries(Object.entries(tree).filter(([name, entry]) => holds(name, entry)));

function remove(cwd, name) {
  const entries = Object.entries(treeOf(cwd)).filter(([other]) => other === name || other.startsWith(`${name}/`));
  for (const [other, entry] of entries.reverse()) (entry.isFolder ? fs.rmdirSync : fs.unlinkSync)(rawPath(cwd, other));
}

/** Makes way for a new entry called `name`, whatever is there or above it. */
function clear(cwd, name) {
  for (const folder of [dirname(dirname(name)), dirname(name)]) {
    if (folder === "." || treeOf(cwd)[folder]?.isFolder) continue;
    remove(cwd, folder);
    fs.mkdirSync(rawPath(cwd, folder));
  }
  remove(cwd, name);
  return rawPath(cwd, name);
}

function editAtRandom(cwd, random, count) {
  const content = () => Buffer.from(random.pick(CONTENTS).repeat(random.pick([1, 1, 40])), "latin1");
  for (let edits = 0; edits < count; edits += 1) {
    const tree = where(treeOf(cwd), (name) => name !== ".gitignore");
    const fresh = random.pick(FOLDERS) + random.pick(NAMES);
    const any = random.pick(Object.keys(tree)) ?? fresh;
    const file = random.pick(Object.keys(where(tree, (_, entry) => "content" in entry)));
    const create = () => fs.writeFileSync(clear(cwd, fresh), content());
    const ofFiles = [
      () => fs.writeFileSync(rawPath(cwd, file), content()),
      () => fs.appendFileSync(rawPath(cwd, file), content()),
      () => fs.writeFileSync(rawPath(cwd, file), fs.readFileSync(rawPath(cwd, file))),
      () => fs.writeFileSync(rawPath(cwd, file), fs.readFileSync(rawPath(cwd, file)).reverse()),
      () => fs.chmodSync(rawPath(cwd, file), random.pick([0o755, 0o644, 0o600])),
    ];
    random.pick([
      ...Array(5).fill(create),
      () => fs.writeFileSync(clear(cwd, any), content()),
      () => fs.symlinkSync(random.pick(["a", "../b", "nowhere"]), clear(cwd, random.pick([any, fresh]))),
      () => fs.mkdirSync(clear(cwd, fresh)),
      () => remove(cwd, any),
      ...(file === undefined ? [] : ofFiles),
    ])();
  }
}

/** Git's own account of what changes in `cwd` from now on, from a second repository. */
function watchWithGit(t, cwd) {
  const other = scratch(t);
  git(other, "init", "-q");
  const inOther = (...args) => git(cwd, `--git-dir=${other}/.git`, "--work-tree=.", ...args);
  inOther("add", "-A");
  const earlier = inOther("write-tree").trim();
  return () => {
    fs.rmSync(join(other, ".git/index"));
    inOther("add", "-A");
    const list = (kinds) => inOther("diff-index", "--cached", "-z", "--name-only", `--diff-filter=${kinds}`, earlier);
    const [created, updated, deleted] = ["A", "MT", "D"].map((kinds) => list(kinds).split("\0").slice(0, -1).sort());
    return { ...NONE, created, updated, deleted };
  };
}

for (const place of ["a repository", "a subfolder of a repository", "no repository"]) {
  test(`fuzz: in ${place}, random edits are listed, backed up, reverted and redone by the patch`, async (t) => {
    ownStore(t);
    await fuzz(6, async (seed) => {
      const random = seeded(seed * 7919 + place.length);
      const cwd = workFolder(t, { ".gitignore": RULES });
      const top = { "a repository": cwd, "a subfolder of a repository": dirname(cwd) }[place];
      editAtRandom(cwd, random, 25);
      let committed = {};
      if (top) {
        git(top, "init", "-q");
        git(top, "add", ".");
        git(top, "commit", "-qm", "First");
        committed = where(contentsOf(cwd), (name) => !isIgnored(name));
      }
      editAtRandom(cwd, random, 8);
      const [earlier, earlierContents] = [treeOf(cwd), contentsOf(cwd)];
      const gitStamps = () => top && stampsOf(join(top, ".git"));
      const [earlierStamps, askGit] = [gitStamps(), watchWithGit(t, cwd)];

      let later, laterContents, expected;
      const edit = () => {
        editAtRandom(cwd, random, 12);
        [later, laterContents, expected] = [treeOf(cwd), contentsOf(cwd), askGit()];
      };
      const result = await runWith(t, cwd, edit, { patch: true, revert: "always" });
      const check = (actual, wanted, what) => assert.deepEqual(actual, wanted, `seed ${seed}: ${what}`);
      check([result.error, result.warnings ?? [], result.reverted], [undefined, [], true], "the outcome");
      check(treeOf(cwd), earlier, "the reverted tree");
      check(gitStamps(), earlierStamps, ".git");

      const lists = Object.entries(result.changes).map(([how, all]) => [
        how,
        all.filter((it) => !isIgnored(it)).sort(),
      ]);
      check(Object.fromEntries(lists), expected, "the changes that git sees");
      const listed = Object.values(result.changes).flat();
      const differs = (name) => earlierContents[name] !== laterContents[name];
      for (const name of Object.keys({ ...earlierContents, ...laterContents }).filter(differs)) {
        assert.ok(listed.includes(asText(name)), `seed ${seed}: ${name} is not listed`);
      }

      const saved = (folder) => (folder ? contentsOf(folder) : {});
      const lost = where(earlierContents, (name, content) => differs(name) && committed[name] !== content);
      check(where(saved(result.backupDir), differs), lost, "the backup");
      check(where(saved(result.discardedDir), differs), where(laterContents, differs), "what the revert discarded");

      // A patch knows nothing of ignored files and empty folders, and one of those may be in a new file's way.
      const inPatch = (tree) => where(tree, (name, entry) => !entry.isFolder && !isIgnored(name));
      const isNeeded = (name) => Object.keys(inPatch(earlier)).some((file) => `${file}/`.startsWith(`${name}/`));
      for (const name of Object.keys(earlier)) if (!isNeeded(name)) remove(cwd, name);
      const patchFile = join(scratch(t), "patch");
      fs.writeFileSync(patchFile, result.patch);
      if (result.patch !== "") git(cwd, "apply", patchFile);
      const asGitSees = ([name, { mode, ...entry }]) => [name, { ...entry, isExecutable: mode & 0o100 }];
      const seen = (tree) => Object.fromEntries(Object.entries(tree).map(asGitSees));
      check(seen(where(treeOf(cwd), (_, entry) => !entry.isFolder)), seen(inPatch(later)), "the patched tree");
    });
  });
}
