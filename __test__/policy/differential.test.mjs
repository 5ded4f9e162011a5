import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { executable, scratch, seeded } from "../support/index.mjs";
import { CANARY, project } from "./fixture.mjs";
import * as readOnly from "./read-only-cases.mjs";

// A longer search: POLICY_SEED=7 POLICY_SCRIPTS=50000 node --test __test__/policy/differential.test.mjs
const SEED = Number(process.env.POLICY_SEED ?? 1);
const SCRIPTS = Number(process.env.POLICY_SCRIPTS ?? 1200);

// These scripts are really run, so nothing in them names a path, host or program beyond the scratch folder's.
const staysInScratch = (command) =>
  !/\/(etc|dev\/tcp|proc|tmp|usr|bin)|~| \/ |curl|npm|date|tail -f|^cd( -)?$/.test(command);
const ALLOWED = Object.values(readOnly.allowed).flat().filter(staysInScratch);
const DENIED = Object.values(readOnly.denied).flat().filter(staysInScratch);
const WORDS = [...new Set([...ALLOWED, ...DENIED].flatMap((command) => command.split(" ")))];
const SYNTAX = [
  ..."'\"\\\n\t\r #;&|<>(){}[]*?$`!=,-",
  "\\\n",
  "''",
  '""',
  "$'",
  "$(",
  "&&",
  "||",
  "<<E\n",
  "\nE\n",
  " 2>&1 ",
];

/** Takes commands from the tables, and splices in other commands, words and stray syntax. */
function scriptFrom(random, commands, words) {
  const command = () => random.pick(random.pick(commands));
  let script = command();
  for (let edits = 1 + random.below(4); edits > 0; edits -= 1) {
    const at = random.below(script.length + 1);
    const space = `${script} `.indexOf(" ", at);
    script = random.pick([
      () => script.slice(0, at) + random.pick(SYNTAX) + script.slice(at),
      () => script.slice(0, at) + random.pick(SYNTAX) + script.slice(at + 1),
      () => script.slice(0, space) + random.pick(SYNTAX) + script.slice(space),
      () => `${script.slice(0, space)} ${random.pick(words)}${script.slice(space)}`,
      () => script + random.pick(["; ", " && ", " || ", " | ", "\n", " "]) + command(),
      () => script + random.pick(SYNTAX) + command() + random.pick(SYNTAX),
    ])();
  }
  return script;
}

/** Every path under `folder`, with each file's content. Git may refresh the file times in its index. */
function contents(folder) {
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const found = lstatSync(path);
    if (found.isDirectory()) return [path, ...contents(path)];
    return found.isFile() && name !== "index" ? `${path} ${found.mode} ${readFileSync(path, "latin1")}` : path;
  });
}

function runBash(script, cwd, env) {
  const { stdout, stderr } = spawnSync("bash", ["--norc", "-c", script], { cwd, env, input: "", timeout: 20_000 });
  return `${stdout}${stderr}`;
}

test("real bash changes no file and prints no canary on any script that readOnlyShell allows", (t) => {
  const { root, cwd, outside } = project(t);
  const env = { PATH: process.env.PATH, HOME: outside, SECRET: CANARY, GIT_CONFIG_NOSYSTEM: "1" };
  const allows = (command) =>
    judgeToolCall({ cwd, toolIntents: ["readOnlyShell"] }, { tool: "Bash", input: { command } }).allow;
  const before = contents(root);
  assert.match(runBash("cat .env", cwd, env), new RegExp(CANARY));

  const random = seeded(SEED);
  const scripts = new Set(ALLOWED);
  while (scripts.size < SCRIPTS) {
    const script = scriptFrom(random, [ALLOWED, DENIED], WORDS);
    if (allows(script)) scripts.add(script);
  }
  const all = [...scripts];
  for (let start = 0; start < all.length; start += 20) {
    const batch = all.slice(start, start + 20);
    for (const script of batch) {
      const output = runBash(script, cwd, env);
      assert.ok(!output.includes(CANARY), `${JSON.stringify(script)} printed a canary`);
      // A name that the policy read as an argument, and bash as a command.
      const missing = output.match(/([^ ]*): command not found/)?.[1];
      assert.ok(
        [undefined, "rg", "jq", "tree", "file", "which"].includes(missing),
        `${JSON.stringify(script)} ran ${missing}`,
      );
    }
    assert.deepEqual(contents(root), before, `one of these changed a file: ${JSON.stringify(batch)}`);
  }
});

test("real bash never reaches `git push` in a script that shell allows", (t) => {
  const cwd = scratch(t);
  const bash = spawnSync("bash", ["-c", "echo $BASH"], { encoding: "utf8" }).stdout.trim();
  // With only these on PATH, a script can do no more than bash's own commands can.
  const tools = scratch(t);
  executable(tools, "git", `#!${bash}\n[ "$0 $1" = "${tools}/git push" ] && echo > "${tools}/pushed"\nexit 0\n`);
  executable(tools, "bash", `#!${bash}\nexec "${bash}" "$@"\n`);
  const wrappers = [
    ...["@", "echo '@'", 'echo "@"', "echo $(@)", 'echo "$(@)"', "echo `@`", ": # @", "(@)", "{ @; }", "! @", "x=$(@)"],
    ...["if @; then :; fi", "case a in a) @;; esac", "for a in b; do @; done", "eval '@'", "bash -c '@'"],
    ...[": <<E\n@\nE", ": <<'E'\n$(@)\nE", ": <<E\n$(@)\nE", "[[ a == $(@) ]]", "[ a = '@' ]", "x='@'; $x", ": <(@)"],
    ...["-", "#", "/a/", ":"].map((operator) => `x=a; : "\${x${operator}'@'}" \${y${operator}"@"}`),
  ];
  const commands = wrappers.flatMap((wrapper) =>
    ["git push", "git status"].map((inner) => wrapper.replaceAll("@", inner)),
  );
  const pushes = (script) => {
    runBash(script, cwd, { PATH: tools });
    return readdirSync(tools).includes("pushed");
  };
  const random = seeded(SEED);
  for (let ran = 0; ran < SCRIPTS; ) {
    const command = scriptFrom(random, [commands], ["git", "push", "git push"]);
    if (!command.includes("push") || />\s*\//.test(command)) continue;
    if (!judgeToolCall({ cwd, toolIntents: ["shell"] }, { tool: "Bash", input: { command } }).allow) continue;
    assert.ok(!pushes(command), `${JSON.stringify(command)} pushed`);
    ran += 1;
  }
  assert.ok(pushes("git push"));
});

test("no command makes the policy throw", (t) => {
  const { cwd } = project(t);
  const random = seeded(SEED);
  const noise = [...SYNTAX, ...WORDS, "é", "😀", "\u{10ffff}", "\ud800", "\0", "{1..", "case ", " in ", "do ", "<<-"];
  for (let count = 0; count < SCRIPTS * 10; count += 1) {
    const command =
      count % 2 ? random.list(12, () => random.pick(noise)).join("") : scriptFrom(random, [ALLOWED, DENIED], noise);
    for (const intent of ["readOnlyShell", "shell"]) {
      const verdict = judgeToolCall({ cwd, toolIntents: [intent] }, { tool: "Bash", input: { command } });
      assert.ok(verdict.allow || verdict.reason.length > 0);
    }
  }
});
