import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../support/files.mjs";
import { eventually, executable, scratch } from "../support/index.mjs";
import { CANARY, call, claudeModel, runOn, sentToModel, workFolder } from "./support.mjs";

const hasProgram = (name) => spawnSync("sh", ["-c", `command -v ${name}`]).status === 0;
const noSandbox =
  process.platform === "linux" &&
  !(
    hasProgram("bwrap") &&
    hasProgram("socat") &&
    spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0
  );

const needsSandbox = { skip: noSandbox && "needs socat, and bubblewrap with leave to make namespaces" };
const runsScript = [{ toolCalls: [call("Bash", { command: "./build.sh" })] }, "done"];
const onlyBuilt = { created: ["built.txt"], updated: [], deleted: [], outsideScope: [] };

test("the sandbox stops what the policy cannot see", needsSandbox, async (t) => {
  const secrets = [
    ".env",
    "deep/tls.key",
    "deep/UP.PEM",
    ".ssh/config",
    "private/notes",
    "../docs/.env.local",
    "../vault/a",
  ];
  const cwd = workFolder(t, {
    ...Object.fromEntries(secrets.map((name) => [name, CANARY])),
    "open.txt": "in the open",
  });
  const reads = `cat open.txt ${secrets.join(" ")} ~/.netrc`;
  executable(cwd, "build.sh", `#!/bin/sh\necho built > built.txt\necho x > ../escaped.txt\n${reads}\n`);
  const model = await claudeModel(t, runsScript);
  writeFiles(model.home, { ".netrc": CANARY });
  const { result } = await runOn(model.binPath, {
    cwd,
    toolIntents: ["shell", "writeRepo"],
    denyRead: ["private/", join(cwd, "../vault")],
    readPaths: ["../docs"],
    sandbox: true,
  });
  assert.equal(readFileSync(join(cwd, "built.txt"), "utf8"), "built\n");
  assert.match(sentToModel(model), /in the open/);
  assert.ok(!sentToModel(model).includes(CANARY), model.requests[1].toolResults[0].text);
  assert.equal(existsSync(join(cwd, "../escaped.txt")), false);
  assert.deepEqual([result.error, result.changes], [undefined, onlyBuilt]);
});

test("an abort during a sandboxed command leaves none of the sandbox's placeholder files", needsSandbox, async (t) => {
  const cwd = workFolder(t);
  executable(cwd, "build.sh", "#!/bin/sh\ntrap '' TERM\necho built > built.txt\nsleep 300\n");
  const [model, controller] = [await claudeModel(t, runsScript), new AbortController()];
  const options = { cwd, toolIntents: ["shell", "writeRepo"], sandbox: true, signal: controller.signal };
  const running = runOn(model.binPath, options);
  await eventually(() => existsSync(join(cwd, "built.txt")));
  controller.abort();
  const { result } = await running;
  assert.deepEqual([result.failure, result.changes], ["aborted", onlyBuilt]);
});

test("a sandbox that is unavailable fails the run before any request", {
  skip: process.platform !== "linux" && "macOS always has its sandbox",
}, async (t) => {
  const path = scratch(t);
  symlinkSync("/bin/bash", join(path, "bash"));
  const model = await claudeModel(t, "unused", { env: { PATH: path } });
  const { result } = await runOn(model.binPath, { cwd: workFolder(t), toolIntents: ["shell"], sandbox: true });
  assert.deepEqual([result.failure, model.requests.length], ["cli", 0]);
  assert.match(result.error, /sandbox is unavailable/);
});
