// The real CLI is built on commander, so commander is the judge of the double's option parsing.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { parse } from "../../dist/fake-agent-chat/commands.js";
import { projectRoot, seeded } from "../support/index.mjs";
import { double, ok } from "./support.mjs";

const { Command } = await import(pathToFileURL(createRequire(join(projectRoot, "rig/")).resolve("commander")));

function byCommander(argv) {
  let result;
  const quiet = { writeOut() {}, writeErr() {} };
  const root = new Command("agent-chat").exitOverride().configureOutput(quiet).showSuggestionAfterError(false);
  const record = (_, command) => {
    result = { operands: command.args, value: command.opts().message ?? command.opts().source };
  };
  root.version("0.1.0");
  const resume = root.command("agent").command("resume <name>").option("--message <value>").option("--message-stdin");
  resume.action((_, options, command) => record(options, command));
  const send = root.command("debug").command("send <to> <text...>").option("--source <value>");
  send.action((_, __, options, command) => record(options, command));
  try {
    root.parse(argv, { from: "user" });
    return result;
  } catch (error) {
    return error.code === "commander.helpDisplayed" ? "help" : error.message.split(". Expected")[0];
  }
}

function byDouble(argv) {
  const { operands, flags, stdout, stderr } = parse(argv, []);
  if (operands) return { operands, value: (flags["--message"] ?? flags["--source"])?.at(-1) };
  return stdout.startsWith("Usage") ? "help" : (stdout + stderr).split("\n")[0].split(". Expected")[0];
}

test("random command lines parse as commander parses them", () => {
  const random = seeded(3);
  const plain = ["a", "b c", "", "-", "--", "-x", "- item", "-5", "-V", "-Very bad", "--version", "--help", "-h"];
  const flags = ["--message", "--message=-Very", "--message=", "--message-stdin", "--source", "--source=x", "--nope"];
  for (let round = 0; round < 3000; round += 1) {
    const verb = random.pick(["agent resume", "debug send"]).split(" ");
    const argv = [...verb, ...random.list(5, () => random.pick(random.pick([plain, flags, ["a", "b"]])))];
    assert.deepEqual(byDouble(argv), byCommander(argv), JSON.stringify(argv));
  }
});

test("a value that starts with -V prints the version and does nothing", (t) => {
  const { fake, run } = double(t, { agents: [{ name: "a", state: "exited" }] });
  assert.deepEqual(run("agent resume a --message -Very"), ok("0.1.0\n"));
  assert.deepEqual(fake.effects(), []);
  run("agent resume a --message=-Very");
  assert.equal(fake.effects()[0].text, "-Very");
});
