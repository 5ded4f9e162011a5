import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { getEventListeners } from "node:events";
import { existsSync, mkdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import * as api from "@titan-design/agent-dispatch";
import { eventually, executable, isRunning, pidFrom, projectRoot, scratch, seeded } from "../support/index.mjs";
import { ENV, FORMS, LONG } from "./support.mjs";

const { ExecAbortedError, ExecError, ExecTimeoutError, execSafeAsync } = api;
const MIB = 1 << 20;
/** Long enough for a shell to set its traps on a busy machine. */
const SHORT = 700;

const failure = (type, message) => (error) => {
  assert.equal(error.constructor, type, error.stack);
  assert.match(error.message, message);
  assert.doesNotMatch(error.stack, /SECRET/);
  return true;
};

for (const [form, exec] of Object.entries(FORMS)) {
  const sh = (script, options) => exec("/bin/sh", ["-c", script], options);

  describe(form, () => {
    test("gives both streams and any status", async () => {
      assert.deepEqual(await sh("echo out; echo err >&2"), { stdout: "out\n", stderr: "err\n", status: 0 });
      assert.deepEqual(await sh("exit 255"), { stdout: "", stderr: "", status: 255 });
    });

    test("passes any text through argv, the environment and stdin unchanged", async () => {
      const random = seeded(11);
      const pieces = ["a", " ", "\n", "\r\n", "'", '"', "$HOME", "`id`", "*", "\\", "-V", "é", "😀", "\uFEFF", "%s"];
      for (let round = 0; round < 40; round += 1) {
        const [arg, value, input] = [0, 1, 2].map(() => random.list(30, () => random.pick(pieces)).join(""));
        const args = ["-c", 'printf %s "$1" "$VALUE"; cat', "sh", arg];
        const { stdout } = await exec("/bin/sh", args, { env: { ...ENV, VALUE: value }, input: `${input}\0` });
        assert.equal(stdout, `${arg}${value}${input}\0`);
      }
    });

    test("feeds and reads at once, and lets a child leave its input unread", async () => {
      const input = "0123456789abcdef".repeat(MIB / 2);
      assert.ok((await exec("/bin/cat", [], { input })).stdout === input);
      assert.equal((await sh("exit 0", { input })).status, 0);
    });

    test("kills a child that ignores SIGTERM, and its group with it", async (t) => {
      const cwd = scratch(t);
      const script = "trap '' TERM; sleep 600 & echo $! > grandchild; echo $$ > child; wait";
      await assert.rejects(sh(script, { cwd, timeoutMs: SHORT }), failure(ExecTimeoutError, /timed out after 700ms$/));
      for (const name of ["child", "grandchild"]) assert.equal(isRunning(await pidFrom(join(cwd, name))), false);
    });

    test("calls it a timeout even if the child then exits 0", async () => {
      const script = "trap 'exit 0' TERM; echo half; sleep 600 & wait";
      await assert.rejects(sh(script, { timeoutMs: SHORT }), ExecTimeoutError);
    });

    test("keeps the deadline for a child that is stopped, prints without pause or closes its streams", async () => {
      for (const script of ["kill -STOP $$", "while :; do echo y; done", "exec <&- >&- 2>&-; sleep 600"]) {
        await assert.rejects(sh(script, { timeoutMs: 150 }), ExecTimeoutError);
      }
    });

    test("returns while a grandchild holds the pipes, and kills nothing after a normal exit", async (t) => {
      const { stdout, status } = await sh("sleep 600 & echo $!");
      t.after(() => process.kill(Number(stdout)));
      assert.equal(status, 0);
      assert.ok(isRunning(Number(stdout)));
    });

    test("captures 64 MiB whole, and refuses more by name", async (t) => {
      const { stdout } = await sh(`head -c ${64 * MIB} /dev/zero`);
      assert.equal(stdout.length, 64 * MIB);
      const cwd = scratch(t);
      await assert.rejects(sh("echo $$ > pid; exec cat /dev/zero", { cwd }), failure(ExecError, /64 MiB.*stdout/));
      assert.equal(isRunning(await pidFrom(join(cwd, "pid"))), false);
      await assert.rejects(sh(`head -c ${64 * MIB + 1} /dev/zero >&2`), failure(ExecError, /64 MiB.*stderr/));
    });

    test("names the signal that killed a child, and none of its arguments", async () => {
      for (const signal of ["TERM", "KILL", "SEGV"]) {
        const killed = exec("/bin/sh", ["-c", `ulimit -c 0; kill -${signal} $$`, "SECRET"]);
        await assert.rejects(killed, failure(ExecError, new RegExp(`^/bin/sh was killed by SIG${signal}$`)));
      }
    });

    test("refuses a path that is not absolute", async () => {
      for (const bin of ["echo", "./tool", ""]) await assert.rejects(exec(bin, []), failure(ExecError, /absolute/));
    });

    test("runs a script with no #! line under /bin/sh", async (t) => {
      assert.equal((await exec(executable(scratch(t), "plain", 'echo "$1"'), ["hi"])).stdout, "hi\n");
    });

    test("needs a timeout, and honours any that is a duration", async () => {
      for (const timeoutMs of [null, Number.NaN, -1, "5", {}]) {
        await assert.rejects(sh("true", { timeoutMs }), failure(ExecError, /timeoutMs/));
      }
      await assert.rejects(async () => api[form]("/bin/sh", [], ENV), failure(ExecError, /timeoutMs/));
      for (const timeoutMs of [0, 60_000.5, 2 ** 31, 2 ** 53, Number.MAX_VALUE, Number.POSITIVE_INFINITY]) {
        assert.equal((await sh("sleep 0.02", { timeoutMs })).status, 0);
      }
      await assert.rejects(sh("sleep 600", { timeoutMs: 20.2 }), /timed out after 21ms/);
    });

    test("says which argument or folder is at fault, without its text", async (t) => {
      const folder = scratch(t);
      const cases = [
        [["a", "SECRET\0"], {}, /args\[1\] contains a NUL/],
        [["SECRET".repeat(200_000)], {}, /args\[0\] is too long/],
        [["a", { SECRET: 1 }], {}, /args\[1\]/],
        [[], { env: { TOKEN: "SECRET\0" } }, /TOKEN contains a NUL/],
        [[], { cwd: executable(folder, "file", "") }, /file' is not a directory/],
        [[], { cwd: join(folder, "gone") }, /gone' does not exist/],
        [[], { cwd: "" }, /folder \(cwd\) '' does not exist/],
      ];
      for (const [args, options, message] of cases) {
        await assert.rejects(exec("/bin/echo", args, options), failure(ExecError, message));
      }
      await assert.rejects(exec(join(folder, "none"), []), failure(ExecError, /could not be started: .*ENOENT/));
    });

    test("gives the child its environment and nothing else", async (t) => {
      process.env.NODE_V8_COVERAGE = scratch(t);
      const result = exec("/usr/bin/env", [], { env: { ONLY: "this", UNSET: undefined } });
      delete process.env.NODE_V8_COVERAGE;
      assert.equal((await result).stdout, "ONLY=this\n");
      await assert.rejects(async () => api[form]("/usr/bin/env", [], undefined, LONG), failure(ExecError, /env/));
    });

    test("prints numbers and booleans, and reads an array behind a Proxy", async () => {
      const args = new Proxy(["-c", 'echo "$1 $2 $N"', "sh", 1.5, true], {});
      assert.equal((await exec("/bin/sh", args, { env: { N: 7 } })).stdout, "1.5 true 7\n");
    });

    test("refuses an environment that would read as empty, and a huge sparse array", async () => {
      for (const env of [new Map([["A", "b"]]), new Set(["A"]), Promise.resolve({ A: "b" }), [["A", "b"]], "A=b"]) {
        await assert.rejects(exec("/usr/bin/env", [], { env }), failure(ExecError, /invalid env/));
      }
      await assert.rejects(exec("/bin/echo", new Array(2 ** 32 - 1)), failure(ExecError, /invalid args/));
    });

    test("quotes no huge path whole", async () => {
      const huge = `/${"x".repeat(100_000)}`;
      const isShort = (error) => error instanceof ExecError && error.message.length < 1000;
      await assert.rejects(exec(huge, []), isShort);
      await assert.rejects(exec("/bin/echo", [], { cwd: huge }), isShort);
      assert.throws(() => api.resolveBinaryPath(huge, "tool"), isShort);
    });

    test("needs the host's folder only for a relative cwd", async (t) => {
      const folder = scratch(t);
      process.chdir(folder);
      t.after(() => process.chdir(projectRoot));
      rmdirSync(folder);
      assert.equal((await exec("/bin/echo", ["ran"])).stdout, "ran\n");
      assert.equal((await sh("pwd", { cwd: "/" })).stdout, "/\n");
      await assert.rejects(sh("pwd", { cwd: "sub" }), failure(ExecError, /own working folder is gone$/));
    });

    test("gives the child the default action for the signals that Node ignores", async () => {
      for (const signal of ["PIPE", "XFSZ"]) {
        await assert.rejects(sh(`ulimit -c 0; kill -${signal} $$`), failure(ExecError, new RegExp(`SIG${signal}$`)));
      }
    });

    test("passes on no descriptor of its own but the three streams", {
      skip: process.platform !== "linux",
    }, async () => {
      const list = "ls /proc/$$/fd; :";
      assert.equal((await sh(list)).stdout, execFileSync("/bin/sh", ["-c", list], { encoding: "utf8" }));
    });
  });
}

test("ending a call spares a daemon in its own session", async (t) => {
  const cwd = scratch(t);
  const script = `const daemon = require("child_process").spawn("/bin/sleep", ["600"], { detached: true, stdio: "ignore" });
    require("fs").writeFileSync("daemon", String(daemon.pid));`;
  const stop = new AbortController();
  const call = execSafeAsync(process.execPath, ["-e", script], ENV, LONG, undefined, cwd, stop.signal);
  const daemon = await pidFrom(join(cwd, "daemon"));
  t.after(() => process.kill(daemon));
  stop.abort();
  await assert.rejects(call, ExecAbortedError);
  assert.ok(isRunning(daemon));
});

test("an abort ends a group that ignores SIGTERM before the call settles", async (t) => {
  const cwd = scratch(t);
  const stop = new AbortController();
  const args = ["-c", "trap '' TERM; sleep 600 & echo $! > pid; wait"];
  const call = execSafeAsync("/bin/sh", args, ENV, LONG, undefined, cwd, stop.signal);
  const grandchild = await pidFrom(join(cwd, "pid"));
  stop.abort(new Error("SECRET"));
  await assert.rejects(call, failure(ExecAbortedError, /^\/bin\/sh was aborted$/));
  assert.equal(isRunning(grandchild), false);
});

test("a signal that has aborted starts nothing", async (t) => {
  const cwd = scratch(t);
  const call = execSafeAsync("/bin/sh", ["-c", ": > ran"], ENV, LONG, undefined, cwd, AbortSignal.abort());
  await assert.rejects(call, failure(ExecAbortedError, /was not started: aborted$/));
  assert.equal(existsSync(join(cwd, "ran")), false);
});

test("a signal that is no signal is refused, and nothing starts", async (t) => {
  const cwd = scratch(t);
  for (const signal of [new AbortController(), {}, "abort", 1, new EventTarget()]) {
    const call = execSafeAsync("/bin/sh", ["-c", ": > ran"], ENV, LONG, undefined, cwd, signal);
    await assert.rejects(call, failure(ExecError, /^invalid signal: expected an AbortSignal$/));
  }
  assert.equal(existsSync(join(cwd, "ran")), false);
});

test("many calls share one listener on a signal, and leave none", async () => {
  const { signal } = new AbortController();
  const calls = Array.from({ length: 30 }, () => execSafeAsync("/bin/echo", [], ENV, LONG, "", undefined, signal));
  assert.equal(getEventListeners(signal, "abort").length, 1);
  await Promise.all(calls);
  assert.equal(getEventListeners(signal, "abort").length, 0);
});

test("a call fixes its inputs and folder before it returns, and starts without the event loop", async (t) => {
  const folder = scratch(t);
  mkdirSync(join(folder, "first"));
  process.chdir(join(folder, "first"));
  const [args, env] = [["-c", 'echo "$1 $VALUE" > seen; pwd', "sh", "early"], { VALUE: "early" }];
  const call = execSafeAsync("/bin/sh", args, env, LONG);
  process.chdir(projectRoot);
  args[3] = env.VALUE = "late";
  const wait = "while [ ! -s seen ]; do sleep 0.01; done; cat seen";
  assert.equal(api.execSafe("/bin/sh", ["-c", wait], ENV, LONG, join(folder, "first")).stdout, "early early\n");
  assert.equal((await call).stdout, `${join(folder, "first")}\n`);
});

test("a deadline is kept while the event loop is blocked", async (t) => {
  const cwd = scratch(t);
  const call = execSafeAsync("/bin/sh", ["-c", "echo $$ > pid; exec sleep 600"], ENV, SHORT, undefined, cwd);
  const wait = "while [ ! -s pid ]; do sleep 0.01; done; while kill -0 $(cat pid); do sleep 0.01; done";
  assert.equal(api.execSafe("/bin/sh", ["-c", wait], ENV, LONG, cwd).status, 0);
  await assert.rejects(call, ExecTimeoutError);
  await eventually(async () => !isRunning(await pidFrom(join(cwd, "pid"))));
});

test("every error class has its name, and a stack that starts in the caller", async () => {
  for (const name of Object.keys(api).filter((name) => name.endsWith("Error") && name !== "PrefixLintError")) {
    const error = new api[name]("why", { cause: 1 });
    assert.deepEqual([error.name, error.message, error.cause], [name, "why", 1]);
  }
  await assert.rejects(execSafeAsync("/bin/sleep", ["600"], ENV, 1), ({ stack }) =>
    stack.startsWith("ExecTimeoutError"),
  );
  await assert.rejects(
    async function theCaller() {
      await execSafeAsync("/bin/sleep", ["600"], ENV, 1);
    },
    ({ stack }) => stack.includes("theCaller"),
  );
});
