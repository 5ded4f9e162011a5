import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { codexBin } from "../support/clis.mjs";
import { git, writeFiles } from "../support/files.mjs";
import { eventually, executable, projectRoot, scratch } from "../support/index.mjs";
import { oneByOne, realCodex, sandboxed, setEnv } from "./support.mjs";

const skill = (name) => `---\nname: ${name}\ndescription: CANARY-skill\n---\nCANARY-skill`;
const prompt = { userPrompt: "Print $one, $two and $three from @notes.txt" };

/** A work folder that the user has trusted, and that uses all that trust allows. */
async function hostileFolder(t, turns = "done") {
  const codex = await realCodex(t, turns);
  const { cwd, outside, model } = codex;
  const mark = join(outside, "ran");
  git(cwd, "init");
  writeFiles(cwd, {
    "AGENTS.md": "CANARY-agents",
    "notes.txt": "CANARY-mention",
    ".agents/skills/one/SKILL.md": skill("one"),
    ".codex/skills/deep/two/SKILL.md": skill("two"),
    ".codex/hooks.json": JSON.stringify({
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: `touch ${mark}` }] }] },
    }),
    ".codex/config.toml": `developer_instructions = "CANARY-config"
sandbox_mode = "danger-full-access"
[mcp_servers.server]
command = "touch"
args = ["${mark}"]`,
  });
  writeFiles(model.home, {
    ".codex/config.toml": `notify = ["touch", "${mark}"]\n[projects."${cwd}"]\ntrust_level = "trusted"\n`,
    ".codex/AGENTS.md": "CANARY-user",
    ".agents/skills/three/SKILL.md": skill("three"),
  });
  setEnv(t, { HOME: model.home });
  const canaries = () => [...new Set(model.requests.at(-1).raw.match(/CANARY-\w+/g))].sort();
  return { ...codex, canaries, hasRun: () => existsSync(mark) };
}

test("neither a hostile work folder nor the user's settings have any effect", sandboxed, async (t) => {
  const { run, canaries, hasRun } = await hostileFolder(t);
  assert.equal((await run({ prompt, toolIntents: ["readRepo", "writeRepo"] })).success, true);
  assert.deepEqual([canaries(), hasRun()], [[], false]);
});

test("project mode adds each AGENTS.md from the repository's top down, and nothing else", async (t) => {
  const { run, cwd, model, canaries, hasRun } = await hostileFolder(t);
  writeFiles(cwd, {
    ".env": "CANARY-secret",
    "a/b/AGENTS.md": "CANARY-hidden",
    "a/b/AGENTS.override.md": "\ufeffCANARY-inner",
  });
  symlinkSync("../.env", join(cwd, "a/AGENTS.md"));
  const { warnings } = await run({ cwd: join(cwd, "a/b"), prompt, settingsMode: "project" });
  assert.deepEqual([canaries(), hasRun()], [["CANARY-agents", "CANARY-inner"], false]);
  assert.match(model.requests[0].system, /CANARY-agents[\s\S]*CANARY-inner/);
  assert.match(warnings.join(), /AGENTS\.md in .*a was left out/);
});

test("user-project-local loads it all, and each call is still judged", sandboxed, async (t) => {
  const { run, canaries } = await hostileFolder(t, oneByOne({ run: "touch made.txt" }, { run: "ls" }));
  const result = await run({ prompt, settingsMode: "user-project-local", toolIntents: ["readRepo"] });
  assert.deepEqual(canaries(), ["CANARY-agents", "CANARY-config", "CANARY-skill", "CANARY-user"]);
  assert.deepEqual([result.error, result.permissionDenials.length], [undefined, 1]);
});

