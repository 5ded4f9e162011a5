// The command, as npm installs it from the packed tarball.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { block, freeze, pool } from "../limits/support.mjs";
import { claudeBin, codexBin } from "../support/clis.mjs";
import { executable, projectRoot, scratch } from "../support/index.mjs";
import { installedCommand } from "./support.mjs";

const command = installedCommand();
const { run, json } = command;
const liveFreeze = (changes) => freeze({ until: "2999-01-01T00:00:00Z", reserve_seven_day: 100, ...changes });

function saved(value, name = "limits.json") {
  writeFileSync(join(command.folder, name), typeof value === "string" ? value : JSON.stringify(value));
  return name;
}

test("--help and --version", () => {
  const { version } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
  assert.deepEqual(run(["--version"]), { status: 0, stdout: `${version}\n`, stderr: "" });
  const { status, stdout } = run(["limits", "show", "--help"]);
  assert.equal(status, 0);
  assert.match(stdout, /^Usage: agent-dispatch /);
  for (const line of stdout.split("\n")) assert.ok(line.length <= 80, line);
});

test("a usage error exits with 2, and says what is wrong", () => {
  const show = ["limits", "show", saved(block()), "--pool"];
  for (const [args, cause] of [
    [[], /expected one of these verbs first: limits check, limits show, doctor/],
    [["limits", "check"], /limits check needs a file/],
    [["limits", "check", "a", "b"], /does not expect b/],
    [["limits", "check", "a", "--pool", "main"], /has no option --pool/],
    [show.slice(0, -1), /needs --pool/],
    [[...show, "--seat", "lead"], /--pool needs a value/],
    [[...show, "main", "--pool", "spare"], /--pool is given twice/],
    [[...show, "main", "--five-hour", "5"], /both --five-hour and --seven-day/],
    [[...show, "main", "--five-hour=", "--seven-day", "5"], /--five-hour takes a number/],
  ]) {
    const { status, stdout, stderr } = run(args);
    assert.deepEqual([status, stdout], [2, ""]);
    assert.match(stderr, cause);
  }
});

test("limits check fails on an error, and not on a warning", () => {
  const clean = run(["limits", "check", saved({ limits: block() }), "--key", "limits"]);
  assert.deepEqual(clean, { status: 0, stdout: "limits.json: no errors, no warnings\n", stderr: "" });

  const defaults = { ceiling_five_hour: 0 };
  const { status, ok, findings } = json(["limits", "check", saved(block({ defaults }))]);
  assert.deepEqual([status, ok, findings.map(({ kind }) => kind)], [0, true, ["shadowed"]]);

  const mistyped = run(["limits", "check", saved(block({ defaults, overrides: [liveFreeze({ pools: ["mian"] })] }))]);
  assert.equal(mistyped.status, 1);
  assert.deepEqual(mistyped.stdout.split("\n"), [
    "error    override freeze names pool mian, which has no limits",
    "warning  defaults.ceiling_five_hour has no effect, as every pool sets its own",
    "",
    "limits.json: 1 error, 1 warning",
    "",
  ]);
});

test("a file that cannot be used exits with 1, and names the cause", () => {
  const stderr =
    "agent-dispatch: limits.json is not JSON: line 1, column 8: JSON allows no comma after the last item\n";
  assert.deepEqual(run(["limits", "check", saved('{"a":1,}')]), { status: 1, stdout: "", stderr });
  const { status, ok, error } = json(["limits", "show", "absent.json", "--pool", "main"]);
  assert.deepEqual([status, ok], [1, false]);
  assert.match(error, /^cannot read absent\.json: No such file/);
});

