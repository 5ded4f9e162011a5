import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { runOn, standIn, workFolder } from "../harness/support.mjs";
import { git, writeFiles } from "../support/files.mjs";
import { eventually, projectRoot, scratch } from "../support/index.mjs";
import { contentsOf, NONE, ownStore, repository, runWith, treeOf, WRITER, waitingCli } from "./support.mjs";

const UNCOMMITTED = { dirty: "edited", untracked: "new", "dev.db": "rows" };
const WIPED = { clean: "", dirty: "", untracked: "", "dev.db": "" };

function workInProgress(t) {
  return writeFiles(repository(t, { ".gitignore": "*.db\n", clean: "one", dirty: "one" }), UNCOMMITTED);
}

/** The arguments for a Node that makes one run and prints its result. */
function host(binPath, options) {
  const run = { prompt: { userPrompt: "Go." }, ...WRITER, ...options };
  const source = `const { createHarness } = require("@titan-design/agent-dispatch/harness");
    const harness = createHarness(${JSON.stringify({ provider: "claude", binPath })});
    harness.run(${JSON.stringify(run)}).then((result) => console.log(JSON.stringify(result)));`;
  return [process.execPath, "--input-type=commonjs", "-e", source];
}

const inShell = (script, command, before = []) => {
  const [program, ...args] = [...before, "sh", "-ec", script, "sh", ...command];
  return execFileSync(program, args, { cwd: projectRoot, encoding: "utf8" });
};

test("by default a private backup holds what git could not give back, and nothing else is left", async (t) => {
  const [store, cwd] = [ownStore(t), workInProgress(t)];
  const { backupDir, ...result } = await runWith(t, cwd, () => writeFiles(cwd, WIPED));
  assert.deepEqual(contentsOf(backupDir), UNCOMMITTED);
  assert.deepEqual([fs.statSync(store).mode & 0o777, fs.statSync(backupDir).mode & 0o777], [0o700, 0o700]);
  assert.deepEqual(fs.readdirSync(store), [basename(backupDir)]);
  assert.deepEqual([result.patch, result.reverted, result.discardedDir], [undefined, undefined, undefined]);
});

test("a clean repository has nothing copied, and a turn that changes nothing has an empty patch", async (t) => {
  const [store, cwd] = [ownStore(t), repository(t, { a: "one", "b/c": "two" })];
  const result = await runWith(t, cwd, () => assert.deepEqual(contentsOf(store), {}), { patch: true });
  assert.deepEqual([result.changes, result.patch, result.backupDir, fs.readdirSync(store)], [NONE, "", undefined, []]);
});

for (const failure of ["timeout", "aborted"]) {
  test(`a turn that ends as ${failure} is backed up and reverted`, async (t) => {
    ownStore(t);
    const [cwd, cli, controller] = [workInProgress(t), waitingCli(t), new AbortController()];
    const earlier = treeOf(cwd);
    const options = { cwd, ...WRITER, revert: "on-failure", timeoutMs: 2500, signal: controller.signal };
    const run = runOn(cli.binPath, options);
    await cli.prompted();
    writeFiles(cwd, WIPED);
    if (failure === "aborted") controller.abort();
    const { result } = await run;
    assert.deepEqual([result.failure, result.reverted, treeOf(cwd)], [failure, true, earlier]);
    assert.deepEqual([contentsOf(result.backupDir), contentsOf(result.discardedDir)], [UNCOMMITTED, WIPED]);
  });
}

test("on-failure leaves the work of a turn that succeeded", async (t) => {
  ownStore(t);
  const cwd = workInProgress(t);
  const { reverted } = await runWith(t, cwd, () => writeFiles(cwd, WIPED), { revert: "on-failure" });
  assert.deepEqual([reverted, contentsOf(cwd).dirty], [undefined, ""]);
});

test("when the host is killed, the whole checkpoint stays", async (t) => {
  const [store, cwd, cli] = [ownStore(t), workInProgress(t), waitingCli(t)];
  const [node, ...args] = host(cli.binPath, { cwd });
  const child = spawn(node, args, { cwd: projectRoot, stdio: "ignore" });
  t.after(() => child.kill("SIGKILL"));
  await cli.prompted();
  writeFiles(cwd, WIPED);
  child.kill("SIGKILL");
  await once(child, "exit");
  assert.deepEqual(
    fs.readdirSync(store).map((name) => contentsOf(join(store, name))),
    [UNCOMMITTED],
  );
});

