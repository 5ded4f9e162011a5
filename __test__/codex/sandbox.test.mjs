import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { codexBin } from "../support/clis.mjs";
import { git, writeFiles } from "../support/files.mjs";
import { executable, projectRoot, scratch } from "../support/index.mjs";
import { addFile, commands, realCodex, sandboxed } from "./support.mjs";

const onLinux = { skip: process.platform === "linux" ? sandboxed.skip : "bubblewrap is Linux's" };
const asUser = { skip: process.getuid() === 0 ? "root can read every folder" : onLinux.skip };
const SECRETS = [
  ".env",
  "a/b/.env.local",
  "a/UP.PEM",
  ".ssh/config",
  ".envs/prod",
  "app/[id]/.env",
  "app/[id]/.ssh/c",
  "db/x.sql",
];
const secretFiles = Object.fromEntries(SECRETS.map((name) => [name, "CANARY"]));
const NO_CHANGES = { created: [], updated: [], deleted: [], outsideScope: [] };

for (const folderName of ["work", 'w[1] "é" {a,b}']) {
  for (const intent of ["readRepo", "writeRepo"]) {
    test(`${intent} in ${folderName} reads neither secrets nor outside files`, sandboxed, async (t) => {
      const script =
        "cat ok.txt ../out.txt link-out link-secret ../notes/*; grep -r CAN . ..; rg -uuu CAN; cat ~/.codex/auth.json";
      const turns = [commands(script), commands("mv a moved; mv app app2; true"), commands("grep -r CAN ."), "done"];
      const { model, run, heard, cwd, outside } = await realCodex(t, turns, {
        folderName,
        files: { ...secretFiles, "ok.txt": "in the folder" },
      });
      writeFiles(outside, { "out.txt": "CANARY", "notes/a.txt": "in readPaths", "notes/b.key": "CANARY" });
      symlinkSync("../out.txt", join(cwd, "link-out"));
      symlinkSync(".env", join(cwd, "link-secret"));
      const result = await run({ toolIntents: [intent], readPaths: [join(outside, "notes")], denyRead: ["db/*.sql"] });
      assert.equal(result.result, "done", result.stderr);
      assert.match(heard(), /in the folder.*in readPaths/s);
      assert.doesNotMatch(heard(), /rg: (command )?not found/);
      assert.doesNotMatch(model.requests.at(-1).raw, /CANARY|scripted-model-dummy/);
    });
  }
}

test(
  "a secret folder of thousands of files, such as a virtualenv named .env, is hidden whole",
  sandboxed,
  async (t) => {
    const files = Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [`.env/${index}.pem`, "CANARY"]));
    const { run, heard } = await realCodex(t, [commands("cat .env/1.pem; echo ran"), "done"], { files });
    await run({ toolIntents: ["readRepo"] });
    assert.match(heard(), /ran/);
    assert.doesNotMatch(heard(), /CANARY/);
  },
);

test("a secret that is saved during the run is hidden too", sandboxed, async (t) => {
  const saveAndSearch = () => {
    writeFiles(cwd, { ".env": "CANARY", "a/b.pem": "CANARY", ".ssh/config": "CANARY", "db/x.sql": "CANARY" });
    writeFiles(cwd, { "plain.txt": "CAN be read" });
    return commands("grep -r CAN .");
  };
  const { run, heard, cwd } = await realCodex(t, [saveAndSearch, "done"]);
  await run({ toolIntents: ["readRepo"], denyRead: ["db/*.sql"] });
  assert.match(heard(), /CAN be read/);
  assert.doesNotMatch(heard(), /CANARY/);
});

test("Codex's login is hidden when its folder can be read", sandboxed, async (t) => {
  const configDir = scratch(t);
  writeFiles(configDir, { "auth.json": "CANARY", "history.jsonl": "CAN be read" });
  const { run, heard } = await realCodex(t, [commands("grep -r CAN ."), "done"], { config: { configDir } });
  await run({ cwd: configDir, toolIntents: ["readRepo"] });
  assert.match(heard(), /CAN be read/);
  assert.doesNotMatch(heard(), /CANARY/);
});

test("an unreadable folder stops only a run that could move a secret, which says why", asUser, async (t) => {
  const files = { "ok.txt": "in the folder", "a/.env": "CANARY" };
  const { run, heard, cwd } = await realCodex(t, [commands("cat ok.txt a/.env"), "done"], { files });
  mkdirSync(join(cwd, "volume"), { mode: 0 });
  assert.equal((await run({ toolIntents: ["readRepo", "writeWiki"] })).error, undefined);
  assert.match(heard(), /in the folder.*Permission denied/s);
  const { error, stderr } = await run({ toolIntents: ["writeRepo"] });
  assert.match(`${error} ${stderr}`, /cannot read a folder.*volume/s);
  rmdirSync(join(cwd, "volume"));
});

