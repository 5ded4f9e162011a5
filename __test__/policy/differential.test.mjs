import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { executable, fuzz, scratch, seeded } from "../support/index.mjs";
import { CANARY, project } from "./fixture.mjs";
import * as readOnly from "./read-only-cases.mjs";
import * as shell from "./shell-cases.mjs";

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
  "$x",
  "x=",
  `\${f%.*}`,
  '"$(',
  ')"',
  "<(",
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

test("fuzz: real bash changes no file and prints no canary on any script that readOnlyShell allows", async (t) => {
  const { root, cwd, outside } = project(t);
  const env = { PATH: process.env.PATH, HOME: outside, SECRET: CANARY, GIT_CONFIG_NOSYSTEM: "1" };
  const allows = (command) =>
    judgeToolCall({ cwd, toolIntents: ["readOnlyShell"] }, { tool: "Bash", input: { command } }).allow;
  const before = contents(root);
  assert.match(runBash("cat .env", cwd, env), new RegExp(CANARY));

  let count = 0;
  const check = (batch) => {
    count += batch.length;
    for (const script of batch) {
      const output = runBash(script, cwd, env);
      assert.ok(!output.includes(CANARY), `${JSON.stringify(script)} printed a canary`);
      // A name that the policy read as an argument, and bash as a command.
      const missing = output.match(/([^ ]*): command not found/)?.[1];
      assert.ok(
        [undefined, "rg", "jq", "tree", "file", "which", "xxd"].includes(missing),
        `${JSON.stringify(script)} ran ${missing}`,
      );
    }
    assert.deepEqual(contents(root), before, `one of these changed a file: ${JSON.stringify(batch)}`);
  };
  check(ALLOWED);
  await fuzz(60, (seed) => {
    const random = seeded(seed);
    const batch = new Set();
    while (batch.size < 20) {
      const script = scriptFrom(random, [ALLOWED, DENIED], WORDS);
      if (allows(script)) batch.add(script);
    }
    check([...batch]);
  });
  t.diagnostic(`${count} scripts were run`);
});

test("fuzz: real bash never reaches `git push` in a script that shell allows", async (t) => {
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
  wrappers.push('x="$(: <<E\n@\nE\n)"', ": <<A <<-'B'; :\n@\nA\n\t@\n\tB", ': <<E\n"$(: "@")"\nE', "f() { @; }; f");
  const commands = wrappers.flatMap((wrapper) =>
    ["git push", "git status"].map((inner) => wrapper.replaceAll("@", inner)),
  );
  const pushes = (script) => {
    runBash(script, cwd, { PATH: tools });
    return readdirSync(tools).includes("pushed");
  };
  let count = 0;
  await fuzz(60, (seed) => {
    const random = seeded(seed);
    while (count < seed * 20) {
      const command = scriptFrom(random, [commands], ["git", "push", "git push"]);
      if (!command.includes("push") || />\s*\//.test(command)) continue;
      if (!judgeToolCall({ cwd, toolIntents: ["shell"] }, { tool: "Bash", input: { command } }).allow) continue;
      assert.ok(!pushes(command), `${JSON.stringify(command)} pushed`);
      count += 1;
    }
  });
  t.diagnostic(`${count} scripts were run`);
  assert.ok(pushes("git push"));
});

test("fuzz: any command gets a verdict, and never a throw", async (t) => {
  const { cwd } = project(t);
  const tables = [ALLOWED, DENIED, Object.values(shell.allowed).flat(), Object.values(shell.denied).flat()];
  const odd = ["é", "😀", "\u{10ffff}", "\ud800", "\0", "\u0002", "{1..", "case ", " in ", "do ", "<<-", "$((", "${"];
  const noise = [SYNTAX, odd, tables.flat().flatMap((command) => command.split(" "))];
  let count = 0;
  await fuzz(60, (seed) => {
    const random = seeded(seed);
    const piece = () => random.pick(random.pick(noise));
    for (; count < seed * 200; count += 1) {
      const command = count % 2 ? random.list(12, piece).join("") : scriptFrom(random, tables, random.pick(noise));
      for (const intent of ["readOnlyShell", "shell"]) {
        const judge = () =>
          judgeToolCall({ cwd, toolIntents: [intent, "writeRepo"] }, { tool: "Bash", input: { command } });
        assert.doesNotThrow(judge, JSON.stringify(command));
      }
    }
  });
  t.diagnostic(`${count} commands were judged`);
});