test("a checkpoint that cannot be made stops the run before the prompt", (t) => {
  const [store, cwd, cli] = [ownStore(t), workFolder(t, { large: Buffer.alloc(4 << 20) }), waitingCli(t)];
  const result = JSON.parse(inShell('ulimit -f 1024; exec "$@"', host(cli.binPath, { cwd })));
  assert.match(result.error, /^no checkpoint could be made.*large.*File too large/);
  assert.deepEqual([result.failure, cli.wasPrompted(), fs.readdirSync(store)], ["cli", false, []]);
});

const canMount = spawnSync("unshare", ["-rm", "true"]).status === 0;

test("the earlier contents survive a turn that fills the disk", { skip: !canMount }, (t) => {
  const disk = scratch(t);
  ownStore(t, join(disk, "state"));
  const { binPath } = standIn(t, (cli) => {
    const fs = require("node:fs");
    fs.writeFileSync("notes", "");
    try {
      for (let file = 0; ; file += 1) fs.writeFileSync(`filler-${file}`, Buffer.alloc(4096));
    } catch {
      cli.result();
    }
  });
  // It runs out of blocks, and then of inodes.
  for (const size of ["size=256k", "nr_inodes=64"]) {
    const script = `mount -t tmpfs -o ${size} none ${disk}; mkdir ${disk}/work; echo mine > ${disk}/work/notes
      "$@"; grep -rl mine ${disk}/state`;
    const output = inShell(script, host(binPath, { cwd: join(disk, "work") }), ["unshare", "-rm"]);
    const [result, ...copies] = output.trim().split("\n");
    assert.deepEqual(copies, [join(JSON.parse(result).backupDir, "notes")], size);
  }
});

test("a folder that cannot be read is reported, and its files are not taken for deleted", (t) => {
  const [cwd, state] = [workFolder(t, { "locked/a": "one", "shut/a": "two" }), scratch(t)];
  ownStore(t, state);
  const { binPath } = standIn(t, (cli) => {
    require("node:fs").chmodSync("shut", 0);
    cli.result();
  });
  fs.chmodSync(join(cwd, "locked"), 0);
  // Root reads any folder, unless it gives that power up.
  const asUser = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
  const result = JSON.parse(inShell('exec "$@"', host(binPath, { cwd, revert: "always" }), asUser));
  for (const name of ["locked", "shut"]) fs.chmodSync(join(cwd, name), 0o700);
  assert.deepEqual([result.changes, result.reverted], [NONE, false]);
  assert.match(result.warnings.join("\n"), /"locked" cannot be read.*\n.*"shut" cannot be read/);
  assert.deepEqual(contentsOf(result.backupDir), { "shut/a": "two" });
});

test("with `.git` gone, the changes are still exact, and what only git had is named", async (t) => {
  ownStore(t);
  const cwd = workInProgress(t);
  const edit = () => fs.rmSync(join(writeFiles(cwd, WIPED), ".git"), { recursive: true });
  const result = await runWith(t, cwd, edit, { patch: true, revert: "on-failure" });
  assert.deepEqual([result.changes.updated, result.patch], [Object.keys(WIPED).sort(), undefined]);
  assert.match(result.error, /^no patch could be made/);
  assert.match(result.warnings.join(), /could not revert "clean"/);
  assert.deepEqual([result.reverted, contentsOf(cwd)], [false, { ".gitignore": "*.db\n", clean: "", ...UNCOMMITTED }]);
});

test("what the agent staged and committed stays so after a revert", async (t) => {
  ownStore(t);
  const cwd = repository(t, { a: "one", b: "one" });
  const edit = () => {
    git(writeFiles(cwd, { a: "two" }), "commit", "-qam", "Second");
    git(writeFiles(cwd, { b: "two" }), "add", "b");
  };
  await runWith(t, cwd, edit, { revert: "always" });
  assert.deepEqual(contentsOf(cwd), { a: "one", b: "one" });
  assert.equal(git(cwd, "status", "--porcelain"), " M a\nMM b\n");
});

test("a person's change outside the scope is kept, warned of, and left out of the patch", async (t) => {
  ownStore(t);
  const cwd = repository(t, { "docs/a.md": "one", "src/a.js": "one" });
  const edit = () => writeFiles(cwd, { "docs/a.md": "two", "src/a.js": "mine", "src/new/b.js": "mine" });
  const result = await runWith(t, cwd, edit, { writeScope: ["docs"], patch: true, revert: "always" });
  assert.deepEqual([result.success, result.reverted], [true, true]);
  assert.deepEqual(contentsOf(cwd), { "docs/a.md": "one", "src/a.js": "mine", "src/new/b.js": "mine" });
  assert.match(result.warnings.join(), /2 files changed outside the write scope/);
  assert.doesNotMatch(result.patch, /src/);
});