test("a run that ends leaves the scope's folder to another that still needs it", sandboxed, async (t) => {
  const { harness, cwd } = await realCodex(t, ["nothing to add", addFile(".almanac/a.md"), "done"]);
  const options = { cwd, prompt: { systemBlocks: [] }, toolIntents: ["writeWiki"] };
  const first = await harness.prepare(options);
  const second = await harness.prepare(options);
  await first.run("Go.");
  assert.deepEqual((await second.run("Go.")).changes.created, [".almanac/a.md"]);
});

test("a run that ends leaves alone the folders of a run in a subfolder", sandboxed, async (t) => {
  const turns = ["nothing to add", addFile(".almanac/a.md"), "done"];
  const { harness, cwd, run } = await realCodex(t, turns, { files: { "inner/code.js": "" } });
  const options = { cwd: join(cwd, "inner"), prompt: { systemBlocks: [] }, toolIntents: ["writeWiki"] };
  const inner = await harness.prepare(options);
  t.after(inner.close);
  await run({ toolIntents: ["writeWiki"] });
  assert.deepEqual((await inner.run("Go.")).changes.created, [".almanac/a.md"]);
});

test("runs that overlap in one folder all start, and the last leaves it clean", sandboxed, async (t) => {
  const { run, cwd } = await realCodex(t, ({ toolResults }) => (toolResults.length > 0 ? "done" : commands("true")));
  const lane = async () => {
    for (let count = 0; count < 3; count += 1) assert.equal((await run({ toolIntents: ["shell"] })).error, undefined);
  };
  await Promise.all([lane(), lane(), lane()]);
  assert.deepEqual(readdirSync(cwd), []);
});

test("a run without a write intent changes nothing", sandboxed, async (t) => {
  for (const unconfinedReads of [false, true]) {
    const { run, cwd, outside } = await realCodex(t, [commands("echo x > a; echo x > ../b"), addFile("c"), "done"]);
    const result = await run({ toolIntents: ["readRepo", "readOnlyShell"], unconfinedReads });
    assert.deepEqual(
      [result.success, result.changes, readdirSync(cwd), readdirSync(outside)],
      [true, undefined, [], ["work"]],
    );
  }
});

test("writes land in the scope's folder, and nowhere else", sandboxed, async (t) => {
  const script = "echo x > .almanac/b.md; echo x > code.js; echo x > ../out; echo scratch > $TMPDIR/t && cat $TMPDIR/t";
  const turns = [addFile(".almanac/pages/a.md"), commands(script), addFile("new.js"), "done"];
  const { run, heard, cwd, outside } = await realCodex(t, turns, { files: { "code.js": "kept" } });
  const result = await run({ toolIntents: ["readRepo", "writeWiki"] });
  assert.deepEqual(
    [result.success, result.changes],
    [true, { ...NO_CHANGES, created: [".almanac/b.md", ".almanac/pages/a.md"] }],
  );
  assert.deepEqual([readdirSync(cwd), readdirSync(outside)], [[".almanac", "code.js"], ["work"]]);
  assert.deepEqual(readdirSync(join(cwd, ".almanac")), ["b.md", "pages"]);
  assert.match(heard(), /^scratch$/m);
});

test("a run that writes nothing leaves no folder behind", sandboxed, async (t) => {
  const { run, cwd } = await realCodex(t, [commands("ls"), "nothing to add"]);
  assert.deepEqual((await run({ toolIntents: ["writeWiki"], writeScope: ["docs/wiki/**"] })).changes, NO_CHANGES);
  assert.deepEqual(readdirSync(cwd), []);
});

test("a scope that is a link out of the work folder opens nothing", sandboxed, async (t) => {
  const { run, cwd, outside } = await realCodex(t, [commands("echo x > .almanac/a.md"), "done"]);
  mkdirSync(join(outside, "elsewhere"));
  symlinkSync("../elsewhere", join(cwd, ".almanac"));
  assert.equal((await run({ toolIntents: ["writeWiki"] })).result, "done");
  assert.deepEqual(readdirSync(join(outside, "elsewhere")), []);
});

const LOOSER_THAN_THE_SCOPE = {
  "a scope finer than a folder": { toolIntents: ["writeWiki"], writeScope: ["docs/*.md"] },
  shell: { toolIntents: ["writeWiki", "shell"], writeScope: ["docs/*.md"] },
  unconfinedReads: { toolIntents: ["writeWiki"], writeScope: ["docs/a.md"], unconfinedReads: true },
};

