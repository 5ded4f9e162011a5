// What a run does to the process that hosts it. Each test has a Node process of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { eventually, executable, isRunning, pidFrom, scratch } from "../support/index.mjs";
import { call, claudeModel, host, setEnv, standIn, workFolder } from "./support.mjs";

const task = (t, more) => ({ cwd: workFolder(t), prompt: { userPrompt: "Go." }, toolIntents: [], ...more });

/** Each takes the host's child process. The host runs `leaveOnRequest`. */
const HOST_ENDINGS = {
  "is killed": (child) => child.kill("SIGKILL"),
  "calls process.exit()": (child) => child.stdin.write("exit"),
  "terminates the Worker": (child) => child.stdin.write("terminate"),
};

/** With a Worker, only that loads the addon. */
function leaveOnRequest(harness, { options, inWorker }) {
  const start = `(${harness})().run(${JSON.stringify(options)})`;
  const worker = inWorker && new (require("node:worker_threads").Worker)(start, { eval: true });
  if (!inWorker) harness().run(options);
  process.stdin.on("data", () => (inWorker ? worker.terminate() : process.exit(0)));
}

for (const [ending, end] of Object.entries(HOST_ENDINGS)) {
  test(`when the host ${ending}, the real CLI, its commands and its private files go`, async (t) => {
    const [folder, TMPDIR, inWorker] = [scratch(t), scratch(t), ending.includes("Worker")];
    const options = task(t, {
      toolIntents: ["shell", "writeRepo", "mcp"],
      writePaths: [folder],
      mcpServers: { idle: { command: "true" } },
    });
    const orphan = `trap '' TERM\nsleep 300 >/dev/null 2>&1 &\necho $! > ${folder}/orphan`;
    executable(options.cwd, "orphan.sh", `#!/bin/sh\n${orphan}\n`);
    executable(options.cwd, "work.sh", `#!/bin/sh\necho $$ > ${folder}/command\nexec sleep 300\n`);
    const turns = ["./orphan.sh", "./work.sh"].map((command) => ({ toolCalls: [call("Bash", { command })] }));
    const model = await claudeModel(t, turns);
    setEnv(t, { TMPDIR });
    const { child, exit } = host(t, { provider: "claude", binPath: model.binPath }, leaveOnRequest, {
      options,
      inWorker,
    });
    const pids = [await pidFrom(`${folder}/command`), await pidFrom(`${folder}/orphan`), model.launches()[0].pid];
    assert.ok(pids.every(isRunning) && readdirSync(TMPDIR).length > 0);
    end(child);
    await eventually(() => !pids.some(isRunning) && readdirSync(TMPDIR).length === 0);
    assert.equal(model.requests.length, 2);
    assert.equal(isRunning(child.pid), inWorker);
    if (inWorker) child.stdin.end();
    assert.deepEqual(await exit, ending === "is killed" ? [null, "SIGKILL"] : [0, null]);
  });
}

const endless = async (cli) => {
  process.stdout.on("error", () => {});
  cli.linger();
  for (;;) await cli.delta("more");
};

test("process.exit() inside a listener leaves no CLI", async (t) => {
  const cli = standIn(t, endless);
  const main = (harness, options) => harness().run({ ...options, onEvent: () => process.exit(0) });
  assert.deepEqual(await host(t, { provider: "claude", binPath: cli.binPath }, main, task(t)).exit, [0, null]);
  await eventually(() => !isRunning(cli.read("pid")));
});

test("a Worker's own PATH and variables are the ones that count", async (t) => {
  const cli = standIn(t, (cli) => cli.result());
  const source = `const { parentPort, workerData } = require("node:worker_threads");
    Object.assign(process.env, workerData.env);
    const harness = require(workerData.entry).createHarness({ provider: "claude" });
    harness.run(workerData.options).then((result) => parentPort.postMessage(result));`;
  const entry = createRequire(import.meta.url).resolve("@titan-design/agent-dispatch/harness");
  // The host's own PATH leads to no CLI.
  setEnv(t, { PATH: scratch(t) });
  const workerData = { entry, options: task(t), env: { PATH: cli.folder, TZ: "Etc/GMT+5" } };
  const [result] = await once(new Worker(source, { eval: true, workerData }), "message");
  assert.deepEqual([result.success, cli.read("launch").env.TZ], [true, "Etc/GMT+5"]);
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
    const { child, exit } = host(t, { provider: "claude", binPath: cli.binPath }, main, { options: task(t), work });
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
  const { exit, output } = host(t, { provider: "claude", binPath: model.binPath }, main, task(t));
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
  const { child, output } = host(t, { provider: "claude", binPath: cli.binPath }, main, options);
  await pidFrom(join(options.cwd, "host"));
  await eventually(() => !isRunning(cli.read("pid")));
  child.stdin.end();
  assert.equal(await output, "true\n");
});

for (const blockMs of [0, 50]) {
  test(`memory stays flat over 1,000,000 deltas, with a listener that takes ${blockMs} ms`, async (t) => {
    const cli = standIn(t, async (cli) => {
      const event = { type: "content_block_delta", delta: { type: "text_delta", text: "x".repeat(200) } };
      const line = { type: "stream_event", event, parent_tool_use_id: null };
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
    const { characters, growth } = JSON.parse(
      await host(t, { provider: "claude", binPath: cli.binPath }, main, { options: task(t), blockMs }).output,
    );
    t.diagnostic(`grew by ${(growth / 1e6).toFixed(1)} MB`);
    assert.equal(characters, 200e6);
    assert.ok(growth < 60e6, `grew by ${growth} bytes while 160 MB more text passed`);
  });
}
