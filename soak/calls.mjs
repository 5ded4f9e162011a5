// The soak's calls. Each checks its own outcome, and has a weight: how often it comes up in a thousand.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import * as api from "@titan-design/agent-dispatch";
import { createClient } from "@titan-design/agent-dispatch/client";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { loadLimits, resolveLimits } from "@titan-design/agent-dispatch/limits/node";
import { executable, projectRoot } from "../__test__/support/index.mjs";
import { SLEEPER } from "./leftovers.mjs";

const ENV = { PATH: "/usr/bin:/bin" };
const LONG = 120_000;
/** With one fork only. A shell whose second fork failed would exit by itself, and nothing is killed after that. */
const NAPPING = `${SLEEPER} & exec ${SLEEPER}`;

/** Throws what the shell complains of, such as not being able to fork. */
async function sh(script, timeoutMs, input, signal) {
  const result = await api.execSafeAsync("/bin/sh", ["-c", script], ENV, timeoutMs, input, undefined, signal);
  assert.equal(result.stderr, "");
  return result;
}

/** Starts as many of `count` calls as the limits allow, and keeps them running for `ms`. */
export const occupy = (count, ms) => Promise.allSettled(Array.from({ length: count }, () => sh(`exec ${SLEEPER}`, ms)));

/** Runs `source` in a Worker that has `workerData`, and terminates it `ms` after `source` has begun. */
export async function inEndedWorker(source, workerData, ms) {
  const prelude = `const { parentPort, workerData } = require("node:worker_threads");
    const load = (entry) => require(${JSON.stringify(projectRoot)} + "dist/" + entry);`;
  const worker = new Worker(`${prelude} parentPort.postMessage(0); ${source}`, { eval: true, workerData });
  const ended = once(worker, "message").then(async () => {
    await new Promise((resolve) => setTimeout(resolve, ms));
    await worker.terminate();
  });
  // `once` rejects with whatever the Worker throws.
  await Promise.all([ended, once(worker, "exit")]);
}

export function weightedCalls(folder, random) {
  const row = { agentId: "1", state: "live", presence: "live", status: "running", profile: "p", surface: "headless" };
  const rows = Array.from({ length: 50 }, (_, n) => ({
    ...row,
    name: `a${n}`,
    cwd: "/",
    sessionId: "",
    generation: 1,
  }));
  const [roster, limits] = [join(folder, "roster.json"), join(projectRoot, "examples/gate-limits.json")];
  writeFileSync(roster, JSON.stringify(rows));
  writeFileSync(join(folder, "p.json"), '{ "surface": "headless" }');
  writeFileSync(join(folder, "server.pem"), "made up");
  const cli = executable(folder, "cli", `#!/bin/sh\ncase $2 in ls) exec cat "${roster}" ;; park) exit 69 ;; esac`);
  const nodeCli = executable(folder, "node-cli", "#!/usr/bin/env node\nconsole.log(process.argv[6].length)");
  const client = createClient({ binPath: cli, allowedProfiles: ["p"], profilesDir: folder, pollMs: 5 });
  const request = { peerName: "new", profile: "p", brief: "Work.", cwd: folder };
  const soon = () => 1 + random.below(30);

  return [
    [200, async () => assert.equal((await sh("cat", LONG, "text")).stdout, "text")],
    [30, () => assert.equal(api.execSafe("/bin/sh", ["-c", "exit 3"], ENV, LONG).status, 3)],
    [60, () => assert.rejects(sh(NAPPING, soon()), api.ExecTimeoutError)],
    [2, () => assert.rejects(sh(`trap '' TERM; ${NAPPING}`, 50), api.ExecTimeoutError)],
    [60, () => assert.rejects(sh(NAPPING, LONG, "", AbortSignal.timeout(soon())), api.ExecAbortedError)],
    [40, () => assert.rejects(sh("kill -KILL $$", LONG), /killed by SIGKILL/)],
    [20, () => assert.rejects(api.execSafeAsync("/missing", [], ENV, LONG), /ENOENT/)],
    [100, async () => assert.deepEqual(await api.listAgents(cli, LONG), rows)],
    [60, () => api.dispatchToAgentChat({ ...request, agentChatBinPath: cli, profilesDir: folder }, LONG, ["p"])],
    [40, () => assert.rejects(api.parkAgent(cli, "a", LONG), api.BrokerUnavailableError)],
    // A shorter deadline, since a Node that is short of threads may hang.
    [5, async () => assert.deepEqual((await api.resumeAgent(nodeCli, "a", "x".repeat(2e5), 15_000)).lines, ["200000"])],
    [80, async () => assert.equal((await client.agent("a7", { maxAgeMs: 0 })).name, "a7")],
    [40, () => client.dispatch({ ...request, peerName: `new-${random.below(1e9)}` })],
    [30, () => assert.rejects(client.waitForExit("a1", { signal: AbortSignal.timeout(soon()) }), /aborted/)],
    [30, () => createClient({ binPath: cli, allowedProfiles: [] }).retire("a1")],
    [100, () => assert.ok(resolveLimits(loadLimits(limits), { pool: "agents", now: new Date() }).open)],
    [
      100,
      () => {
        const call = { tool: "Bash", input: { command: random.pick([`ls; cat .env.${random.below(1e9)}`, "cat *"]) } };
        assert.equal(judgeToolCall({ cwd: folder, toolIntents: ["readOnlyShell"] }, call).allow, false);
      },
    ],
    [
      2,
      () => inEndedWorker('load("index").execSafeAsync(...workerData)', ["/bin/sh", ["-c", NAPPING], ENV, 0], soon()),
    ],
    [1, () => inEndedWorker('load("index").execSafe(...workerData)', ["/bin/sh", ["-c", NAPPING], ENV, 0], soon())],
  ];
}
