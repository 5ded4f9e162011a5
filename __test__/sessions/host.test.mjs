// What a session does to the process that hosts it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { host, standIn, workFolder } from "../harness/support.mjs";
import { eventually, isRunning, scratch } from "../support/index.mjs";
import { CODING, eventsOf, onBoth, textOf } from "./support.mjs";

onBoth("200 turns leave memory flat, and their shares sum to the total", async ({ t, start, provider }) => {
  const { model, cwd } = await start("A short answer.");
  const main = async (harness, cwd) => {
    const session = await harness().open({ cwd, toolIntents: [] });
    const memory = () => gc() ?? { heap: process.memoryUsage().heapUsed, rss: process.memoryUsage.rss() };
    const seen = { cost: 0, tokens: 0, memory: [] };
    for (let count = 1; count <= 200; count += 1) {
      const { costUsd = 0, sessionCostUsd = 0, usage } = await session.send(`Turn ${count}.`).result;
      Object.assign(seen, { cost: seen.cost + costUsd, tokens: seen.tokens + usage.inputTokens, sessionCostUsd });
      if (count === 50 || count === 200) seen.memory.push(memory());
    }
    // Not closed: an idle session lets Node exit.
    console.log(JSON.stringify(seen));
  };
  const { output, exit } = host(t, { provider, binPath: model.binPath }, main, cwd);
  const { cost, tokens, sessionCostUsd, memory } = JSON.parse(await output);
  const grown = (kind) => (memory[1][kind] - memory[0][kind]) / 1e6;
  t.diagnostic(`from turn 50 to 200 the heap grew by ${grown("heap")} MB, and resident memory by ${grown("rss")} MB`);
  assert.deepEqual([tokens, Math.abs(cost - sessionCostUsd) < 1e-9, await exit], [20_000, true, [0, null]]);
  assert.ok(grown("heap") < 1 && grown("rss") < 8);
  await eventually(() => !isRunning(model.launches()[0].pid));
});

onBoth("nothing of a session outlives a host that is killed", async ({ t, start, provider }) => {
  const marker = `sleep 301.${process.pid}`;
  const isUp = () => execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).split("\n").includes(marker);
  const { model, cwd } = await start([{ toolCalls: [{ run: `env -i ${marker} >/dev/null 2>&1 &` }] }, "up"]);
  const TMPDIR = scratch(t);
  const main = async (harness, options) => {
    const session = await harness().open(options);
    await session.send("Serve.").result;
    process.stdin.on("data", () => session.id);
    process.stdout.end("idle");
  };
  const { child } = host(t, { provider, binPath: model.binPath, env: { TMPDIR } }, main, { cwd, ...CODING });
  await eventually(() => model.requests.length === 2 && isUp());
  child.kill("SIGKILL");
  await eventually(() => !isUp() && !isRunning(model.launches()[0].pid) && readdirSync(TMPDIR).length === 0);
});

async function floodingSession(t) {
  const cli = standIn(t, async (cli) => {
    for (let count = 1; count <= 3000; count += 1) {
      await cli.print({ type: "assistant", message: { content: [{ type: "text", text: "x".repeat(10_000) }] } });
      if (count % 100 === 0) cli.save("printed", count);
    }
    cli.result();
  });
  const session = await createHarness({ provider: "claude", binPath: cli.binPath }).open({
    cwd: workFolder(t),
    toolIntents: [],
  });
  t.after(session.close);
  return { cli, session };
}

test("a slow reader slows the CLI, and loses nothing", async (t) => {
  const { cli, session } = await floodingSession(t);
  let length = 0;
  for await (const event of session.send("Go.")) {
    if (length === 0) {
      await sleep(1500);
      assert.ok(cli.read("printed") < 2000);
    }
    length += event.text?.length ?? 0;
  }
  assert.equal(length, 30e6);
});

test("a caller who only awaits the result is never blocked, and a late reader is told what it missed", async (t) => {
  const { session } = await floodingSession(t);
  const turn = session.send("Go.");
  assert.equal((await turn.result).success, true);
  const events = await eventsOf(turn);
  assert.match(events[0].message, /events were dropped/);
  assert.ok(events.at(-1).type === "done" && textOf(events, "text").length < 5e6);
});
