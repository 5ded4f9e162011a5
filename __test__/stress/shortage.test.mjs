// Clean-up while the host is short of descriptors or processes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { childrenOf, isGuardian, startHost } from "../root/support.mjs";
import { eventually } from "../support/index.mjs";
import { asRoot, isSleeper, leakyCli, onLinux, strangerId } from "./support.mjs";

/** A limit below the descriptors in use leaves none to be had, however many the host closes. */
const limitDescriptors = (host, count) => execFileSync("prlimit", [`--pid=${host.pid}`, `--nofile=${count}:`]);
const nextLine = (host) => new Promise((resolve) => host.stdout.once("data", (chunk) => resolve(String(chunk).trim())));

/** A host with one run, which it aborts at the first input. It prints how the run ended, and stays until the input does. */
async function hostWithRun(t, cli, setUp = "") {
  const host = startHost(
    t,
    `${cli.source} ${setUp}
    const stop = new AbortController();
    process.stdin.on("data", () => stop.abort());
    console.log(await run({ signal: stop.signal }));`,
  );
  await eventually(() => cli.pids().length === 4 && cli.pids().every(isSleeper));
  assert.notDeepEqual(readdirSync(cli.temporary), []);
  return host;
}

describe("short of descriptors", { ...onLinux, concurrency: true }, () => {
  test("a run settles once the shortage has passed, with nothing left", async (t) => {
    const cli = leakyCli(t);
    const host = await hostWithRun(t, cli);
    limitDescriptors(host, 3);
    const ending = nextLine(host);
    host.stdin.write("abort");
    await sleep(4000);
    limitDescriptors(host, 256);
    assert.equal(await ending, "aborted");
    assert.deepEqual(cli.pids().filter(isSleeper), []);
    assert.deepEqual(readdirSync(cli.temporary), []);
  });

  test("a shortage that outlasts the call's patience is cleaned up after, while the host lives", async (t) => {
    const cli = leakyCli(t);
    const host = await hostWithRun(t, cli);
    limitDescriptors(host, 3);
    host.stdin.write("abort");
    await eventually(() => ![...cli.pids("cli"), ...cli.pids("stubborn")].some(isSleeper), 60_000);
    await sleep(2000);
    limitDescriptors(host, 256);
    await eventually(() => !cli.pids("orphan").some(isSleeper) && readdirSync(cli.temporary).length === 0);
    await eventually(() => childrenOf(host.pid).every(isGuardian));
  });

  test("100 runs in flight with 256 descriptors leave nothing", async (t) => {
    const cli = leakyCli(t);
    const source = `${cli.source}
      let made = 0;
      const lane = async () => {
        while (made < 400) await run({ timeoutMs: 300 + (made++ % 7) * 200 });
      };
      await Promise.all(Array.from({ length: 100 }, lane));
      console.log("done");
      process.stdin.resume();`;
    // The host stays, so that none of the credit goes to its guardian.
    await nextLine(startHost(t, source, { limits: "ulimit -n 256" }));
    assert.ok(cli.pids("orphan").length > 0);
    assert.deepEqual([...cli.pids("cli"), ...cli.pids("stubborn"), ...cli.pids("orphan")].filter(isSleeper), []);
    assert.deepEqual(readdirSync(cli.temporary), []);
  });
});

describe("as a user without privileges", asRoot, () => {
  const id = strangerId();
  // The first run loads all that later ones need, while the package can still be read.
  const BECOME_STRANGER = `await run({}, "/bin/false"); process.chdir("/"); process.setuid(${id});`;
  const replaceGuardian = async (host) => {
    const first = childrenOf(host.pid).find(isGuardian).pid;
    process.kill(first, "SIGKILL");
    return eventually(() => childrenOf(host.pid).find((child) => isGuardian(child) && child.pid !== first)?.pid);
  };

  test("a guardian that cannot fork still kills groups and orphans, and removes the folders", async (t) => {
    const cli = leakyCli(t);
    const host = await hostWithRun(t, cli, BECOME_STRANGER);
    // The first guardian is root's, whom no limit binds.
    const guardian = await replaceGuardian(host);
    execFileSync("prlimit", [`--pid=${guardian}`, "--nproc=1"], { uid: id });
    host.kill("SIGKILL");
    await eventually(
      () => ![...cli.pids("cli"), ...cli.pids("stubborn"), ...cli.pids("orphan")].some(isSleeper),
      60_000,
    );
    await eventually(() => readdirSync(cli.temporary).length === 0);
  });

  for (const ending of ["the run is aborted", "the host is killed"]) {
    test(`a read-only folder inside a private one goes when ${ending}`, async (t) => {
      const cli = leakyCli(t);
      const host = await hostWithRun(t, cli, BECOME_STRANGER);
      await replaceGuardian(host);
      const closed = join(cli.temporary, readdirSync(cli.temporary)[0], "closed");
      mkdirSync(closed);
      writeFileSync(join(closed, "file"), "");
      chownSync(closed, id, 0);
      chmodSync(closed, 0o500);
      if (ending === "the host is killed") host.kill("SIGKILL");
      else host.stdin.write("abort");
      await eventually(() => readdirSync(cli.temporary).length === 0);
    });
  }
});
