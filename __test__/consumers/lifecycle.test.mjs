import assert from "node:assert/strict";
import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, executable, isRunning, pidFrom, projectRoot, scratch } from "../support/index.mjs";

const PROMISED = ["execSafeAsync", "verb", "client", "agentRun", "codex"];

/** Starts a host, and waits until each of its calls has a child and a grandchild. */
async function busyHost(t, ending, calls) {
  const folder = scratch(t);
  for (const name of calls)
    executable(folder, name, '#!/bin/sh\n/bin/sleep 300 &\necho $! >"$0.inner"\necho $$ >"$0.outer"\nwait');
  const options = { env: { HOME: folder, TMPDIR: folder }, execArgv: [], timeout: 120_000 };
  const host = fork(new URL("lifecycle-host.mjs", import.meta.url), [ending, folder, ...calls], options);
  t.after(() => host.kill("SIGKILL"));
  const exit = once(host, "exit");
  const pids = await Promise.all(
    calls.flatMap((name) => ["inner", "outer"].map((end) => pidFrom(join(folder, `${name}.${end}`)))),
  );
  assert.ok(pids.every(isRunning));
  return { host, exit, childrenGone: () => eventually(() => !pids.some(isRunning)) };
}

for (const blocking of [[], ["execSafe"], ["gitState"]]) {
  const calls = [...PROMISED, ...blocking];
  const during = blocking[0] ?? "calls of every entry";

  test(`ending a Worker during ${during} ends their children, and the host works on`, async (t) => {
    const { host, exit, childrenGone } = await busyHost(t, "terminate the Worker", calls);
    host.send("now");
    assert.equal((await once(host, "message"))[0], "still working\n");
    await childrenGone();
    assert.ok(isRunning(host.pid));
    host.disconnect();
    assert.deepEqual(await exit, [0, null]);
  });

  test(`process.exit() while a Worker is in ${during} is clean and leaves no child`, async (t) => {
    const { host, exit, childrenGone } = await busyHost(t, "process.exit() beside a Worker", calls);
    host.send("now");
    assert.deepEqual(await exit, [0, null]);
    await childrenGone();
  });
}

test("process.exit() during calls of every entry is clean and leaves no child", async (t) => {
  const { host, exit, childrenGone } = await busyHost(t, "process.exit()", PROMISED);
  host.send("now");
  assert.deepEqual(await exit, [0, null]);
  await childrenGone();
});

test("once its calls have settled, the package lets Node exit", () => {
  const script = `
    import { execSafeAsync, listAgents, observeAgentChatCalls } from "@titan-design/agent-dispatch";
    import { createClient } from "@titan-design/agent-dispatch/client";
    import { createHarness } from "@titan-design/agent-dispatch/harness";
    import { parseLimits } from "@titan-design/agent-dispatch/limits";
    import { agentRun } from "@titan-design/agent-dispatch/run";
    import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";

    const HOUR = 3_600_000;
    const { binPath, home, close } = fakeAgentChat({ agents: [{ name: "done", state: "exited" }] });
    const { signal } = new AbortController();
    observeAgentChatCalls(() => {});
    parseLimits({ version: 1, pools: {} });
    globalThis.kept = [createClient({ binPath, allowedProfiles: [] }), createHarness({ provider: "claude", binPath })];
    await Promise.all([
      execSafeAsync("/bin/echo", [], {}, HOUR),
      listAgents(binPath, HOUR, {}, signal),
      kept[0].waitForExit("done", { timeoutMs: HOUR, signal }),
      agentRun("?", {}, { binPath, workdir: home, signal }).catch(() => {}),
    ]);
    close();
    console.log("idle");
  `;
  const options = { cwd: projectRoot, encoding: "utf8", timeout: 60_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "--eval", script], options);
  assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: "idle\n", stderr: "" });
});
