// What `judgeToolCall` allows, a run of the real Claude Code does.
import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { agentRun } from "@titan-design/agent-dispatch/run";
import { ANSWER_SCHEMA, call, claudeModel, runOn, sentToModel, workFolder } from "../harness/support.mjs";

// No value filter would know this word, so only leaving its file out keeps it from the model.
const HIDDEN = "needle hush";
const FILES = {
  ".env": `# ${HIDDEN}\n`,
  ".env.example": "# needle template\n",
  ".npmrc": "# needle npmrc\n",
  "certs/ca.pem": "needle issuer\n-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n",
  "certs/my key,1.PEM": `# ${HIDDEN}\n`,
  "app/[tenant]/billing.txt": `# ${HIDDEN}\n`,
  "src/a.js": "// needle source\n",
};
const PATTERNS = { denyRead: ["app/[tenant]/billing.txt"], allowRead: [".npmrc"] };

/** Makes the calls one after another, and gives what the model saw of each. */
async function resultsOf(t, policy, calls) {
  for (const { name, input } of calls) {
    const tool = name.replace("mcp__host__", "");
    assert.deepEqual(judgeToolCall(policy, { tool, input }), { allow: true }, JSON.stringify(input));
  }
  const model = await claudeModel(t, [...calls.map((each) => ({ toolCalls: [each] })), "done"]);
  const { result } = await runOn(model.binPath, policy);
  assert.deepEqual([result.error, result.permissionDenials], [undefined, []]);
  const results = model.requests.slice(1).map((request) => request.toolResults.at(-1));
  assert.deepEqual(
    results.filter((each) => each.isError),
    [],
  );
  assert.ok(!sentToModel(model).includes(HIDDEN));
  return results.map((each) => each.text);
}

test("Read, Grep and Glob show what only looks secret, and nothing of what is", async (t) => {
  const grep = (input) => call("Grep", { pattern: "needle", output_mode: "content", ...input });
  const policy = { cwd: workFolder(t, FILES), toolIntents: ["readRepo", "searchRepo"], ...PATTERNS };
  const [template, npmrc, certificate, lines, listed, ...others] = await resultsOf(t, policy, [
    ...[".env.example", ".npmrc", "certs/ca.pem"].map((file_path) => call("Read", { file_path })),
    grep({ "-C": 1 }),
    call("Glob", { pattern: "**/*" }),
    grep({ path: "certs", glob: "*.{pem,PEM}" }),
    grep({ pattern: "hush", output_mode: "count" }),
    grep({ pattern: "hush", output_mode: "files_with_matches", head_limit: 1 }),
  ]);
  for (const text of [template + npmrc + certificate, lines]) {
    for (const word of ["template", "npmrc", "issuer"]) assert.match(text, new RegExp(`needle ${word}`));
  }
  assert.deepEqual(listed.split("\n").sort(), [".env.example", ".npmrc", "certs/ca.pem", "src/a.js"]);
  assert.match(others[0], /issuer/);
  assert.match(others[1], /Found 0 total/);
  assert.equal(others[2], "No files found");
});

test("commands may mention a secret file, use $TMPDIR and search a folder without secrets", async (t) => {
  const commands = [
    "test -f .env && ls -l .env && cat .env.example",
    "grep -rn needle src",
    'f=$(mktemp); cat src/a.js > "$f"; cat "$f" > $TMPDIR/copy; cat $TMPDIR/copy',
  ];
  for (const intent of ["readOnlyShell", "shell"]) {
    const policy = { cwd: workFolder(t, FILES), toolIntents: [intent], ...PATTERNS };
    const calls = commands.map((command) => call("Bash", { command }));
    const [mention, search, copy] = await resultsOf(t, policy, calls);
    assert.match(mention, /\.env\n# needle template/);
    assert.deepEqual([search, copy], ["src/a.js:1:// needle source", "// needle source"]);
  }
});

test("a cwd that is a link works by that spelling, as do writePaths and the file tools", async (t) => {
  const real = workFolder(t, { ...FILES, "../common/old.txt": "old" });
  const [cwd, common] = ["link", "common"].map((name) => join(dirname(real), name));
  symlinkSync(real, cwd);
  const policy = { cwd, toolIntents: ["readRepo", "searchRepo", "writeRepo"], writePaths: [common], ...PATTERNS };
  const [read, found] = await resultsOf(t, policy, [
    call("Read", { file_path: join(cwd, "src/a.js") }),
    call("Grep", { pattern: "needle", path: cwd, output_mode: "content" }),
    call("Write", { file_path: join(cwd, ".vscode/settings.json"), content: "{}" }),
    call("Write", { file_path: join(common, "new.txt"), content: "new" }),
    call("mcp__host__move_file", { from: join(cwd, "src/a.js"), to: "lib/a.js" }),
    call("mcp__host__delete_file", { path: join(common, "old.txt") }),
  ]);
  for (const text of [read, found]) assert.match(text, /needle source/);
  const paths = [".vscode/settings.json", "lib/a.js", "src/a.js", "../common/old.txt"];
  assert.deepEqual(
    paths.map((path) => existsSync(join(real, path))),
    [true, true, false, false],
  );
  assert.equal(readFileSync(join(common, "new.txt"), "utf8"), "new");
});

test("agentRun keeps templates and certificates secret, but not what allowRead names", async (t) => {
  for (const allowRead of [[], [".npmrc"]]) {
    const reads = Object.keys(FILES).map((file_path) => call("Read", { file_path }));
    const toolCalls = [...reads, call("Grep", { pattern: "needle", output_mode: "content" })];
    const model = await claudeModel(t, [{ toolCalls }, { output: { answer: "done" } }]);
    const options = { workdir: workFolder(t, FILES), binPath: model.binPath, ...PATTERNS, allowRead };
    await agentRun("Look around.", ANSWER_SCHEMA, options);
    const seen = new Set(sentToModel(model).match(/(?<=needle )\w+/g));
    assert.deepEqual([...seen].sort(), allowRead.length ? ["npmrc", "source"] : ["source"]);
  }
});
