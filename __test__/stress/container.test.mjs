// A host that is the first process of a PID namespace, as in Docker without `--init`. Every orphan becomes its child.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, test } from "node:test";
import { startHost } from "../root/support.mjs";
import { scratch } from "../support/index.mjs";
import { leakyCli, report } from "./support.mjs";

const UNSHARE = "unshare --map-root-user --pid --fork --kill-child";
const skip = spawnSync("/bin/sh", ["-c", `${UNSHARE} --mount-proc true`]).status !== 0 && "needs PID namespaces";

const PRELUDE = `
  import { execFile } from "node:child_process";
  import { childrenOf, isGuardian } from "./__test__/root/support.mjs";
  const sh = (script, timeoutMs) =>
    api.execSafeAsync("/bin/sh", ["-c", script], { PATH: "/usr/bin:/bin" }, timeoutMs).catch((error) => error.name);
  const left = () => childrenOf(1).filter((child) => !isGuardian(child));
  const print = (value) => console.log(JSON.stringify(value));`;

const asFirstProcess = (t, source, flags = "--mount-proc") =>
  report(startHost(t, PRELUDE + source, { limits: `set -- ${UNSHARE} ${flags} "$@"` }));

describe("as PID 1", { skip, concurrency: true }, () => {
  test("a group that was ended leaves no zombie", async (t) => {
    const source = `
      const scripts = ["sleep 600 & sleep 600 & wait", "(sleep 600 &); sleep 600", "trap '' TERM; sleep 600 & wait"];
      const endings = await Promise.all(scripts.map((script) => sh(script, 700)));
      print([process.pid, [...new Set(endings)], left()]);`;
    assert.deepEqual(await asFirstProcess(t, source), [1, ["ExecTimeoutError"], []]);
  });

  test("a run that was ended leaves no zombie, in any session", async (t) => {
    const source = `${leakyCli(t).source}
      const stop = new AbortController();
      launched().then(() => stop.abort());
      print([await run({ signal: stop.signal }), left()]);`;
    assert.deepEqual(await asFirstProcess(t, source), ["aborted", []]);
  });

  test("a child of node:child_process keeps its exit status", async (t) => {
    // The blocking call keeps libuv from reaping its own child, which is a zombie while ours are reaped.
    const source = `
      const theirs = new Promise((resolve) => execFile("/bin/sh", ["-c", "exit 7"], (error) => resolve(error?.code)));
      try {
        api.execSafe("/bin/sh", ["-c", "sleep 600 & wait"], { PATH: "/usr/bin:/bin" }, 700);
      } catch {}
      print([await theirs, left()]);`;
    assert.deepEqual(await asFirstProcess(t, source), [7, []]);
  });

  test("with another namespace's /proc, a group still gets its grace and then ends", async (t) => {
    const source = `
      import { readFileSync } from "node:fs";
      const file = ${JSON.stringify(`${scratch(t)}/file`)};
      const slow = "(trap 'sleep 0.3; echo tidied > " + file + "; exit' TERM; sleep 600 & wait) & wait";
      print([await sh(slow, 700), readFileSync(file, "utf8")]);`;
    assert.deepEqual(await asFirstProcess(t, source, ""), ["ExecTimeoutError", "tidied\n"]);
  });
});
