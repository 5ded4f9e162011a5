// Faults of Claude Code's, or of the caller's set-up, that must be neither dropped nor misreported.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { agentRun } from "@titan-design/agent-dispatch/run";
import { oldestClaudeBin } from "../support/clis.mjs";
import { home } from "../support/home.mjs";
import { executable, isRunning, scratch } from "../support/index.mjs";
import { ANSWER_SCHEMA, call, claudeModel, runOn, sentToModel, setEnv, standIn, workFolder } from "./support.mjs";

const succeeds = (cli) => cli.result();

test("a good result stands when the CLI then exits badly, whatever the run could do", async (t) => {
  const { binPath } = standIn(t, (cli) => {
    cli.result();
    process.exitCode = 3;
    process.stdin.destroy();
  });
  for (const options of [{ toolIntents: ["readRepo"] }, { toolIntents: ["writeWiki"] }, { persistSession: true }]) {
    assert.equal((await runOn(binPath, { cwd: workFolder(t), ...options })).result.error, undefined);
  }
});

test("close resolves only when a prepared CLI and its private files are gone, also after its run", async (t) => {
  for (const mcpServers of [{ wiki: { url: "http://wiki.invalid", headers: { authorization: "made-up" } } }, {}]) {
    const cli = standIn(t, (cli) => {
      cli.linger();
      cli.result();
    });
    const harness = createHarness({ provider: "claude", binPath: cli.binPath });
    const prepared = await harness.prepare({ cwd: workFolder(t), toolIntents: ["mcp"], mcpServers });
    const files = cli.read("launch").args.flatMap((arg) => /^--mcp-config=(.*)/.exec(arg)?.[1] ?? []);
    assert.equal(files.filter(existsSync).length, Object.keys(mcpServers).length);
    await prepared.run("Go.");
    await prepared.close();
    assert.deepEqual([isRunning(cli.read("pid")), files.filter(existsSync)], [false, []]);
  }
});

test("a pause that the CLI announced is no stall", async (t) => {
  const { binPath } = standIn(t, (cli) => {
    cli.print({ type: "system", subtype: "api_retry", attempt: 1, retry_delay_ms: 2000, error: "overloaded" });
    setTimeout(cli.result, 2000);
  });
  assert.equal((await runOn(binPath, { cwd: workFolder(t), idleTimeoutMs: 1000 })).result.error, undefined);
});

test("the default config folder is never named, under any spelling", async (t) => {
  const cli = standIn(t, succeeds);
  const link = join(scratch(t), "link");
  mkdirSync(join(home, ".claude"), { recursive: true });
  symlinkSync(join(home, ".claude"), link);
  setEnv(t, { CLAUDE_CONFIG_DIR: "/another/account" });
  const limits = { config_dir: "~/.claude", ceiling_five_hour: 90, reserve_seven_day: 10 };
  const spellings = ["~/.claude/", `${home}/./.claude`, link].map((configDir) => ({ config: { configDir } }));
  for (const options of [...spellings, { limits }]) {
    await runOn(cli.binPath, { cwd: workFolder(t), ...options });
    assert.equal(cli.read("launch").env.CLAUDE_CONFIG_DIR, undefined);
  }
});