test("a patch is not filtered for secrets, and a warning says that it holds one", async (t) => {
  ownStore(t);
  const secret = "made-up-4f9c2e7b1a8d3056";
  const cwd = writeFiles(repository(t, { ".gitignore": ".env\n" }), { ".env": `API_TOKEN=${secret}\n` });
  const { patch, warnings } = await runWith(t, cwd, () => writeFiles(cwd, { "a.js": `${secret}\n` }), { patch: true });
  assert.ok(patch.includes(`\n+${secret}\n`));
  assert.match(warnings.join(), /the patch adds what looks like a secret/);
});

test("with no git, every file is copied and reverted, and a patch is refused before the prompt", async (t) => {
  ownStore(t);
  const [cwd, config] = [workInProgress(t), { env: { PATH: scratch(t) } }];
  const earlier = treeOf(cwd);
  const result = await runWith(t, cwd, () => writeFiles(cwd, WIPED), { revert: "always", config });
  assert.deepEqual([treeOf(cwd), contentsOf(result.backupDir)], [earlier, { clean: "one", ...UNCOMMITTED }]);
  assert.match(result.warnings.join(), /git is not on PATH/);

  const cli = waitingCli(t);
  const refused = await runOn(cli.binPath, { cwd, ...WRITER, patch: true, config });
  assert.match(refused.result.error, /patch needs git/);
  assert.equal(cli.wasPrompted(), false);
});

test("backups go in the temporary folder when the state folder cannot be written, or the turn could delete it", async (t) => {
  const [cwd, env] = [workInProgress(t), { TMPDIR: scratch(t) }];
  for (const state of [join(writeFiles(scratch(t), { file: "" }), "file"), join(cwd, "state")]) {
    const config = { env: { ...env, XDG_STATE_HOME: state } };
    const { backupDir } = await runWith(t, cwd, () => fs.appendFileSync(join(cwd, "dirty"), "!"), { config });
    assert.equal(dirname(dirname(backupDir)), env.TMPDIR);
  }
});

test("a backup is removed after 14 days", async (t) => {
  const [store, cwd] = [ownStore(t), workInProgress(t)];
  const backUp = async () => (await runWith(t, cwd, () => fs.appendFileSync(join(cwd, "dirty"), "!"))).backupDir;
  const [old, recent, other] = [await backUp(), await backUp(), writeFiles(join(store, "other"), { a: "" })];
  for (const [folder, days] of [
    [old, 14.1],
    [recent, 13.9],
    [other, 100],
  ]) {
    const then = Date.now() / 1000 - days * 86_400;
    fs.utimesSync(folder, then, then);
  }
  const kept = [recent, other, await backUp()].map((folder) => basename(folder)).sort();
  await eventually(() => fs.readdirSync(store).length === kept.length);
  assert.deepEqual(fs.readdirSync(store).sort(), kept);
});

test("in a session each turn has its own changes and backup, and an unchanged file is copied once", async (t) => {
  const [store, cwd, cli] = [ownStore(t), workInProgress(t), waitingCli(t)];
  const harness = createHarness({ provider: "claude", binPath: cli.binPath });
  const session = await harness.open({ cwd, ...WRITER });
  t.after(() => session.close());
  const copies = new Set();
  for (let turn = 1, earlier = UNCOMMITTED.dirty; turn <= 20; earlier = `turn ${turn++}`) {
    const { result } = session.send("Go.");
    await cli.prompted();
    const checkpoint = fs.readdirSync(store).find((name) => name.startsWith("checkpoint-"));
    copies.add(fs.statSync(join(store, checkpoint, "dev.db"), { bigint: true }).ctimeNs);
    writeFiles(cwd, { dirty: `turn ${turn}` });
    cli.answer();
    const { changes, backupDir } = await result;
    assert.deepEqual([changes, contentsOf(backupDir)], [{ ...NONE, updated: ["dirty"] }, { dirty: earlier }]);
  }
  await session.close();
  assert.equal(copies.size, 1);
  assert.deepEqual(
    fs.readdirSync(store).filter((name) => !name.startsWith("backup-")),
    [],
  );
});
