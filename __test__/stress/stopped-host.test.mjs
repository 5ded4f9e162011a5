// A host that is stopped for a while, as by Ctrl-Z, a debugger or `docker pause`. Its children run on.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startHost } from "../root/support.mjs";
import { pidFrom, scratch } from "../support/index.mjs";
import { report } from "./support.mjs";

const TIMEOUT = 6000;

/** Stops a host just after its call has begun, until the deadline has passed. */
async function stopPastDeadline(t, form, script) {
  const folder = scratch(t);
  const args = ["-c", `echo $$ > "${folder}/pid"; ${script}`];
  const host = startHost(
    t,
    `const call = async () => api.${form}("/bin/sh", ${JSON.stringify(args)}, { PATH: "/usr/bin:/bin" }, ${TIMEOUT});
    const outcome = await call().catch((error) => error.name);
    console.log(JSON.stringify({ outcome, settledAt: Date.now() }));`,
  );
  await pidFrom(join(folder, "pid"));
  await sleep(100);
  host.kill("SIGSTOP");
  await sleep(TIMEOUT);
  const continuedAt = Date.now();
  host.kill("SIGCONT");
  const { outcome, settledAt } = await report(host);
  return { outcome, late: settledAt - continuedAt };
}

describe("a host that was stopped", { concurrency: true }, () => {
  for (const form of ["execSafe", "execSafeAsync"]) {
    test(`${form} does not wait out its timeout a second time`, async (t) => {
      const { outcome, late } = await stopPastDeadline(t, form, "exec sleep 600");
      assert.equal(outcome, "ExecTimeoutError");
      assert.ok(late < TIMEOUT / 2, `settled ${late} ms after the host continued`);
    });

    test(`${form} gives the result of a child that finished meanwhile`, async (t) => {
      const { outcome } = await stopPastDeadline(t, form, "sleep 2; echo done");
      assert.deepEqual(outcome, { stdout: "done\n", stderr: "", status: 0 });
    });
  }
});
