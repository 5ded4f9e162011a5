// What a run does to the process that hosts it. Each test has a Node process of its own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { eventually, executable, isRunning, pidFrom, projectRoot, scratch } from "../support/index.mjs";
import { call, claudeModel, standIn, workFolder } from "./support.mjs";

/** Runs `main(harness, data)` in a new process. It is sent as source text. */
function host(t, binPath, main, data) {
  const harness = `require("@titan-design/agent-dispatch/harness").createHarness(${JSON.stringify({ provider: "claude", binPath })})`;
  const source = `(${main})(() => ${harness}, ${JSON.stringify(data)})`;
  const child = spawn(process.execPath, ["--expose-gc", "--eval", source], {
    cwd: projectRoot,
    stdio: ["pipe", "pipe", "inherit"],
  });
  t.after(() => child.kill("SIGKILL"));
  return { child, exit: once(child, "exit"), output: text(child.stdout) };
}

const task = (t, more) => ({ cwd: workFolder(t), prompt: { userPrompt: "Go." }, toolIntents: [], ...more });

test("when the host is killed, the real CLI and its command end", async (t) => {
  const [options, pidFile] = [task(t, { toolIntents: ["shell"] }), join(scratch(t), "pid")];
  executable(options.cwd, "work.sh", `#!/bin/sh\necho $$ > ${pidFile}\nexec sleep 300\n`);
  const model = await claudeModel(t, { toolCalls: [call("Bash", { command: "./work.sh" })] });
  const { child } = host(t, model.binPath, (harness, options) => harness().run(options), options);
  const pids = [await pidFrom(pidFile), model.launches()[0].pid];
  child.kill("SIGKILL");
  await eventually(() => !pids.some(isRunning));
  assert.equal(model.requests.length, 1);
});

const endless = async (cli) => {
  process.stdout.on("error", () => {});
  cli.linger();
  for (;;) await cli.delta("more");
};

test("process.exit() during a run leaves no CLI", async (t) => {
  const cli = standIn(t, endless);
  const { exit } = host(
    t,
    cli.binPath,
    (harness, options) => harness().run({ ...options, onEvent: () => process.exit(0) }),
    task(t),
  );
  assert.deepEqual(await exit, [0, null]);
  await eventually(() => !isRunning(cli.read("pid")));
});

for (const [state, work] of Object.entries({
  streaming: "harness.run({ ...options, onEvent: () => parentPort.postMessage(1) })",
  prepared:
    "harness.prepare({ ...options, prompt: {} }).then((held) => { setInterval(() => held, 1000); parentPort.postMessage(1); })",
})) {
  test(`terminating a Worker ends its ${state} run, and the host lives on`, async (t) => {
    const cli = standIn(t, endless);
    const main = (harness, { options, work }) => {
      const source = `const { parentPort, workerData: options } = require("node:worker_threads"); const harness = (${harness})(); ${work}`;
      const worker = new (require("node:worker_threads").Worker)(source, { eval: true, workerData: options });
      worker.once("message", () => worker.terminate());
      process.stdin.resume();
    };
    const { child, exit } = host(t, cli.binPath, main, { options: task(t), work });
    const pid = await pidFrom(join(cli.folder, "pid"));
    await eventually(() => !isRunning(pid));
    assert.ok(isRunning(child.pid));
    child.stdin.end();
    assert.deepEqual(await exit, [0, null]);
  });
}

test("an unused prepared run lets Node exit, and its CLI ends", async (t) => {
  const model = await claudeModel(t, "unused");
  const main = async (harness, options) => {
    globalThis.held = await harness().prepare({ ...options, prompt: {} });
    console.log("ready");
  };
  const { exit, output } = host(t, model.binPath, main, task(t));
  assert.deepEqual([await exit, await output], [[0, null], "ready\n"]);
  await eventually(() => !isRunning(model.launches()[0].pid));
});

test("garbage collection ends a prepared run that was dropped, but not a run under way", async (t) => {
  const cli = standIn(t, (cli) => setTimeout(cli.result, 300));
  const main = async (harness, options) => {
    const collecting = setInterval(gc, 20);
    console.log((await harness().run(options)).success);
    await harness().prepare({ ...options, prompt: {} });
    require("node:fs").writeFileSync(`${options.cwd}/host`, String(process.pid));
    process.stdin.resume().on("end", () => clearInterval(collecting));
  };
  const options = task(t);
  const { child, output } = host(t, cli.binPath, main, options);
  await pidFrom(join(options.cwd, "host"));
  await eventually(() => !isRunning(cli.read("pid")));
  child.stdin.end();
  assert.equal(await output, "true\n");
});

for (const blockMs of [0, 50]) {
  test(`memory stays flat over 1,000,000 deltas, with a listener that takes ${blockMs} ms`, async (t) => {
    const cli = standIn(t, async (cli) => {
      const line = { type: "stream_event", event: { delta: { text: "x".repeat(200) } }, parent_tool_use_id: null };
      const thousand = `${JSON.stringify(line)}\n`.repeat(1000);
      for (let count = 0; count < 1000; count += 1) await cli.write(thousand);
      cli.result();
    });
    const main = async (harness, { options, blockMs }) => {
      let characters = 0;
      const samples = [];
      const onEvent = ({ text = "" }) => {
        characters += text.length;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
        if (characters < samples.length * 20e6) return;
        gc();
        samples.push(process.memoryUsage.rss());
      };
      await harness().run({ ...options, onEvent });
      console.log(JSON.stringify({ characters, growth: Math.max(...samples.slice(2)) - samples[2] }));
    };
    const { characters, growth } = JSON.parse(await host(t, cli.binPath, main, { options: task(t), blockMs }).output);
    t.diagnostic(`grew by ${(growth / 1e6).toFixed(1)} MB`);
    assert.equal(characters, 200e6);
    assert.ok(growth < 60e6, `grew by ${growth} bytes while 160 MB more text passed`);
  });
}