test("privacy switches and client certificates reach the CLI", async (t) => {
  const names = ["DO_NOT_TRACK", "DISABLE_TELEMETRY", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"];
  setEnv(t, Object.fromEntries(names.map((name) => [name, "1"])));
  const cli = standIn(t, succeeds);
  await runOn(cli.binPath, { cwd: workFolder(t) });
  assert.deepEqual(
    names.filter((name) => cli.read("launch").env[name] !== "1"),
    [],
  );
});

test("the CLI's login reaches neither commands nor MCP servers, on a cloud provider too", async (t) => {
  const cli = standIn(t, async (cli) => {
    const input = { tool_name: "Bash", tool_use_id: "1", tool_input: { command: "compgen -e" } };
    const { command } = (await cli.ask({ subtype: "hook_callback", input })).response.hookSpecificOutput.updatedInput;
    const names = require("node:child_process").execFileSync(process.env.CLAUDE_CODE_SHELL, ["-c", command]);
    const config = process.argv.find((arg) => arg.startsWith("--mcp-config=")).slice(13);
    cli.save("seen", { names: `${names}`.split("\n"), server: require(config).mcpServers.wiki.env });
    cli.result();
  });
  const env = { CLAUDE_CODE_USE_BEDROCK: "1", AWS_SECRET_ACCESS_KEY: "made-up-1", BUILD_MODE: "quick" };
  const options = { toolIntents: ["shell", "mcp"], mcpServers: { wiki: { command: "true" } } };
  await runOn(cli.binPath, { cwd: workFolder(t), config: { apiKey: "made-up-2", env }, ...options });
  const { names, server } = cli.read("seen");
  assert.deepEqual(
    names.filter((name) => /_KEY$|BUILD_MODE/.test(name)),
    ["BUILD_MODE"],
  );
  assert.deepEqual(server, { AWS_SECRET_ACCESS_KEY: "", ANTHROPIC_API_KEY: "" });
});

test("a start-up failure keeps its cause", async (t) => {
  const line = {
    type: "result",
    subtype: "error_during_execution",
    is_error: true,
    startup_failure_reason: "org_signin_ended",
  };
  const binPath = executable(scratch(t), "claude", `#!/bin/sh\necho '${JSON.stringify(line)}'\nexit 1\n`);
  const { result } = await runOn(binPath, { cwd: workFolder(t) });
  assert.equal(result.failure, "auth");
  assert.match(result.error, /sign-in has ended/);
});

test("an MCP server that never answers is named, and fails a run that has no other tool", async (t) => {
  const model = await claudeModel(t, "I could not look that up.", { env: { MCP_TIMEOUT: "500" } });
  const options = { cwd: workFolder(t), mcpServers: { mute: { command: "sleep", args: ["60"] } } };
  const alone = (await runOn(model.binPath, { ...options, toolIntents: ["mcp"] })).result;
  assert.deepEqual([alone.failure, /"mute"/.test(alone.error)], ["cli", true]);
  const helped = (await runOn(model.binPath, { ...options, toolIntents: ["mcp", "readRepo"] })).result;
  assert.deepEqual([helped.success, /"mute"/.test(helped.warnings)], [true, true]);
});

test("CLAUDE.md is read as Windows saves it, and a file that is left out is named", async (t) => {
  const cli = standIn(t, succeeds);
  const cwd = workFolder(t, {
    "CLAUDE.md": Buffer.from("\ufeffUse café tabs.\r\nSee @huge.md and @.env\r\n", "utf16le"),
    "huge.md": Buffer.alloc(5 << 20, "x"),
    ".env": "A=1",
  });
  const { result } = await runOn(cli.binPath, { cwd, settingsMode: "project" });
  assert.match(cli.read("initialize").request.appendSystemPrompt, /Use café tabs\.\nSee/);
  assert.match(result.warnings.join("\n"), /huge\.md.*larger than 4 MiB\n.*\.env.*secret/);
});

test("an answer that was continued after max_tokens is whole", async (t) => {
  const model = await claudeModel(t, [{ text: "First half, ", maxTokens: true }, "second half."]);
  const { result } = await runOn(model.binPath, { cwd: workFolder(t), onEvent: undefined });
  assert.equal(result.result, "First half, second half.");
});

test("a sandboxed shell can open the long output that the CLI saved", async (t) => {
  const readBack = ({ toolResults }) => ({
    toolCalls: [{ run: `tail -n 1 ${/saved to: (\S+)/.exec(toolResults[0].text)[1]}` }],
  });
  for (const options of [{ toolIntents: ["readOnlyShell"] }, { toolIntents: ["shell"], sandbox: true }]) {
    const model = await claudeModel(t, [{ toolCalls: [{ run: "cat long.txt" }] }, readBack, "done"]);
    const cwd = workFolder(t, { "long.txt": `${"some line\n".repeat(20_000)}the end\n` });
    await runOn(model.binPath, { cwd, ...options });
    assert.deepEqual(model.requests[2].toolResults, [{ text: "the end", isError: false }]);
  }
});

test("a command may name a new file in /tmp where that is the run's own, but not one that exists", async (t) => {
  const [fresh, theirs] = [`/tmp/build-${process.pid}.log`, join(scratch(t), "theirs")];
  const commands = [`echo built > ${fresh}`, `cat ${fresh}`, `echo lost > ${theirs}`];
  const model = await claudeModel(t, [...commands.map((run) => ({ toolCalls: [{ run }] })), "done"]);
  const { result } = await runOn(model.binPath, { cwd: workFolder(t), toolIntents: ["shell"] });
  const denied = result.permissionDenials.map(({ input }) => input.command);
  const hasMounts = process.platform === "linux" && spawnSync("unshare", ["-Urm", "true"]).status === 0;
  assert.deepEqual(denied, hasMounts ? [commands[2]] : [commands[0], commands[2]]);
  assert.deepEqual([model.requests[2].toolResults[0].text === "built", existsSync(fresh)], [hasMounts, false]);
});

test("runs that share a log do not tear its lines", async (t) => {
  const { binPath } = standIn(t, async (cli) => {
    for (let count = 0; count < 300; count += 1) await cli.print({ type: "other", text: "x".repeat(count * 400) });
    cli.result();
  });
  const logPath = join(scratch(t), "log");
  await Promise.all(Array.from({ length: 4 }, () => runOn(binPath, { cwd: workFolder(t), logPath })));
  const lines = readFileSync(logPath, "utf8").trimEnd().split("\n");
  assert.equal(lines.filter((line) => JSON.parse(line).type === "other").length, 1200);
});

test("what the policy allows is written, although the CLI deems the folder sensitive", async (t) => {
  const cwd = join(scratch(t), ".claude/jobs/7");
  mkdirSync(cwd, { recursive: true });
  const names = [".cargo/config.toml", ".devcontainer/a.json", ".husky/pre-commit", ".vscode/a.json", "plain.txt"];
  const model = await claudeModel(t, [
    { toolCalls: names.map((name) => ({ write: join(cwd, name), content: "x" })) },
    "done",
  ]);
  const { result } = await runOn(model.binPath, { cwd, toolIntents: ["writeRepo"] });
  assert.deepEqual([result.permissionDenials, result.changes.created], [[], names]);
});

test("a subagent's events carry its id, and one that was cut off has not succeeded", async (t) => {
  const subagent = { subagent: "reader", prompt: "Read it.", turns: [{ toolCalls: [{ read: "a.txt" }] }] };
  const model = await claudeModel(t, [{ toolCalls: [subagent] }, "done"]);
  const { events, ofType } = await runOn(model.binPath, {
    cwd: workFolder(t, { "a.txt": "a" }),
    toolIntents: ["readRepo", "subagents"],
    subagents: { reader: { description: "Reads.", prompt: "Read.", toolIntents: ["readRepo"], maxTurns: 1 } },
  });
  const [{ id }] = ofType("subagent_started");
  assert.deepEqual(
    events.filter(({ tool }) => tool === "Read").map(({ subagentId }) => subagentId),
    [id, id],
  );
  assert.equal(ofType("subagent_finished")[0].success, false);
});

test("the model is told of its skills", async (t) => {
  const model = await claudeModel(t, [{ toolCalls: [call("Skill", { skill: "simplify" })] }, "done"]);
  const { result } = await runOn(model.binPath, { cwd: workFolder(t), skills: ["simplify"] });
  assert.match(model.requests[0].userTexts.join(), /- simplify: \w/);
  assert.deepEqual([result.permissionDenials, model.requests[1].toolResults[0].isError], [[], false]);
});

test("a compaction is an event", async (t) => {
  const { binPath } = standIn(t, (cli) => {
    cli.print({ type: "system", subtype: "compact_boundary", compact_metadata: { trigger: "auto" } });
    cli.result();
  });
  assert.deepEqual((await runOn(binPath, { cwd: workFolder(t) })).ofType("compacted"), [{ type: "compacted" }]);
});

test("agentRun's errors say what the run had cost, and when to try again", async (t) => {
  const resetsAt = new Date(4e12);
  const usedUp = {
    error: { status: 429 },
    rateLimit: { fiveHour: { percent: 1 }, sevenDay: { percent: 100, resetsAt } },
  };
  const model = await claudeModel(t, [{ toolCalls: [{ read: "a.txt" }] }, usedUp]);
  const options = { binPath: model.binPath, workdir: workFolder(t) };
  const error = await agentRun("Go.", ANSWER_SCHEMA, options).catch((error) => error);
  assert.deepEqual([error.kind, error.retryAt, error.usage.inputTokens], ["rate_limit", resetsAt, 100]);
  assert.ok(error.costUsd > 0 && error.sessionId.length > 0);
  await assert.rejects(agentRun("", ANSWER_SCHEMA, options), { kind: "invalid_argument" });
  await assert.rejects(agentRun("Go.", ANSWER_SCHEMA, { binPath: "/no/such/claude" }), { kind: "cli" });
});

test("the oldest Claude Code holds a session: confined, filtered, steered and resumed", async (t) => {
  const secret = "kq83Zx0pLm4Tn7Vb2Rc9";
  let session;
  const looks = async () => {
    await session.steer("Be brief.");
    return {
      toolCalls: [{ run: "./job.sh" }, { read: "log.txt" }, call("Grep", { pattern: "it is", output_mode: "content" })],
    };
  };
  const model = await claudeModel(t, [looks, "done"], { binPath: oldestClaudeBin });
  const cwd = workFolder(t, { ".env": `API_TOKEN=${secret}\n`, "log.txt": `it is ${secret}\n` });
  executable(cwd, "job.sh", "#!/bin/sh\ntouch ../outside\ncat log.txt\n");
  const harness = createHarness({ provider: "claude", binPath: model.binPath });
  const { version, oldestVersion, supported } = await harness.status();
  assert.deepEqual([version, supported], [oldestVersion, true]);

  session = await harness.open({ cwd, toolIntents: ["readRepo", "searchRepo", "shell"], persistSession: true });
  t.after(session.close);
  const first = await session.send("Go.").result;
  await session.close();
  assert.deepEqual([first.error, first.confinement, existsSync(join(cwd, "../outside"))], [undefined, "writes", false]);
  assert.deepEqual(
    model.requests[1].toolResults.map(({ text }) => text.includes("it is ")),
    [true, true, true],
  );
  assert.deepEqual([sentToModel(model).includes(secret), sentToModel(model).includes("Be brief.")], [false, true]);
  const { result } = await runOn(model.binPath, { cwd, resume: session.id });
  assert.deepEqual([result.usage.inputTokens, result.warnings], [100, undefined]);
});
