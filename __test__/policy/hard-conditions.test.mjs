import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { writeFiles } from "../support/files.mjs";
import { projectRoot, scratch } from "../support/index.mjs";
import { project } from "./fixture.mjs";

/** Runs `body` in a Node of its own, with `judgeToolCall` and `fs` in scope, and gives what it returns. */
function inOwnProcess(body, ...args) {
  const script = `import * as fs from "node:fs"; import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
    console.log(JSON.stringify((${body})(fs, judgeToolCall, ...${JSON.stringify(args)})));`;
  const command = ["-c", 'ulimit -n 256 && exec "$@"', "sh", process.execPath, "--input-type=module", "-e", script];
  const { stdout, stderr, status } = spawnSync("sh", command, { cwd: projectRoot, encoding: "utf8" });
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

test("with no descriptor to spare, nothing that needs a look is allowed", (t) => {
  const { cwd } = project(t);
  writeFiles(cwd, { "ca.pem": "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n" });
  const calls = [
    ["shell", "cd config && cat *"],
    ["readOnlyShell", "cd config && cat *"],
    ["readOnlyShell", "grep -r TOKEN config"],
    ["shell", "rm -rf *"],
    ["readOnlyShell", "cat ca.pem"],
    ["readOnlyShell", "cat src/*.js"],
  ];
  const verdicts = inOwnProcess(
    (fs, judge, cwd, calls) => {
      const judgeAll = () =>
        calls.map(([intent, command]) =>
          judge({ cwd, toolIntents: [intent, "writeRepo"] }, { tool: "Bash", input: { command } }),
        );
      judgeAll();
      const held = [];
      try {
        for (;;) held.push(fs.openSync("/dev/null"));
      } catch {
        const during = judgeAll();
        for (const descriptor of held) fs.closeSync(descriptor);
        return { during, after: judgeAll() };
      }
    },
    cwd,
    calls,
  );
  const allowed = (list) => list.map((verdict) => verdict.allow);
  assert.deepEqual(allowed(verdicts.during), [false, false, false, false, false, false]);
  assert.match(verdicts.during[0].reason, /could not be checked: Too many open files/);
  assert.deepEqual(allowed(verdicts.after), [false, false, false, false, true, true]);
});

test("once the host's folder is deleted, an absolute cwd works and a relative one is an argument error", (t) => {
  const root = scratch(t);
  mkdirSync(join(root, "host"));
  const outcomes = inOwnProcess((fs, judge, root) => {
    process.chdir(`${root}/host`);
    fs.rmdirSync(`${root}/host`);
    return [root, "."].map((cwd) => {
      try {
        return judge({ cwd, toolIntents: ["readRepo"] }, { tool: "Read", input: { file_path: "a" } }).allow;
      } catch (error) {
        return `${error.name}: ${error.message}`;
      }
    });
  }, root);
  assert.equal(outcomes[0], true);
  assert.match(outcomes[1], /^AgentInvalidArgumentError: invalid cwd: .* deleted/);
});

test("sparse arrays and shared references are argument errors", (t) => {
  const options = { cwd: scratch(t), toolIntents: ["mcp"] };
  let shared = {};
  for (let level = 0; level < 40; level += 1) shared = { left: shared, right: shared };
  const sparse = new Array(2 ** 32 - 1);
  const refused = { name: "AgentInvalidArgumentError" };
  for (const input of [shared, { sparse }])
    assert.throws(() => judgeToolCall(options, { tool: "mcp__a__b", input }), refused);
  assert.throws(() => judgeToolCall({ ...options, denyRead: sparse }, { tool: "Read", input: {} }), refused);
});

test("no reason or error quotes a huge value whole", (t) => {
  const options = { cwd: scratch(t), toolIntents: ["readRepo", "searchRepo", "writeRepo", "readOnlyShell", "web"] };
  const huge = "a".repeat(1 << 20);
  const word = huge.slice(0, 100_000);
  const calls = [
    [huge, {}],
    ["Read", { file_path: huge }],
    ["Glob", { pattern: `/${huge}/*` }],
    ["WebFetch", { url: `http://localhost/${huge}` }],
    ...[word, `ls --${word}`, `A${word}=1`, `cat /${word}`].map((command) => ["Bash", { command }]),
  ];
  const messages = calls.map(([tool, input]) => judgeToolCall(options, { tool, input }).reason);
  const writeScope = Array.from({ length: 2000 }, (_, index) => `folder-${index}`);
  messages.push(judgeToolCall({ ...options, writeScope }, { tool: "Write", input: { file_path: "a" } }).reason);
  const lists = ["toolIntents", "writeScope", "denyRead", "allowRead", "readPaths", "writePaths", "allowCommands"];
  for (const bad of [{ cwd: huge }, { [huge]: 1 }, ...lists.map((key) => ({ [key]: [`${huge}*`] }))]) {
    assert.throws(
      () => judgeToolCall({ ...options, ...bad }, { tool: "Read", input: {} }),
      (error) => messages.push(error.message) > 0,
    );
  }
  assert.deepEqual(
    messages.filter((message) => message.length > 1000).map((message) => message.slice(0, 80)),
    [],
  );
});
