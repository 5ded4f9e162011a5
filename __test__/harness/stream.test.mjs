import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, executable, isRunning, scratch, seeded } from "../support/index.mjs";
import { runOn, standIn, workFolder } from "./support.mjs";

async function runScript(t, script, options, settings) {
  const cli = standIn(t, script, settings);
  return { cli, ...(await runOn(cli.binPath, { cwd: workFolder(t), ...options })) };
}

test("banners, unknown lines and half a surrogate pair do not end a run", async (t) => {
  const logPath = join(scratch(t), "log");
  const script = (cli) => {
    cli.write('Welcome!\r\n\n[1]\n{"type":"from_the_future"}\n{"type":"assistant","message":7}\n');
    cli.result({ result: "cut \ud83d" });
  };
  const { result, ofType } = await runScript(t, script, { logPath });
  assert.deepEqual([result.success, result.result, ofType("warning").length], [true, "cut \ufffd", 3]);
  const logged = readFileSync(logPath, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(logged[1], { type: "unparsed", text: "Welcome!" });
});

test("a result with no line end is read when the CLI exits, though a grandchild holds the pipe", async (t) => {
  const script = (cli) => {
    cli.save(
      "sleeper",
      require("node:child_process").spawn("sleep", ["300"], { stdio: "inherit", detached: true }).pid,
    );
    process.stdout.write('{"type":"result","subtype":"success","result":"last"}', () => process.exit(0));
  };
  const { result, cli } = await runScript(t, script);
  assert.deepEqual([result.result, result.success, isRunning(cli.read("sleeper"))], ["last", true, false]);
});

test("a 20 MB line is read, and one past 64 MiB fails the run by name", async (t) => {
  const script = (cli) => {
    cli.print({ type: "assistant", message: { content: [{ type: "tool_use", id: "1", name: "Read", input: {} }] } });
    const content = [
      { type: "text", text: "a picture" },
      { type: "image", source: { data: "A".repeat(cli.data) } },
    ];
    cli.print({ type: "user", message: { content: [{ type: "tool_result", tool_use_id: "1", content }] } });
    cli.result();
  };
  const fits = await runScript(t, script, {}, { data: 20e6 });
  assert.deepEqual([fits.result.success, fits.ofType("tool_result")[0].text], [true, "a picture"]);
  const { result, cli } = await runScript(t, script, {}, { data: 65 << 20 });
  assert.deepEqual([result.failure, isRunning(cli.read("pid"))], ["cli", false]);
  assert.match(result.error, /64 MiB/);
});

test("stdin stays open while a task runs, and the last result is the one reported", async (t) => {
  const script = async (cli) => {
    cli.print({ type: "system", subtype: "task_started", task_id: "1" });
    cli.result({ result: "first" });
    const hook = (command) =>
      cli.ask({
        subtype: "hook_callback",
        input: { tool_name: "Bash", tool_use_id: command, tool_input: { command } },
      });
    const permission = (tool_use_id) => cli.ask({ subtype: "can_use_tool", tool_name: "Bash", tool_use_id, input: {} });
    const answers = [
      (await hook("ls")).response.hookSpecificOutput.permissionDecision,
      (await permission("ls")).response.behavior,
      (await permission("never judged")).response.behavior,
      (await cli.ask({ subtype: "from_the_future" })).subtype,
    ];
    cli.print({ type: "system", subtype: "task_notification", task_id: "1" });
    cli.result({ result: answers.join() });
  };
  assert.equal(
    (await runScript(t, script, { toolIntents: ["readOnlyShell"] })).result.result,
    "allow,allow,deny,error",
  );
});

test("a CLI that stays after its result and ignores SIGTERM is killed", async (t) => {
  const script = (cli) => {
    process.on("SIGTERM", () => {});
    cli.linger();
    cli.result();
  };
  const { result, cli } = await runScript(t, script);
  assert.equal(result.success, true);
  await eventually(() => !isRunning(cli.read("pid")));
});

test("a timeout ends an orphan in a session of its own", async (t) => {
  const script = (cli) => {
    const shell = require("node:child_process").spawn("sh", ["-c", "sleep 300 >/dev/null 2>&1 & echo $!"], {
      detached: true,
    });
    shell.stdout.on("data", (pid) => cli.save("sleeper", Number(pid)));
  };
  const { result, cli } = await runScript(t, script, { timeoutMs: 2500 });
  assert.deepEqual([result.failure, isRunning(cli.read("sleeper"))], ["timeout", false]);
});

test("a CLI that never reads or answers still meets the deadline", async (t) => {
  const binPath = executable(scratch(t), "claude", "#!/bin/sh\nexec sleep 300\n");
  const prompt = { systemBlocks: ["s".repeat(1e6)], userPrompt: "Go." };
  assert.equal((await runOn(binPath, { cwd: workFolder(t), prompt, timeoutMs: 200 })).result.failure, "timeout");
});

test("the deadline ends the CLI while a listener blocks the event loop", async (t) => {
  const cli = standIn(t, async (cli) => {
    for (;;) await cli.print({ type: "assistant", message: { content: [{ type: "text", text: "more" }] } });
  });
  let endedWhileBlocked;
  const onEvent = () => {
    const limit = performance.now() + 20_000;
    while (endedWhileBlocked === undefined) {
      if (!isRunning(cli.read("pid"))) endedWhileBlocked = true;
      else if (performance.now() > limit) endedWhileBlocked = false;
    }
  };
  const { result } = await runOn(cli.binPath, { cwd: workFolder(t), timeoutMs: 2000, idleTimeoutMs: 1500, onEvent });
  assert.deepEqual([result.failure, endedWhileBlocked], ["timeout", true]);
});

test("a listener that throws or rejects gets every event, and one process warning", async (t) => {
  const { binPath } = standIn(t, (cli) => {
    cli.delta("a");
    cli.result();
  });
  for (const fail of [() => assert.fail("thrown"), async () => assert.fail("rejected")]) {
    const [warned, types] = [once(process, "warning"), []];
    const { result } = await runOn(binPath, { cwd: workFolder(t), onEvent: ({ type }) => types.push(type) && fail() });
    assert.deepEqual([result.success, types], [true, ["text_delta", "done"]]);
    assert.match((await warned)[0].message, /onEvent threw/);
  }
});

test("merged deltas keep their place among other events", async (t) => {
  const random = seeded(6);
  const data = Array.from({ length: 5000 }, (_, index) =>
    random.below(4) === 0 ? `<${index}>` : random.pick(["a", "é", "😀", "\n", '"']),
  );
  const script = async (cli) => {
    for (const text of cli.data) {
      await (text[0] === "<"
        ? cli.print({ type: "assistant", message: { content: [{ type: "text", text }] } })
        : cli.delta(text));
    }
    cli.result();
  };
  const { events } = await runScript(t, script, {}, { data });
  assert.equal(events.map(({ text }) => text ?? "").join(""), data.join(""));
});

test("an array is no message, and a cut-off last line still leaves the log JSONL", async (t) => {
  const logPath = join(scratch(t), "log");
  const script = (cli) => {
    cli.write('["result",null,null,null]\n{"type":"result","subtype":"success","result":"real"}\n{"type":"cut\n');
  };
  const { result } = await runScript(t, script, { logPath });
  const types = readFileSync(logPath, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line).type);
  assert.deepEqual([result.result, types], ["real", ["control_response", "unparsed", "result", "unparsed"]]);
});
