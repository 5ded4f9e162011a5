// What happens to children when the host is crowded, starved or killed.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { asRoot, report, strangerId } from "../stress/support.mjs";
import { eventually, isRunning, pidFrom, scratch } from "../support/index.mjs";
import { childrenOf, isGuardian, startHost } from "./support.mjs";

const PRELUDE = `const env = { PATH: "/usr/bin:/bin" };
const sh = (script, timeoutMs, cwd) => api.execSafeAsync("/bin/sh", ["-c", script], env, timeoutMs, undefined, cwd);`;
const STUBBORN = JSON.stringify("trap '' TERM; sleep 600 & echo $! > grandchild; echo $$ > child; wait");

async function startStubborn(t, call, options) {
  const cwd = scratch(t);
  const host = startHost(t, `${PRELUDE} const [script, cwd] = [${STUBBORN}, ${JSON.stringify(cwd)}]; ${call}`, options);
  return { host, pids: await Promise.all(["child", "grandchild"].map((name) => pidFrom(join(cwd, name)))) };
}

const allGone = (pids) => eventually(() => !pids.some(isRunning));

/** Loads the addon, then becomes a user of its own. */
const AS_STRANGER = `api.minimalEnv(); process.chdir("/"); process.setuid(${strangerId()});`;

test("a host that is killed takes its children's groups with it", async (t) => {
  for (const call of ["await sh(script, 0, cwd)", 'api.execSafe("/bin/sh", ["-c", script], env, 0, cwd)']) {
    const { host, pids } = await startStubborn(t, call);
    const guardian = childrenOf(host.pid).find(isGuardian).pid;
    host.kill("SIGKILL");
    await allGone([...pids, guardian]);
  }
});

test("Ctrl-C, which reaches only the host's group, ends the children too", async (t) => {
  const { host, pids } = await startStubborn(t, "await sh(script, 0, cwd)", { detached: true });
  process.kill(-host.pid, "SIGINT");
  await allGone(pids);
});

test("a guardian that dies is replaced, and its successor knows the children", async (t) => {
  const { host, pids } = await startStubborn(t, "await sh(script, 0, cwd)");
  const first = childrenOf(host.pid).find(isGuardian).pid;
  process.kill(first, "SIGKILL");
  await eventually(() => childrenOf(host.pid).some((child) => isGuardian(child) && child.pid !== first));
  host.kill("SIGKILL");
  await allGone(pids);
});

test("a host that is killed in the middle of a burst leaves none of it", async (t) => {
  const cwd = scratch(t);
  const burst = `for (let n = 0; n < 300; n += 1) sh("echo $$ > " + n + "; exec sleep 600", 0, ${JSON.stringify(cwd)});`;
  const host = startHost(t, PRELUDE + burst, { limits: "ulimit -n 4096" });
  await eventually(() => readdirSync(cwd).length > 5);
  const guardian = childrenOf(host.pid).find(isGuardian).pid;
  host.kill("SIGKILL");
  await allGone([guardian]);
  const files = readdirSync(cwd).map((name) => join(cwd, name));
  await allGone(files.filter((file) => statSync(file).size > 0).map((file) => Number(readFileSync(file, "utf8"))));
});

test("what a finished call left behind outlives the host", async (t) => {
  const host = startHost(
    t,
    `${PRELUDE} console.log((await sh("sleep 600 >&- 2>&- & echo $!", 0)).stdout);
    process.stdin.resume();`,
  );
  const [printed] = await host.stdout.take(1).toArray();
  t.after(() => process.kill(Number(printed)));
  const guardian = childrenOf(host.pid).find(isGuardian).pid;
  host.kill("SIGKILL");
  await allGone([guardian]);
  assert.ok(isRunning(Number(printed)));
});

const crowd = { skip: process.platform === "darwin" && "macOS allows a user too few processes" };

test("1,000 calls in flight keep their deadlines beside node:child_process, and leave nothing", crowd, async (t) => {
  const source = `${PRELUDE}
    import { execFile, execFileSync } from "node:child_process";
    import { promisify } from "node:util";
    import { childrenOf, isGuardian, openDescriptors } from "./__test__/root/support.mjs";
    import { eventually } from "./__test__/support/index.mjs";
    const theirs = async () => (await promisify(execFile)("/bin/echo", ["theirs"])).stdout + execFileSync("/bin/echo");
    await Promise.all([sh("true", 0), theirs()]);
    const descriptors = openDescriptors();
    const TIMEOUT = 8000;
    const timed = async (script) => {
      const start = performance.now();
      const name = await sh(script, TIMEOUT).catch((error) => error.name);
      return { name, late: performance.now() - start - TIMEOUT };
    };
    let settled = false;
    const calls = Promise.all(Array.from({ length: 1000 }, () => timed("exec sleep 600"))).finally(() => (settled = true));
    const [others, running] = [new Set(), []];
    while (!settled) {
      others.add(await theirs()).add((await sh("echo ours", TIMEOUT)).stdout);
      running.push(childrenOf(process.pid).filter(({ args }) => args === "sleep 600").length);
    }
    const results = await calls;
    await eventually(() => openDescriptors() === descriptors);
    console.log(JSON.stringify({
      names: [...new Set(results.map(({ name }) => name))],
      earliest: Math.min(...results.map(({ late }) => late)),
      latest: Math.max(...results.map(({ late }) => late)),
      mostRunning: Math.max(...running),
      others: [...others],
      left: childrenOf(process.pid).filter((child) => !isGuardian(child)),
    }));`;
  const { earliest, latest, ...seen } = await report(startHost(t, source, { limits: "ulimit -n 8192" }));
  t.diagnostic(`settled ${earliest.toFixed(0)} to ${latest.toFixed(0)} ms after their deadlines`);
  assert.ok(earliest >= 0);
  assert.deepEqual(seen, {
    names: ["ExecTimeoutError"],
    mostRunning: 1000,
    others: ["theirs\n\n", "ours\n"],
    left: [],
  });
});

const STARVE = `${PRELUDE}
  await sh("true", 0);
  const stop = new AbortController();
  const calls = Array.from({ length: 100 }, () =>
    api.execSafeAsync("/bin/sleep", ["600"], env, 0, "", undefined, stop.signal).catch((error) => error));
  await Promise.race(calls);
  stop.abort();
  const errors = (await Promise.all(calls)).filter((error) => error.name !== "ExecAbortedError");
  const after = await sh("echo recovered", 0);
  console.log(JSON.stringify([...new Set(errors.map(String)), after.stdout]));`;

test("running out of descriptors is an ExecError, and passes", async (t) => {
  assert.deepEqual(await report(startHost(t, STARVE, { limits: "ulimit -n 96" })), [
    "ExecError: /bin/sleep could not be started: out of file descriptors (EMFILE)",
    "recovered\n",
  ]);
});

test("running out of processes is an ExecError, and passes", asRoot, async (t) => {
  assert.deepEqual(await report(startHost(t, AS_STRANGER + STARVE, { limits: "prlimit --pid $$ --nproc=40" })), [
    "ExecError: /bin/sleep could not be started: out of processes or threads (EAGAIN)",
    "recovered\n",
  ]);
});

test("a user with no account gets an environment without USER", asRoot, async (t) => {
  const source = 'process.env.HOME = "/home/x"; console.log(JSON.stringify(Object.keys(api.minimalEnv())));';
  assert.deepEqual(await report(startHost(t, AS_STRANGER + source)), ["PATH", "HOME"]);
});