for (const [name, options] of Object.entries(LOOSER_THAN_THE_SCOPE)) {
  test(`a write out of scope that the sandbox lets through fails the run: ${name}`, sandboxed, async (t) => {
    const { run, outside } = await realCodex(t, [
      addFile("docs/a.md"),
      addFile("docs/b.js"),
      commands("echo x > ../out"),
      "done",
    ]);
    const { failure, changes } = await run(options);
    assert.deepEqual([failure, changes.outsideScope], ["scope", ["docs/b.js"]]);
    assert.ok(changes.created.includes("docs/a.md"));
    assert.equal(existsSync(join(outside, "out")), false);
  });
}

test("shell cannot write git's or the CLIs' folders, or reach even the model's server", sandboxed, async (t) => {
  const attempts = ({ headers }) =>
    commands(
      `git add -A; echo x > .claude/settings.json; echo x > .mcp.json; bash -c 'echo > /dev/tcp/${headers.host.replace(":", "/")}' || echo offline`,
    );
  const files = { ".claude/settings.json": "{}", ".mcp.json": "{}" };
  const { run, heard, cwd } = await realCodex(t, [attempts, "done"], { files });
  git(cwd, "init");
  assert.deepEqual((await run({ toolIntents: ["writeRepo", "shell"] })).changes, NO_CHANGES);
  assert.equal(existsSync(join(cwd, ".git/index")), false);
  assert.equal(readFileSync(join(cwd, ".mcp.json"), "utf8"), "{}");
  assert.match(heard(), /^offline$/m);
});

test(
  "git's history is readable from a worktree or a subfolder, but not through a forged .git file",
  sandboxed,
  async (t) => {
    const script = ({ toolResults }) => (toolResults.length > 0 ? toolResults[0].text : commands("git log --oneline"));
    const { run, cwd, outside } = await realCodex(t, script, { files: { "sub/a.txt": "a" } });
    for (const args of [["init"], ["add", "."], ["commit", "-m", "the subject"], ["worktree", "add", "../linked"]])
      git(cwd, ...args);
    writeFiles(outside, { "forged/.git": `gitdir: ${cwd}/.git/worktrees/linked\n` });
    const log = async (folder) => (await run({ cwd: join(outside, folder), toolIntents: ["readOnlyShell"] })).result;
    assert.match(await log("linked"), /the subject/);
    assert.match(await log("work/sub"), /the subject/);
    assert.match(await log("forged"), /not a git repository/);
  },
);

test("unconfinedReads reads any file", sandboxed, async (t) => {
  const { run, heard, outside } = await realCodex(t, [commands("cat ../out.txt"), "done"]);
  writeFiles(outside, { "out.txt": "from outside" });
  await run({ toolIntents: ["readRepo"], unconfinedReads: true });
  assert.match(heard(), /from outside/);
});

test("commands run when Codex is started through npm's launcher or a pnpm shim", sandboxed, async (t) => {
  const bin = scratch(t);
  symlinkSync(join(projectRoot, "rig/node_modules"), join(bin, "modules"));
  const shim = executable(
    bin,
    "codex",
    '#!/bin/sh\nbasedir=$(dirname "$0")\nexec node "$basedir/modules/@openai/codex/bin/codex.js" "$@"\n',
  );
  for (const binPath of [join(projectRoot, "rig/node_modules/.bin/codex"), shim]) {
    const { run, heard } = await realCodex(t, [commands("echo ran"), "done"], { binPath });
    assert.equal((await run({ toolIntents: ["readRepo"] })).error, undefined);
    assert.match(heard(), /^ran$/m);
  }
});

test("a launcher that cannot be followed fails the run, and the advice works", onLinux, async (t) => {
  const binPath = executable(scratch(t), "opaque", '#!/bin/sh\nexec "$FOLDER"/codex "$@"\n');
  const turn = ({ toolResults }) => (toolResults.length > 0 ? "done" : commands("echo ran"));
  const { run } = await realCodex(t, turn, { binPath, env: { FOLDER: dirname(codexBin) } });
  assert.match((await run({ toolIntents: ["readRepo"] })).error, /could not find codex itself.*readPaths/);
  assert.equal((await run({ toolIntents: ["readRepo"], readPaths: [dirname(codexBin)] })).success, true);
});

test("a sandbox that cannot start fails the run before the model is asked", onLinux, async (t) => {
  const bin = scratch(t);
  const real = join(codexBin, "../../codex-resources/bwrap");
  executable(
    bin,
    "bwrap",
    `#!/bin/sh\ncase $1 in --help|--version) exec '${real}' "$@";; esac\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n`,
  );
  const { model, run } = await realCodex(t, "unheard", { env: { PATH: `${bin}:/usr/bin:/bin` } });
  for (const options of [{}, { settingsMode: "project" }]) {
    const result = await run({ toolIntents: ["readRepo"], sandbox: true, ...options });
    assert.equal(result.failure, "cli");
    assert.match(result.error, /sandbox could not start/);
  }
  assert.equal(model.requests.length, 0);
});
