import assert from "node:assert/strict";
import { test } from "node:test";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { project } from "./fixture.mjs";
import * as readOnly from "./read-only-cases.mjs";
import * as shell from "./shell-cases.mjs";

const bash = (options, command) => judgeToolCall(options, { tool: "Bash", input: { command } });

function assertAll(options, commands, allow) {
  const verdicts = commands.map((command) => ({ command, ...bash(options, command) }));
  assert.deepEqual(
    verdicts.filter((verdict) => verdict.allow !== allow),
    [],
  );
}

for (const [name, toolIntents, cases] of [
  ["readOnlyShell", ["readOnlyShell", "writeWiki"], readOnly],
  ["shell", ["shell", "writeRepo"], shell],
]) {
  test(name, async (t) => {
    const options = { cwd: project(t).cwd, toolIntents };
    for (const [kind, commands] of Object.entries(cases.allowed)) {
      await t.test(`allows ${kind}`, () => assertAll(options, commands, true));
    }
    for (const [kind, commands] of Object.entries(cases.denied)) {
      await t.test(`denies ${kind}`, () => assertAll(options, commands, false));
    }
  });
}

test("shell allows all that readOnlyShell does", (t) => {
  assertAll({ cwd: project(t).cwd, toolIntents: ["shell"] }, Object.values(readOnly.allowed).flat(), true);
});

test("shell keeps the writes it can see inside the scope", (t) => {
  const options = { cwd: project(t).cwd, toolIntents: ["shell", "writeWiki"] };
  assertAll(options, shell.inWiki.allowed, true);
  assertAll(options, shell.inWiki.denied, false);
});

test("a reason names the refused command and what to do instead", (t) => {
  const { cwd } = project(t);
  const reason = (intent, command) => bash({ cwd, toolIntents: [intent] }, command).reason;
  assert.match(reason("shell", "git fetch && git clean -fd"), /^`git clean -fd` is not allowed/);
  assert.match(reason("shell", "echo $(git push)"), /^`git push` is not allowed/);
  assert.match(reason("readOnlyShell", "echo $(git push)"), /^`git push` is not allowed/);
  assert.match(reason("readOnlyShell", "git diff --output=x"), /`--output`/);
  assert.match(reason("readOnlyShell", "grep -r TOKEN ."), /Use the Grep tool/);
});

test("allowCommands lifts the commands it names and nothing else", (t) => {
  const { cwd } = project(t);
  const options = { cwd, toolIntents: ["shell", "writeRepo"], allowCommands: ["git commit", "npm ci", "sudo"] };
  const message = `git commit -m "$(cat <<'EOF'\nFix it (don't read .env)\n\nMore.\nEOF\n)"`;
  assertAll(options, ["git commit -m x", "git -C src commit", "bash -c 'npm ci'", "sudo ls", message], true);
  const others = ["git commit && git push", "git commit-tree x", "npm install", "git commit -F .env", "sudo git push"];
  assertAll(options, [...others, "git commit > ../x", "git -c core.editor=x commit"], false);
});

test("allowCommands admits the commands it names to readOnlyShell", (t) => {
  const options = {
    cwd: project(t).cwd,
    toolIntents: ["readOnlyShell"],
    allowCommands: ["almanac search", "gh pr view"],
  };
  assertAll(options, ["almanac search auth | head", "gh pr view 1"], true);
  assertAll(options, ["almanac delete auth", "gh pr merge 1", "gh pr view 1 > x", "almanac search .env"], false);
});

test("commands follow readPaths and denyRead", (t) => {
  const { cwd, outside } = project(t);
  for (const intent of ["readOnlyShell", "shell"]) {
    const options = { cwd, toolIntents: [intent], readPaths: [outside], denyRead: ["app.json"] };
    assertAll(options, ["tail ../outside/session.jsonl", "ls links/out/"], true);
    assertAll(options, ["cat ../outside/.env", "cat config/a*", "git show HEAD:config/app.json"], false);
  }
  assertAll({ cwd, toolIntents: ["readOnlyShell"], readPaths: [outside] }, ["git diff src ../outside"], false);
});

test("characters that only look like spaces do not split words", (t) => {
  const options = { cwd: project(t).cwd, toolIntents: ["readOnlyShell"] };
  for (const space of ["\r", "\v", "\f", "\u00a0", "\u2028", "\ufeff"]) {
    assertAll(options, [`ls ${space}#; rm x`, `${space}ls`], false);
  }
  assertAll(options, ["ls\0; rm x"], false);
});

test("huge or deeply nested commands are refused, and long ordinary ones are not", (t) => {
  const options = { cwd: project(t).cwd, toolIntents: ["shell", "writeRepo"] };
  assert.match(bash(options, `echo ${"a".repeat(128 * 1024)}`).reason, /128 KiB/);
  assert.match(bash(options, "a|".repeat(20_000)).reason, /more than 1000/);
  const nested = (open, close) => `${open.repeat(5000)}ls${close.repeat(5000)}`;
  const nests = [nested("( ", " )"), nested("$(", ")"), nested("{ ", "; }"), nested("if a; then ", "; fi")];
  const blowUps = [
    "env ".repeat(20_000),
    "eval ".repeat(20_000),
    `${"for a in {1..60}; do ".repeat(9)}ls${"; done".repeat(9)}`,
  ];
  assertAll(options, [...nests, ...blowUps, `rm ${"{a,b}".repeat(500)}`], false);
  const slowToParse = ["a=(", "<", "`a`"].map((piece) => piece.repeat(100_000 / piece.length));
  const slowToFollow = `for a in {1..60}; do for b in {1..60}; do cat ${"a/".repeat(1500)}; done; done`;
  assertAll(options, [...slowToParse, slowToFollow], false);
  const document = `cat > big.txt <<'EOF'\n${"a line of text\n".repeat(8000)}EOF`;
  assertAll(options, [`${"ls && ".repeat(1000)}ls`, document], true);
});
