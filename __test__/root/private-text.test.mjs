import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { DispatchError, messageAgent, resumeAgent } from "@titan-design/agent-dispatch";
import { executable, projectRoot, scratch, seeded } from "../support/index.mjs";
import { double, LONG, startHost } from "./support.mjs";

const TEXT = `private-${process.pid}-${Date.now()}`;
const RESUME = (text) => ["agent", "resume", "a", "--message", text, "--launched-by", "shepherd"];
const rig = (path) => join(projectRoot, "rig/node_modules", path);

/** Prints what a CLI can see of itself, and what `ps` shows anyone of the whole machine. */
const SELF_PORTRAIT = `const table = require("node:child_process").execFileSync("ps", ["axeww"], { encoding: "utf8", maxBuffer: 1e9 });
console.log(JSON.stringify({
  argv: process.argv.slice(2),
  execArgv: process.execArgv,
  nodeOptions: process.env.NODE_OPTIONS,
  isMain: require.main === module,
  isListed: table.includes(process.argv[1].split("/").at(-1)),
  isExposed: table.includes(process.argv.at(-3)),
}));`;

async function assertPrivate(bin, { text = TEXT, execArgv = [] } = {}) {
  const { lines } = await resumeAgent(bin, "a", text, LONG, { launchedBy: "shepherd" });
  const portrait = { argv: RESUME(text), execArgv, isMain: true, isListed: true, isExposed: false };
  assert.deepEqual(JSON.parse(lines[0]), portrait);
}

test("a resume message is in the CLI's argv and not in the process table", async (t) => {
  const folder = scratch(t);
  const lines = {
    "#!/usr/bin/env node": [],
    "#!/usr/bin/env node\r": [],
    [`#!${process.execPath}`]: [],
    [`#! ${process.execPath} --no-warnings`]: ["--no-warnings"],
    "#!/usr/bin/env -S node --no-warnings --no-deprecation": ["--no-warnings", "--no-deprecation"],
  };
  for (const [index, [line, execArgv]] of Object.entries(lines).entries()) {
    await assertPrivate(executable(folder, `cli-${index}`, `${line}\n${SELF_PORTRAIT}`), { execArgv });
  }
});

test("text of any size goes through a linked CLI in a folder with spaces", async (t) => {
  const folder = join(scratch(t), "my 'tools'");
  mkdirSync(folder);
  symlinkSync(executable(folder, "cli.js", `#!/usr/bin/env node\n${SELF_PORTRAIT}`), join(folder, "agent-chat"));
  await assertPrivate(join(folder, "agent-chat"), { text: TEXT.repeat(100_000) });
});

test("text stays private through the shim that pnpm installs", async (t) => {
  const folder = scratch(t);
  mkdirSync(join(folder, "cli"));
  executable(folder, "cli/cli.js", `#!/usr/bin/env node\n${SELF_PORTRAIT}`);
  writeFileSync(join(folder, "cli/package.json"), '{"name":"agent-chat","version":"0.1.0","bin":"cli.js"}');
  writeFileSync(join(folder, "package.json"), '{"dependencies":{"agent-chat":"file:cli"}}');
  const install = [rig("pnpm/bin/pnpm.cjs"), "install", "--offline", "--store-dir", "store", "--silent"];
  execFileSync(process.execPath, install, { cwd: folder, env: { PATH: process.env.PATH, HOME: folder } });
  const shim = join(folder, "node_modules/.bin/agent-chat");
  assert.match(readFileSync(shim, "utf8"), /^#!\/bin\/sh/);
  await assertPrivate(shim);
});

test("an ES module on commander gets the very text, even text that looks like its version flag", async (t) => {
  const bin = executable(
    scratch(t),
    "cli.mjs",
    `#!/usr/bin/env node
    import { program } from ${JSON.stringify(rig("commander/index.js"))};
    program.version("0.1.0").command("agent").command("resume <name>").option("--message <text>")
      .action((name, { message }) => console.log(JSON.stringify(message)));
    program.parse();`,
  );
  for (const text of ["-V", "-Very bad", "--version", "--help", "--", "- item", " padded\n"]) {
    assert.deepEqual((await resumeAgent(bin, "a", text, LONG)).lines.map(JSON.parse), [text]);
  }
});

test("any text reaches a live agent as it was written", async (t) => {
  const fake = double(t, { agents: [{ name: "a" }] });
  const random = seeded(5);
  const pieces = ["x", " ", "\r\n", '"', "\\", "-V", "--", "$(id)", "\u2028", "\uFEFF", "😀", "\u0001"];
  const texts = Array.from({ length: 12 }, () => `${random.list(20, () => random.pick(pieces)).join("")}.`);
  for (const text of texts) await messageAgent(fake.binPath, "a", text, LONG, { source: "console" });
  assert.deepEqual(
    fake.calls().map(({ argv }) => argv),
    texts.map((text) => ["debug", "send", "--source", "console", "--", "a", text]),
  );
});

test("text with a NUL is refused without being quoted", async (t) => {
  const fake = double(t, { agents: [{ name: "a" }] });
  await assert.rejects(
    messageAgent(fake.binPath, "a", `${TEXT}\0`, LONG),
    (error) => error instanceof DispatchError && /NUL/.test(error.message) && !error.stack.includes(TEXT),
  );
  assert.deepEqual(fake.calls(), []);
});

test("any other executable gets the plain argv, with one warning", async (t) => {
  const bin = JSON.stringify(executable(scratch(t), "wrapper", '#!/bin/sh\nprintf "%s\\n" "$@"'));
  const resume = `await api.resumeAgent(${bin}, "a", "hello", 0, { launchedBy: "shepherd" })`;
  const { stdout, stderr } = await startHost(t, `${resume}; console.log(JSON.stringify((${resume}).lines));`).done;
  assert.deepEqual(JSON.parse(stdout), RESUME("hello"));
  assert.equal(stderr.match(/AGENT_DISPATCH_TEXT_IN_ARGV/g).length, 1);
  assert.doesNotMatch(stderr, /hello/);
});
