import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { eventually, isRunning, pidFrom, projectRoot } from "../support/index.mjs";
import { commands, realCodex, sandboxed, standIn } from "./support.mjs";

const line = (event) => `echo '${JSON.stringify(event)}'`;
const STARTED = line({ type: "thread.started", thread_id: "t" });
const ANSWER = line({ type: "item.completed", item: { id: "a", type: "agent_message", text: "answer" } });
const COMPLETED = line({ type: "turn.completed", usage: {} });

/** A command that leaves stubborn children, which are known by how long they sleep: a sandbox has its own process ids. */
function sleepers() {
  const sleep = `sleep ${randomInt(1e8, 1e9)}`;
  const count = () =>
    execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" })
      .split("\n")
      .filter((args) => args.trim() === sleep).length;
  return { count, command: `(trap '' TERM; ${sleep} &); perl -MPOSIX -e 'setsid; exec "${sleep}"' & ${sleep}` };
}

test("each failure of the API has its kind, and none of the server's words", async (t) => {
  const failures = [
    [{ error: { status: 401, message: "CANARY" } }, "auth"],
    [{ error: { status: 403, message: "CANARY" } }, "auth"],
    [{ error: { status: 429, message: "CANARY" } }, "rate_limit"],
    [{ error: { status: 400, message: "CANARY" } }, "api"],
    [{ error: { status: 500, message: "CANARY" } }, "api"],
    [{ text: "CANARY", disconnect: true }, "api"],
    [{ refusal: true }, "refusal"],
  ];
  for (const [turn, kind] of failures) {
    const result = await (await realCodex(t, turn)).run();
    assert.deepEqual([result.success, result.failure, result.exitStatus], [false, kind, 1], result.result);
    assert.doesNotMatch(result.error, /CANARY/);
  }
});

test("an answer after a reconnection is a success with a warning", async (t) => {
  const { run, events } = await realCodex(t, [{ text: "hal", disconnect: true }, "whole"], { retries: 2 });
  const result = await run();
  assert.deepEqual([result.success, result.result], [true, "whole"]);
  assert.match(events.find(({ type }) => type === "warning").message, /Reconnecting/);
});

test("a silent model ends the run as stalled, or at its deadline", async (t) => {
  const { model, run } = await realCodex(t, { hang: true });
  assert.equal((await run({ idleTimeoutMs: 500 })).failure, "stalled");
  assert.equal((await run({ timeoutMs: 500 })).failure, "timeout");
  assert.deepEqual(
    model.launches().filter(({ pid }) => isRunning(pid)),
    [],
  );
});

for (const unconfinedReads of [false, true]) {
  for (const ending of ["aborted", "success", ...(unconfinedReads ? [] : ["timeout"])]) {
    test(`nothing is left after ${ending}, with unconfinedReads ${unconfinedReads}`, sandboxed, async (t) => {
      const { count, command } = sleepers();
      const controller = new AbortController();
      let sawSleepers = false;
      const onceTheySleep = async () => {
        sawSleepers = await eventually(() => count() === 3);
        if (ending === "aborted") controller.abort();
        return ending === "success" ? "done" : { hang: true };
      };
      const start = { toolCalls: [{ name: "exec_command", input: { cmd: command, yield_time_ms: 250 } }] };
      const { model, run, cwd } = await realCodex(t, [start, onceTheySleep]);
      const timeoutMs = ending === "timeout" ? 8000 : 60_000;
      const result = await run({
        toolIntents: ["shell", "writeRepo"],
        unconfinedReads,
        timeoutMs,
        signal: controller.signal,
      });
      assert.deepEqual([result.failure ?? "success", sawSleepers, count()], [ending, true, 0]);
      assert.equal(isRunning(model.launches()[0].pid), false);
      assert.deepEqual(readdirSync(cwd), []);
    });
  }
}

test("a killed host takes the CLI, its commands and its private files with it", sandboxed, async (t) => {
  const { count, command } = sleepers();
  const { model, cwd } = await realCodex(t, commands(command));
  const source = `require("@titan-design/agent-dispatch/harness")
    .createHarness({ provider: "codex", binPath: process.argv[1] })
    .run({ cwd: process.argv[2], prompt: { systemBlocks: ["Private."], userPrompt: "Go." }, toolIntents: ["readRepo"] })`;
  const host = spawn(process.execPath, ["-e", source, model.binPath, cwd], { cwd: projectRoot });
  t.after(() => host.kill("SIGKILL"));
  await eventually(() => count() === 3);
  const [{ pid, args }] = model.launches();
  const privateFolder = dirname(
    JSON.parse(args.find((arg) => arg.startsWith("model_instructions_file")).split("=")[1]),
  );
  assert.ok(existsSync(privateFolder));
  host.kill("SIGKILL");
  await eventually(() => count() === 0 && !isRunning(pid) && !existsSync(privateFolder));
});

test("a CLI that lingers after its result, or whose child holds its output, does not hold the run", async (t) => {
  for (const ending of ["trap '' TERM; echo $$ > pid; RESULT; exec sleep 300", "sleep 300 & echo $! > pid; RESULT"]) {
    const { run, cwd } = standIn(t, ending.replace("RESULT", [STARTED, ANSWER, COMPLETED].join("; ")));
    assert.deepEqual((await run({ timeoutMs: 60_000 })).result, "answer");
    const pid = await pidFrom(join(cwd, "pid"));
    await eventually(() => !isRunning(pid));
  }
});

test("banners, unknown events and a 20 MB line do not disturb a run", async (t) => {
  const huge = `printf '{"type":"item.completed","item":{"id":"c","type":"command_execution","aggregated_output":"'; head -c 20000000 /dev/zero | tr '\\0' x; echo '"}}'`;
  const odd = [
    { type: "news" },
    { type: "item.completed", item: 1 },
    { type: "item.started", item: { type: "file_change" } },
    [],
    7,
  ];
  const { run, events } = standIn(t, ["echo Welcome", STARTED, ...odd.map(line), huge, ANSWER, COMPLETED].join("\n"));
  const result = await run();
  assert.deepEqual([result.success, result.result], [true, "answer"]);
  assert.equal(events.find(({ type }) => type === "tool_result").text.length, 20_000_000);
});

test("a CLI that is too old, or that stops without a result, fails the run as cli", async (t) => {
  const old = await standIn(t, `echo "error: unexpected argument '--ignore-rules' found" >&2; exit 2`).run();
  assert.deepEqual([old.failure, old.exitStatus], ["cli", 2]);
  assert.match(old.error, /this version of codex/);
  assert.equal((await standIn(t, `${STARTED}; ${ANSWER}`).run()).failure, "cli");
});