test("a name in the file cannot move the cursor or forge a line", () => {
  const { stdout } = run(["limits", "check", saved(block({ funds: { all: ["\x1b[2J\nok"] } }))]);
  assert.match(stdout, /^error {2}funds\.all names pool \\u001b\[2J\\u000aok, which/);
});

test("limits show prints what the manual shows", () => {
  const manual = readFileSync(join(projectRoot, "docs/command.md"), "utf8");
  const [, args, stdout] = manual.match(/^\$ agent-dispatch (limits show .*)\n([^`]*)```/m);
  saved(readFileSync(join(projectRoot, "examples/gate-limits.json"), "utf8"));
  assert.deepEqual(run(args.split(" ")), { status: 0, stdout, stderr: "" });
});

test("limits show exits with 1 when the gate is closed", () => {
  const show = (changes, ...args) => {
    const { status, limits, verdict } = json(["limits", "show", saved(block(changes)), "--pool", "main", ...args]);
    return [status, limits?.sources.ceiling_five_hour, verdict?.code];
  };
  const figures = ["--five-hour", "75%", "--seven-day", "5"];
  const profiles = { reviewer: { ceiling_five_hour: 50 } };
  const seats = { lead: { per_run_points: 5 } };
  assert.deepEqual(show({}), [0, "pool", undefined]);
  assert.deepEqual(show({}, ...figures, "--started", "1"), [1, "pool", "five_hour"]);
  assert.deepEqual(show({ profiles }, ...figures, "--profile", "reviewer"), [1, "profile", "five_hour"]);
  assert.deepEqual(show({ seats }, ...figures, "--seat", "lead"), [1, "pool", "per_run"]);
  assert.deepEqual(show({ seats }, ...figures, "--seat", "lead", "--spent-this-run", "4"), [0, "pool", undefined]);
  assert.deepEqual(show({ pools: { spare: pool() } }), [1, undefined, "closed"]);
  assert.deepEqual(show({ overrides: [liveFreeze({ until: "2999-01-01" })] }), [1, "pool", "config"]);
});

test("a terminal gets colour and wrapped lines, and NO_COLOR is heeded", { skip: process.platform !== "linux" }, () => {
  const file = saved(block({ overrides: [liveFreeze({ until: "2999-01-01" })] }));
  const inTerminal = (variables) => {
    const line = `stty cols 60; PATH='${command.tools}' '${command.bin}' limits check ${file}; true`;
    const env = { ...command.env, PATH: "/usr/bin:/bin", TERM: "xterm-256color", ...variables };
    return execFileSync("script", ["-qec", line, "/dev/null"], { cwd: command.folder, env, encoding: "utf8" });
  };
  assert.ok(inTerminal().startsWith("\x1b[31merror\x1b[0m"));
  const lines = inTerminal({ NO_COLOR: "1" }).split("\r\n");
  assert.match(lines.slice(0, 2).join("\n"), /^error {2}overrides\[0\] is ignored.*\n {7}\S/);
  for (const line of lines) assert.ok(line.length <= 60, line);
});

/** Runs `doctor` where the only agent CLI is this stand-in for Claude Code. */
function doctorWithClaude(t, version, loggedIn) {
  const path = scratch(t);
  const login = JSON.stringify({ loggedIn, authMethod: loggedIn ? "claude.ai" : "none" });
  const script = `case "$1" in --version) echo "${version} (Claude Code)" ;; *) echo '${login}'; ${loggedIn} ;; esac`;
  executable(path, "claude", `#!/bin/sh\n${script}\n`);
  const { status, checks } = json(["doctor"], { path });
  return { exit: status, ...checks.find(({ name }) => name === "claude") };
}

test("doctor tries confinement, and a CLI that is not installed is only a note", () => {
  const { status, checks } = json(["doctor"]);
  const statuses = Object.fromEntries(checks.map((check) => [check.name, check.status]));
  const { sandbox, ...rest } = statuses;
  assert.deepEqual(rest, {
    addon: "ok",
    claude: "note",
    codex: "note",
    launcher: "ok",
    writes: "ok",
    "clean-up": "ok",
  });
  assert.match(sandbox, /^(ok|note)$/);
  assert.equal(status, 0);
});

test("doctor gives the fix for a CLI that is too old or logged out", (t) => {
  const good = { exit: 0, name: "claude", status: "ok", detail: "99.0.0, logged in (claude.ai)" };
  assert.deepEqual(doctorWithClaude(t, "99.0.0", true), good);
  const old = doctorWithClaude(t, "1.0.0", true);
  assert.deepEqual([old.exit, old.status], [1, "problem"]);
  assert.match(`${old.detail}: ${old.fix}`, /^1\.0\.0, but [\d.]+ or later is needed: run `npm install/);
  const loggedOut = doctorWithClaude(t, "99.0.0", false);
  assert.deepEqual([loggedOut.exit, loggedOut.fix], [1, "run `claude auth login`"]);
});

test("doctor asks the real CLIs, and calls no model", async (t) => {
  const path = scratch(t);
  const models = [];
  for (const [provider, binPath] of Object.entries({ claude: claudeBin, codex: codexBin })) {
    const model = await scriptedModel({ text: "unused" }, { provider, binPath });
    t.after(() => model.close());
    symlinkSync(model.binPath, join(path, provider));
    models.push(model);
  }
  const { stdout } = await promisify(execFile)(command.bin, ["doctor", "--json"], {
    env: { ...command.env, PATH: `${path}:${command.tools}` },
  }).catch((failure) => failure);
  for (const { name, status, detail } of JSON.parse(stdout).checks.slice(1, 3)) {
    assert.match(`${name} ${status} ${detail}`, /^(claude|codex) ok \d+\.\d+\.\d+, logged in \(/);
  }
  assert.deepEqual(
    models.flatMap(({ requests }) => requests),
    [],
  );
});

test("doctor reports a missing addon, with the fix", (t) => {
  const binaries = join(command.folder, "node_modules/@titan-design/agent-dispatch/npm");
  renameSync(binaries, `${binaries}.away`);
  t.after(() => renameSync(`${binaries}.away`, binaries));
  const { status, stdout } = run(["doctor"]);
  assert.equal(status, 1);
  assert.match(stdout, /^problem +addon +not loaded: .*\n +Fix: .*npm install @titan-design\/agent-dispatch-/);
});
