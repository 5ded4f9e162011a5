// `./run` beside the Agent SDK, on the same CLI and scripted model. Every sample is a fresh process.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeBin } from "../../__test__/support/clis.mjs";
import { median } from "../support.mjs";

const HOST = fileURLToPath(new URL("run/host.mjs", import.meta.url));
const SDK = "Agent SDK";
const FLOOR = "the CLI alone (floor)";
const DELTA = "word ";

async function* stamped() {
  for (let count = 0; count < 1000; count += 1) {
    yield `@${process.hrtime.bigint()} `;
    await sleep(1);
  }
}

export default async function runSuite() {
  const workdir = mkdtempSync(join(tmpdir(), "bench-run-"));
  let text;
  const model = await scriptedModel(() => ({ text: text?.(), output: { answer: "ok" } }), { binPath: claudeBin });

  /** Runs the cases in turn, and gives each one's median figures. The first round is a warm-up. */
  async function measure(rounds, cases) {
    const samples = cases.map(() => []);
    for (let round = 0; round <= rounds; round += 1) {
      for (const [index, { deltas, ...options }] of cases.entries()) {
        text = typeof deltas === "number" ? () => Array(deltas).fill(DELTA) : deltas;
        const settings = JSON.stringify({ ...options, streams: deltas !== undefined, binPath: model.binPath, workdir });
        const figures = JSON.parse((await promisify(execFile)(process.execPath, [HOST, settings])).stdout);
        if (typeof deltas === "number" && figures.characters !== deltas * DELTA.length)
          throw new Error("deltas were lost");
        if (round > 0) samples[index].push(figures);
        // The CLI is still exiting.
        await sleep(100);
      }
    }
    return samples.map((all) =>
      Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.map((one) => one[key]))])),
    );
  }

  try {
    await measure(1, [{ client: "ours" }]);
    const { args, envNames } = model.launches()[0];
    const switches = envNames
      .filter((name) => /^CLAUDE_(CODE_DISABLE|AGENT_SDK)_/.test(name))
      .map((name) => [name, "1"]);
    const launch = { args, env: { PATH: process.env.PATH, ...Object.fromEntries(switches) } };
    const clients = [{ client: "ours" }, { client: "sdk" }, { client: "bare", launch }];
    const pair = (options) => clients.slice(0, 2).map((client) => ({ ...client, ...options }));

    const prepared = clients.map((client) => ({ ...client, mode: "prepared" }));
    const [ours, sdk, bare, oursReady, sdkReady, bareReady] = await measure(15, [...clients, ...prepared]);
    const [oursCoding, sdkCoding] = await measure(15, [{ client: "harness" }, { client: "sdk", codes: true }]);
    const [oursLong, sdkLong] = await measure(3, pair({ mode: "prepared", deltas: 50_000 }));
    const [oursHuge, sdkHuge] = await measure(1, pair({ mode: "prepared", deltas: 500_000 }));
    const [oursPaced, sdkPaced] = await measure(3, pair({ mode: "prepared", deltas: stamped }));
    return [
      ["Import `./run`", SDK, "ms", ours.importMs, sdk.importMs],
      ["Fresh process: import, then a one-turn run", SDK, "ms", ours.totalMs, sdk.totalMs],
      ["Fresh process: import, then a one-turn run", FLOOR, "ms", ours.totalMs, bare.totalMs],
      ["The same with a confined shell and a checkpoint", SDK, "ms", oursCoding.totalMs, sdkCoding.totalMs],
      ["Prepared run, prompt to result", `${SDK} query()`, "ms", oursReady.runMs, sdk.runMs],
      ["Prepared run, prompt to result", `${SDK} startup()`, "ms", oursReady.runMs, sdkReady.runMs],
      ["Prepared run, prompt to result", FLOOR, "ms", oursReady.runMs, bareReady.runMs],
      ["Memory added to the host by one run", SDK, "MB", ours.addedMb, sdk.addedMb],
      ["The same, without mapped code", SDK, "MB", ours.privateMb, sdk.privateMb],
      ["Host CPU for 50,000 deltas", SDK, "ms", oursLong.cpuMs, sdkLong.cpuMs],
      ["Host CPU for 500,000 deltas", SDK, "ms", oursHuge.cpuMs, sdkHuge.cpuMs],
      ["Memory added by 50,000 deltas", SDK, "MB", oursLong.addedMb, sdkLong.addedMb],
      ["Memory added by 500,000 deltas", SDK, "MB", oursHuge.addedMb, sdkHuge.addedMb],
      ["Delta from model to listener, 99th percentile", SDK, "ms", oursPaced.delayMs, sdkPaced.delayMs],
      ["Delta from model to listener, longest of 1,000", SDK, "ms", oursPaced.longestDelayMs, sdkPaced.longestDelayMs],
    ]
      .filter(([, , , ours]) => ours !== null)
      .map(([work, peer, unit, ours, theirs]) => ({ work, peer, unit, ours, theirs }));
  } finally {
    await model.close();
    rmSync(workdir, { recursive: true });
  }
}
