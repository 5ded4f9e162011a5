// Hosts that run under limits of their own, and a stand-in CLI that leaves processes behind.
import assert from "node:assert/strict";
import { chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { executable, scratch } from "../support/index.mjs";

const isRootOnLinux = process.platform === "linux" && process.getuid() === 0;
export const onLinux = { skip: process.platform !== "linux" && "needs Linux" };
export const asRoot = { skip: !isRootOnLinux && "needs root on Linux" };

/** A user id with no account and no other process, so that a limit on its processes starves nobody else. */
export const strangerId = () => 40_000 + (process.pid % 20_000);

/** What a host printed, as JSON. It must have exited 0. */
export async function report(host) {
  const { status, stdout, stderr } = await host.done;
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

/**
 * A stand-in CLI that never answers. Each launch starts three sleepers: one in its group that ignores SIGTERM, an orphan
 * in a session of its own, and a descendant that also has no environment. `source` declares `run(options)` for a host,
 * which gives the way that the run failed.
 */
export function leakyCli(t) {
  // Hooks run in order, and this one needs the folder.
  t.after(() => {
    for (const pid of pids().filter(isSleeper)) process.kill(pid, "SIGKILL");
  });
  const top = scratch(t);
  const [work, temporary, pidFolder] = ["work", "tmp", "pids"].map((name) => join(top, name));
  for (const folder of [work, temporary, pidFolder]) mkdirSync(folder);
  for (const folder of [top, work, temporary, pidFolder]) chmodSync(folder, 0o777);
  const sleeper = executable(top, "sleeper", `#!/bin/sh\n: > "${pidFolder}/$1-$$"\nexec /bin/sleep 600\n`);
  const script = `#!/bin/sh
    (trap '' TERM; exec "${sleeper}" stubborn) &
    (setsid "${sleeper}" orphan &)
    env -i setsid "${sleeper}" bare &
    exec "${sleeper}" cli`;
  const binPath = executable(top, "claude", script);
  // An MCP server's settings go in a private folder.
  const options = {
    cwd: work,
    prompt: { userPrompt: "Well?" },
    toolIntents: ["mcp"],
    mcpServers: { notes: { command: "/bin/cat" } },
  };
  const pids = (kind = "") =>
    readdirSync(pidFolder)
      .filter((name) => name.startsWith(kind))
      .map((name) => Number(name.split("-")[1]));
  const source = `
    import { createHarness } from "@titan-design/agent-dispatch/harness";
    import { readdirSync } from "node:fs";
    import { eventually } from "./__test__/support/index.mjs";
    process.env.TMPDIR = ${JSON.stringify(temporary)};
    process.env.HOME = ${JSON.stringify(top)};
    const run = (options, binPath = ${JSON.stringify(binPath)}) =>
      createHarness({ provider: "claude", binPath })
        .run({ ...${JSON.stringify(options)}, ...options })
        .then((result) => result.failure, String);
    const launched = () => eventually(() => readdirSync(${JSON.stringify(pidFolder)}).length >= 4);`;
  return { source, pids, temporary };
}

/** Whether `pid` is one of the stand-in's sleepers, and still runs. */
export function isSleeper(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8") === "/bin/sleep\u0000600\u0000";
  } catch {
    return false;
  }
}
