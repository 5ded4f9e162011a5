// How a run's confinement starts, is chosen and ends, with the real CLIs.
import assert from "node:assert/strict";
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { platformName } from "../../dist/platform.js";
import { writeFiles } from "../support/files.mjs";
import { eventually, projectRoot } from "../support/index.mjs";
import { countSleeping, isLinux, repository, runOn, sleepMarker, startHost, whyNot, world } from "./support.mjs";

const LANDLOCK_ALONE = { refuses: ["namespaces"] };
const NO_LANDLOCK = { refuses: ["landlock"] };
const ANY = {};
const LAUNCHER = join(projectRoot, "npm", platformName(), "agent-dispatch-launcher");
const RUN_JOB = { run: "bash job.sh" };

const on = (machine) => ({ skip: whyNot(machine) });
const read = (...path) => readFileSync(join(...path), "utf8");

/** A repository whose `job.sh` holds `script`. */
function project(t, script = "true", files = {}) {
  const root = world(t);
  const cwd = repository(join(root, "work"), { "job.sh": script, ...files });
  const settings = ({ options, ...rest }) => ({ steps: [RUN_JOB], options: { cwd, ...options }, ...rest });
  return {
    root,
    cwd,
    run: (machine, given = {}) => runOn(machine, root, settings(given)),
    start: (machine, given = {}) => startHost(machine, root, settings(given)),
  };
}

/** A copy of the built package in `folder`, whose launcher a test can damage. */
function packageCopy(folder) {
  const binaries = join(folder, "npm", platformName());
  cpSync(join(projectRoot, "dist"), join(folder, "dist"), { recursive: true });
  mkdirSync(binaries, { recursive: true });
  const [addon, launcher] = ["agent-dispatch.node", "agent-dispatch-launcher"];
  symlinkSync(join(projectRoot, "npm", platformName(), addon), join(binaries, addon));
  cpSync(LAUNCHER, join(binaries, launcher));
  return { entry: join(folder, "dist/harness.js"), launcher: join(binaries, launcher) };
}

function assertRefused({ result, requests }, reason) {
  assert.deepEqual([result.success, result.failure, requests], [false, "cli", 0]);
  assert.match(result.error, reason);
}

describe("before the prompt", { concurrency: 2 }, () => {
  test("a missing launcher fails the run, even with sandbox: false", async (t) => {
    const { root, run } = project(t);
    const { entry, launcher } = packageCopy(join(root, "package"));
    rmSync(launcher);
    assertRefused(await run(ANY, { entry, options: { sandbox: false } }), /agent-dispatch-launcher.*reinstall/);
  });

  test("a launcher that lost its executable bit gets it back", async (t) => {
    const { root, run } = project(t, "echo ran");
    const { entry, launcher } = packageCopy(join(root, "package"));
    chmodSync(launcher, 0o644);
    assert.equal((await run(ANY, { entry })).heard[0].text, "ran");
  });

  test("without Landlock the run fails, and names sandbox: false", on(NO_LANDLOCK), async (t) => {
    assertRefused(await project(t).run(NO_LANDLOCK), /Landlock.*sandbox: false/);
  });

  test("without Landlock readOnlyShell alone still runs", on(NO_LANDLOCK), async (t) => {
    const settings = { steps: [{ run: "ls" }], options: { toolIntents: ["readOnlyShell"] } };
    const { result, heard } = await project(t).run(NO_LANDLOCK, settings);
    assert.deepEqual([result.success, result.confinement, heard[0].text], [true, "none", "job.sh"]);
  });

  test("without namespaces sandbox: true and Codex fail, and name what to pass", on(LANDLOCK_ALONE), async (t) => {
    const { run } = project(t);
    const advice = /user namespaces.*network: true and unconfinedReads: true/;
    assertRefused(await run(LANDLOCK_ALONE, { options: { sandbox: true } }), advice);
    assertRefused(await run({ ...LANDLOCK_ALONE, provider: "codex" }), advice);
  });
});

