import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { git, writeFiles } from "../support/files.mjs";
import { commands, realCodex, sandboxed } from "./support.mjs";

const skill = (name) => `---\nname: ${name}\ndescription: CANARY-skill\n---\nCANARY-skill`;
const prompt = { systemBlocks: [], userPrompt: "Print $one, $two and $three from @notes.txt" };

/** A work folder that the user has trusted, and that uses all that trust allows. */
async function hostileFolder(t) {
  const codex = await realCodex(t, "done");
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
    ".codex/config.toml": `[projects."${cwd}"]\ntrust_level = "trusted"\n`,
    ".agents/skills/three/SKILL.md": skill("three"),
  });
  setEnv(t, { HOME: model.home });
  const canaries = () => [...new Set(model.requests.at(-1).raw.match(/CANARY-\w+/g))].sort();
  return { ...codex, canaries, hasRun: () => existsSync(mark) };
}

function setEnv(t, variables) {
  const before = process.env;
  process.env = { ...before, ...variables };
  t.after(() => {
    process.env = before;
  });
}

test("a hostile work folder has no effect", sandboxed, async (t) => {
  const { run, canaries, hasRun } = await hostileFolder(t);
  for (const unconfinedReads of [false, true]) {
    assert.equal((await run({ prompt, toolIntents: ["readRepo", "writeRepo"], unconfinedReads })).success, true);
    assert.deepEqual([canaries(), hasRun()], [[], false]);
  }
});

test("project mode adds AGENTS.md and nothing else", sandboxed, async (t) => {
  const { run, canaries, hasRun } = await hostileFolder(t);
  for (const toolIntents of [["readRepo"], []]) {
    await run({ prompt, toolIntents, settingsMode: "project" });
    assert.deepEqual([canaries(), hasRun()], [["CANARY-agents"], false]);
  }
});

test("user-project-local loads it all", async (t) => {
  const { run, canaries } = await hostileFolder(t);
  await run({ prompt, settingsMode: "user-project-local", unconfinedReads: true });
  assert.deepEqual(canaries(), ["CANARY-agents", "CANARY-config", "CANARY-skill"]);
});

test("the probe of the sandbox gives no warning about instructions", sandboxed, async (t) => {
  const { model, run, events } = await realCodex(t, "done", { files: { "AGENTS.md": "The project's." } });
  writeFiles(model.home, { ".codex/AGENTS.md": "The user's." });
  await run({ toolIntents: ["readRepo"] });
  assert.deepEqual(
    events.filter(({ type }) => type === "warning"),
    [],
  );
});

test("the run's private files are no change, even in the work folder", sandboxed, async (t) => {
  const { run, cwd } = await realCodex(t, [commands("echo x > $TMPDIR/a"), "done"], { files: { "tmp/kept": "" } });
  setEnv(t, { TMPDIR: join(cwd, "tmp") });
  const { changes } = await run({
    prompt: { systemBlocks: ["Private."], userPrompt: "Go." },
    toolIntents: ["writeWiki"],
  });
  assert.deepEqual(Object.values(changes).flat(), []);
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

test(
  "apiKey pays for the run, and commands see neither it nor what a shell's start-up files export",
  sandboxed,
  async (t) => {
    for (const unconfinedReads of [false, true]) {
      const { model, run, heard } = await realCodex(
        t,
        [commands("env; tr '\\0' '\\n' < /proc/$PPID/environ; true"), "done"],
        { config: { apiKey: "dummy" } },
      );
      writeFiles(
        model.home,
        Object.fromEntries([".profile", ".bashrc", ".zshrc"].map((name) => [name, "export EXPORTED=CANARY"])),
      );
      await run({ toolIntents: ["shell"], unconfinedReads });
      assert.equal(model.requests[0].headers.authorization, "Bearer scripted-model-dummy-key");
      assert.match(heard(), /^AGENT_DISPATCH_RUN=/m);
      assert.doesNotMatch(heard(), /dummy|CANARY/);
    }
  },
);
