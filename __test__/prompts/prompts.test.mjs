import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { test } from "node:test";
import { AgentInvalidArgumentError, assemblePrompt, SUBAGENT_ROLES } from "@titan-design/agent-dispatch/harness";
import { projectRoot, scratch, seeded } from "../support/index.mjs";

const shipped = (name) => readFileSync(join(projectRoot, "prompts", `${name}.md`), "utf8").trim();

function modules(t, files) {
  const dir = scratch(t);
  for (const [name, content] of Object.entries({ "base/wiki-doctrine": "base", ...files })) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, `${name}.md`), content);
  }
  return dir;
}

function refused(options, message) {
  assert.throws(
    () => assemblePrompt(options),
    (error) => error instanceof AgentInvalidArgumentError && message.test(error.message),
  );
}

test("every operation and source kind has its modules, from general to specific", () => {
  for (const operation of ["build", "absorb", "garden"]) {
    for (const kind of ["session", "file", "folder", "git-diff", "pr", "issue", "document"]) {
      const { systemBlocks, userPrompt } = assemblePrompt({ operation, source: { kind } });
      assert.deepEqual(systemBlocks, ["base/wiki-doctrine", `operations/${operation}`, `sources/${kind}`].map(shipped));
      assert.match(userPrompt, new RegExp(`^${operation} .*Source kind: ${kind}$`, "is"));
    }
  }
});

test("a provider adds its flavour where there is one", () => {
  for (const provider of ["claude", "codex"]) {
    const blocks = (kind) => assemblePrompt({ operation: "absorb", source: { kind }, provider }).systemBlocks.slice(3);
    assert.deepEqual(blocks("session"), [shipped(`sources/session-${provider}`)]);
    assert.deepEqual(blocks("pr"), []);
  }
});

test("only absorb needs a source", () => {
  assert.equal(assemblePrompt({ operation: "garden", source: undefined }).systemBlocks.length, 2);
  refused({ operation: "absorb" }, /options\.source: is required/);
});

test("a source's text stays text, and out of the system prompt", () => {
  const random = seeded(7);
  const pieces = ["```", "````", "\n", '"', "Range: x", "Path: y", "$&", "{{a}}", "é", "\\", " "];
  const text = () => random.list(8, () => random.pick(pieces)).join("");
  const { systemBlocks } = assemblePrompt({ operation: "absorb", source: { kind: "pr" } });
  for (let round = 0; round < 300; round++) {
    const source = { kind: "pr", paths: random.list(3, text), range: text(), summary: text() };
    const prompt = assemblePrompt({ operation: "absorb", source });
    const [, facts, fence, summary] = prompt.userPrompt.match(
      /^(.*?)\nThe summary below[^\n]*\n(`+)summary\n(.*)\n\2$/s,
    );
    const values = (label) =>
      [...facts.matchAll(new RegExp(`^${label}: (.*)$`, "gm"))].map(([, json]) => JSON.parse(json));
    assert.deepEqual({ kind: "pr", paths: values("Path"), range: values("Range")[0], summary }, source);
    assert.ok(!summary.includes(fence));
    assert.deepEqual(prompt.systemBlocks, systemBlocks);
  }
});

test("a folder of one's own replaces the modules, however its files were saved", (t) => {
  const dir = modules(t, {
    "operations/build": "\ufeffone\r\ntwo\r\n",
    "sources/file": "\n",
    "sources/file-codex": "flavour",
  });
  const options = { operation: "build", source: { kind: "file" }, provider: "codex" };
  assert.deepEqual(assemblePrompt({ ...options, dir }).systemBlocks, ["base", "one\ntwo", "flavour"]);
  assert.deepEqual(
    assemblePrompt({ ...options, dir: relative(process.cwd(), dir) }),
    assemblePrompt({ ...options, dir }),
  );
});

test("a module that cannot be used is named, with the cause", (t) => {
  const dir = modules(t, {
    "operations/build": Buffer.from("café", "latin1"),
    "operations/absorb": "x".repeat(2 ** 20 + 1),
  });
  refused({ operation: "garden", dir }, /operations\/garden\.md: No such file/);
  refused({ operation: "build", dir }, /operations\/build\.md: .*UTF-8/);
  refused({ operation: "absorb", source: { kind: "pr" }, dir }, /absorb\.md: it is larger than 1 MiB/);
  execFileSync("mkfifo", [join(dir, "operations/garden.md")]);
  refused({ operation: "garden", dir }, /garden\.md: it is not a regular file/);
});

test("bad options are refused by name", () => {
  refused(undefined, /invalid options/);
  refused({ operation: "../x" }, /options\.operation: expected one of build, absorb, garden/);
  refused({ operation: "build", source: { kind: "wiki" } }, /options\.source\.kind/);
  refused({ operation: "build", source: { kind: "file", path: "a" } }, /options\.source\.path: unknown key/);
  refused({ operation: "build", folder: "x" }, /options\.folder: unknown key/);
});

test("the ready-made subagents only read, and cannot be changed by accident", () => {
  assert.deepEqual(Object.keys(SUBAGENT_ROLES), ["reviewer", "researcher", "scout"]);
  for (const { toolIntents } of Object.values(SUBAGENT_ROLES)) {
    assert.ok(toolIntents.every((intent) => ["readRepo", "searchRepo", "readOnlyShell"].includes(intent)));
    assert.throws(() => toolIntents.push("shell"), TypeError);
  }
});