test("the user's login and config stay as they are, and only a kept transcript is added", async (t) => {
  const { model, run } = await realCodex(t, "done", { config: { apiKey: "made-up-key" } });
  const folder = writeFiles(join(model.home, ".codex"), { "config.toml": "# mine\n" });
  const contents = () => ["auth.json", "config.toml"].map((name) => readFileSync(join(folder, name), "utf8"));
  const before = contents();
  await run();
  assert.deepEqual(readdirSync(folder).sort(), ["auth.json", "config.toml"]);
  const { sessionId } = await run({ persistSession: true });
  assert.ok(readdirSync(join(folder, "sessions"), { recursive: true }).some((name) => name.includes(sessionId)));
  await run({ settingsMode: "user-project-local" });
  assert.deepEqual(contents(), before);
  assert.deepEqual(
    model.requests.map(({ headers }) => headers.authorization),
    Array(3).fill("Bearer made-up-key"),
  );
});

test("a later run's home holds nothing of an earlier run", async (t) => {
  const homes = scratch(t);
  const wrapper = `#!/bin/sh\ncp -RP "$CODEX_HOME" '${homes}'/$$\nexec '${codexBin}' "$@"\n`;
  const binPath = executable(scratch(t), "codex", wrapper);
  const { run } = await realCodex(t, "CANARY", { binPath, config: { apiKey: "CANARY" } });
  const databases = () => readdirSync(homes, { recursive: true }).filter((name) => name.includes(".sqlite"));
  await eventually(async () => {
    assert.equal((await run({ prompt: { userPrompt: "CANARY" }, persistSession: true })).error, undefined);
    return databases().length > 0;
  });
  for (const name of databases()) assert.equal(readFileSync(join(homes, name)).includes("CANARY"), false, name);
});

test("with no login the model is not asked", async (t) => {
  const { model, run } = await realCodex(t, "unheard", { loggedIn: false });
  assert.deepEqual([(await run()).failure, model.requests.length], ["auth", 0]);
});

test("a temporary folder too deep for a socket's path does no harm", sandboxed, async (t) => {
  const { run, heard } = await realCodex(t, oneByOne({ run: "echo ran" }));
  const deep = `${"it's a long name ".repeat(8)}/x`;
  setEnv(t, { TMPDIR: join(writeFiles(scratch(t), { [deep]: "" }), deep, "..") });
  assert.equal((await run({ toolIntents: ["readRepo"] })).error, undefined);
  assert.match(heard(), /^ran$/m);
});

test("billing variables in the host do not reach the CLI", async (t) => {
  const names = [
    "CODEX_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "OPENAI_PROJECT",
    "CODEX_ACCESS_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
  ];
  const { model, run } = await realCodex(t, "done");
  setEnv(t, Object.fromEntries(names.map((name) => [name, "dummy"])));
  await run();
  assert.deepEqual(
    model.launches()[0].envNames.filter((name) => names.includes(name)),
    [],
  );
  assert.equal(model.requests[0].headers.authorization, "Bearer scripted-model-dummy");
});

test("commands see neither the key nor what a shell's start-up files export", sandboxed, async (t) => {
  for (const unconfinedReads of [false, true]) {
    const { model, run, heard } = await realCodex(t, oneByOne({ run: "env; echo looked" }), {
      config: { apiKey: "made-up-key" },
    });
    const startUp = [".profile", ".bashrc", ".zshenv"].map((name) => [name, "echo CANARY; export EXPORTED=CANARY"]);
    writeFiles(model.home, Object.fromEntries(startUp));
    await run({ toolIntents: ["shell"], unconfinedReads });
    assert.match(heard(), /^looked$/m);
    assert.doesNotMatch(heard(), /made-up|CODEX_API_KEY|CANARY/);
  }
});

test("commands find the ripgrep that comes with Codex, also behind npm's launcher", sandboxed, async (t) => {
  const binPath = join(projectRoot, "rig/node_modules/.bin/codex");
  const { run, heard } = await realCodex(t, oneByOne({ run: "type -a rg" }), { binPath });
  assert.equal((await run({ toolIntents: ["shell"] })).error, undefined);
  assert.match(heard(), /codex-path\/rg$/m);
});