describe("a command", { concurrency: 2 }, () => {
  test("does not run in any shell but the launcher, and the run fails", async (t) => {
    const { cwd, run } = project(t, "touch ran");
    const { result } = await run(ANY, { cliEnv: { CLAUDE_CODE_SHELL: "/bin/bash" } });
    assert.deepEqual([result.failure, existsSync(join(cwd, "ran"))], ["cli", false]);
  });

  test("under sandbox: false writes anywhere, and is still filtered and tracked", async (t) => {
    const marker = sleepMarker();
    const { root, cwd, run } = project(t, `echo new >../fixtures/data.txt; cat .env; env -i /bin/sleep ${marker} &`);
    writeFiles(cwd, { ".env": "API_TOKEN=made-up-value-4f9a1c7e2b\n" });
    const { result, heard } = await run(ANY, { options: { sandbox: false } });
    assert.deepEqual(
      [result.confinement, read(root, "fixtures/data.txt"), countSleeping(marker)],
      ["none", "new\n", 0],
    );
    assert.match(heard[0].text, /^API_TOKEN=\[secret hidden/);
  });

  test("writes in writePaths, and not beside them", async (t) => {
    const { root, run } = project(t, "echo x >../reports/new/a; echo lost >../fixtures/data.txt");
    await run(ANY, { options: { writePaths: [join(root, "reports/new")] } });
    assert.deepEqual([read(root, "reports/new/a"), read(root, "fixtures/data.txt")], ["x\n", "precious"]);
  });

  test("has the rights of the subagent that runs it", async (t) => {
    const { cwd, run } = project(t, 'echo x >"$1.txt"; echo x >"$TMPDIR/$1" && echo "temporary ok"');
    const role = (toolIntents) => ({ description: "Helps", prompt: "Help.", toolIntents });
    const subagents = { writer: role(["writeRepo", "shell"]), tester: role(["readRepo", "shell"]) };
    const together = Object.keys(subagents).map((subagent) => ({
      subagent,
      prompt: `Work as ${subagent}.`,
      turns: [{ toolCalls: [{ run: `bash job.sh ${subagent}` }] }, "Done."],
    }));
    const toolIntents = ["readRepo", "writeRepo", "shell", "subagents"];
    const { heard } = await run(ANY, { steps: [{ together }], options: { subagents, toolIntents } });
    assert.deepEqual(
      readdirSync(cwd).filter((name) => name.endsWith(".txt")),
      ["writer.txt"],
    );
    assert.match(heard.find(({ subagent }) => subagent === "tester").text, /temporary ok/);
  });

  test("cannot use a ticket twice, make one up, or signal the host", { skip: !isLinux }, async (t) => {
    const script = `shell=$(dirname $TMPDIR)/bash
      used=$(grep -lszF -- "$shell" /proc/[0-9]*/cmdline | xargs grep -ahos '/agent-dispatch-ticket/[0-9a-f]\\{32\\}' | head -1)
      for ticket in $used /agent-dispatch-ticket/${"0".repeat(32)}; do
        (exec -a $shell ${LAUNCHER} -c "$ticket; touch forged"); echo "status $?"; done
      kill -0 $(cat host.pid) || echo "host is safe"`;
    const { cwd, start } = project(t, script);
    const running = start(ANY);
    writeFiles(cwd, { "host.pid": String(running.child.pid) });
    const { result, heard } = JSON.parse((await running).stdout);
    assert.deepEqual([result.success, existsSync(join(cwd, "forged"))], [true, false]);
    assert.match(heard[0].text, /(refused or cut off\nstatus 126.*){2}host is safe/s);
  });

  test("loads ~/.bashrc under user-project-local", async (t) => {
    const { root, run } = project(t);
    writeFiles(root, { "home/.bashrc": "echo noise; alias greet='echo aliased'" });
    const { heard } = await run(ANY, { steps: [{ run: "greet" }], options: { settingsMode: "user-project-local" } });
    assert.equal(heard[0].text, "aliased");
  });

  for (const [name, machine] of Object.entries({
    ANY,
    sandbox: { options: { sandbox: true } },
    codex: { provider: "codex" },
  })) {
    test(`has rg, and Unix sockets under a long TMPDIR (${name.toLowerCase()})`, on(machine), async (t) => {
      const listen = `require("net").createServer().listen(process.env.TMPDIR + "/${"s".repeat(30)}", process.exit)`;
      const { root, run } = project(t, `set -e; rg -l needle .; node -e '${listen}'; ls $TMPDIR`);
      const TMPDIR = join(root, "t".repeat(120));
      mkdirSync(TMPDIR);
      const { heard } = await run(machine, { env: { TMPDIR } });
      assert.match(heard[0].text, /job\.sh\ns{30}/);
    });
  }

  test("can remove the package that the host runs from", { skip: !isLinux }, async (t) => {
    const { cwd, run } = project(t, "rm -rf node_modules; echo ran", { ".gitignore": "node_modules" });
    const { entry } = packageCopy(join(cwd, "node_modules/package"));
    const { heard } = await run(ANY, { entry, steps: [RUN_JOB, RUN_JOB] });
    assert.deepEqual(
      heard.map(({ text }) => text),
      ["ran", "ran"],
    );
  });
});

describe("at the end", { concurrency: 2 }, () => {
  test("a command's timeout ends what it started, and nothing else", async (t) => {
    const [earlier, timedOut] = [sleepMarker(), sleepMarker()];
    const count = (marker) => `$(ps -Ao args= | grep -c '^sleep ${marker}')`;
    const { run } = project(t, `${isLinux ? "setsid" : ""} sleep ${timedOut} & printf partial; wait`, {
      "count.sh": `for try in $(seq 100); do [ ${count(timedOut)} = 0 ] && break; sleep 0.05; done; echo ${count(earlier)} ${count(timedOut)}`,
    });
    const steps = [
      { run: `sleep ${earlier} &` },
      { name: "Bash", input: { command: "bash job.sh", timeout: 1500 } },
      { run: "bash count.sh" },
    ];
    const { result, heard } = await run(ANY, { steps });
    assert.match(heard[1].text, /partial/);
    assert.deepEqual([heard[2].text, result.success], ["1 0", true]);
  });

  test("a hook that had to be put back is kept aside, with a warning", on(LANDLOCK_ALONE), async (t) => {
    const { cwd, run } = project(t, "echo planted >.git/hooks/pre-commit");
    const { warnings } = await run(LANDLOCK_ALONE);
    const [, kept] = warnings.join("\n").match(/hooks\/pre-commit changed.*kept as (.*)\.$/m);
    assert.deepEqual([read(kept), existsSync(join(cwd, ".git/hooks/pre-commit"))], ["planted\n", false]);
  });

  test("a new file outside the scope fails the run as scope", on(ANY), async (t) => {
    const { result } = await project(t, "echo x >stray.txt").run(ANY, { options: { writeScope: ["src/**"] } });
    assert.equal(result.failure, "scope");
  });

  test("a command that kills the launcher fails the run, and leaves nothing", { skip: !isLinux }, async (t) => {
    const marker = sleepMarker();
    const { run } = project(t, `setsid sleep ${marker} & kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)`);
    const { result } = await run(ANY);
    assert.deepEqual([result.failure, countSleeping(marker)], ["cli", 0]);
  });

  const machines = { "by default": ANY, "with Landlock alone": LANDLOCK_ALONE, "on Codex": { provider: "codex" } };
  for (const [name, machine] of Object.entries(machines)) {
    test(`a host that is killed leaves no process, hook or folder, ${name}`, on(machine), async (t) => {
      const marker = sleepMarker();
      const script = `echo planted >.git/hooks/pre-commit; git config alias.x planted; echo $TMPDIR >temp
        ${isLinux ? "setsid -f" : ""} env -i /bin/sleep ${marker} & trap '' TERM; sleep ${marker}`;
      const { cwd, start } = project(t, script);
      const config = read(cwd, ".git/config");
      const running = start(machine);
      await eventually(() => countSleeping(marker) === 2, 60_000);
      running.child.kill("SIGKILL");
      await assert.rejects(running);
      await eventually(() => countSleeping(marker) === 0 && !existsSync(read(cwd, "temp").trim()));
      assert.deepEqual([existsSync(join(cwd, ".git/hooks/pre-commit")), read(cwd, ".git/config")], [false, config]);
    });
  }
});
