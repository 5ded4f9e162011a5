import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { platformName } from "../../dist/platform.js";
import { PLATFORMS } from "../../scripts/platforms.mjs";
import { BINARIES } from "../../scripts/support.mjs";
import { consumerProject, manifest, rigPath } from "../consumers/project.mjs";
import { projectRoot, scratch } from "../support/index.mjs";
import { packedTarball } from "../support/package.mjs";

const DISPATCH = `const { dispatchToAgentChat } = require("${manifest.name}");
const fake = require("${manifest.name}/testing").fakeAgentChat({ profiles: ["worker"] });
const request = { agentChatBinPath: fake.binPath, profilesDir: fake.profilesDir, cwd: fake.home };
dispatchToAgentChat({ ...request, peerName: "a", profile: "worker", brief: "Hi" }, 60000, ["worker"])
  .then(() => console.log(fake.agent("a").state)).finally(fake.close);`;

/** Has the installed package's own command try its launcher. With no CLI on its PATH, it starts none. */
function assertLauncherRuns(installed, t) {
  const env = { PATH: scratch(t), HOME: scratch(t) };
  const { stdout } = spawnSync(process.execPath, [join(installed, "dist/command.js"), "doctor", "--json"], { env });
  const check = JSON.parse(stdout).checks.find(({ name }) => name === "launcher");
  assert.equal(check.status, "ok", check.detail);
}

const tarball = packedTarball();
const npm = execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }).trim();
const pnpm = rigPath("pnpm/bin/pnpm.cjs");

const INSTALLS = {
  npm: [
    [npm, "install", "--offline", "--strict-allow-scripts"],
    [npm, "ci", "--offline"],
  ],
  pnpm: [[pnpm, "install", "--offline", "--store-dir", "store"]],
};

for (const [manager, commands] of Object.entries(INSTALLS)) {
  test(`the tarball installs with ${manager} where Node is the only program, and dispatches`, (t) => {
    const cwd = scratch(t);
    mkdirSync(join(cwd, "bin"));
    symlinkSync(process.execPath, join(cwd, "bin/node"));
    const dependencies = { [manifest.name]: `file:${tarball}`, zod: "file:zod" };
    writeFileSync(join(cwd, "package.json"), JSON.stringify({ dependencies }));
    // A stand-in for the peer keeps the test offline. The root never loads it.
    mkdirSync(join(cwd, "zod"));
    writeFileSync(join(cwd, "zod/package.json"), '{ "name": "zod", "version": "4.2.0" }');
    const env = { PATH: join(cwd, "bin"), HOME: cwd, npm_config_update_notifier: "false" };
    const node = (args) => execFileSync(process.execPath, args, { cwd, env, encoding: "utf8" });
    for (const command of commands) node(command);
    assert.equal(node(["-e", DISPATCH]), "live\n");
    assertLauncherRuns(join(cwd, "node_modules", manifest.name), t);
  });
}

test("the loader takes the binary from the platform package, and otherwise names that package", (t) => {
  const project = consumerProject();
  const script = project.write("dispatch.cjs", DISPATCH);
  const platformPackage = `${manifest.name}-${platformName()}`;
  renameSync(join(project.installed, "npm", platformName()), join(project.folder, "away"));
  assert.throws(() => project.node([script]), RegExp(`binary for ${platformName()}.*npm install ${platformPackage}`));

  const home = join(project.folder, "node_modules", platformPackage);
  renameSync(join(project.folder, "away"), home);
  writeFileSync(join(home, "package.json"), readFileSync(join(projectRoot, "npm", platformName(), "package.json")));
  assert.equal(project.node([script]), "live\n");
  assertLauncherRuns(project.installed, t);
});

test("on Windows the package imports, and its first call says what to do", () => {
  const source = `Object.defineProperty(process, "platform", { value: "win32" });
    const api = require("${manifest.name}");
    try { api.minimalEnv(); } catch (error) { console.log(error.message); }`;
  const printed = execFileSync(process.execPath, ["-e", source], { cwd: projectRoot, encoding: "utf8" });
  assert.match(printed, /not on win32-.*WSL/);
});

test("the crates and every platform package have the package's version", () => {
  const read = (path) => readFileSync(join(projectRoot, path), "utf8");
  for (const crate of ["Cargo.toml", "launcher/Cargo.toml"]) {
    assert.equal(read(crate).match(/^version = "(.*)"/m)[1], manifest.version);
  }
  for (const platform of Object.keys(PLATFORMS)) {
    const { name, version, os, cpu, files } = JSON.parse(read(`npm/${platform}/package.json`));
    assert.deepEqual([name, version], [`${manifest.name}-${platform}`, manifest.version]);
    assert.deepEqual(files, BINARIES);
    assert.ok(platform.startsWith(`${os}-${cpu}`));
  }
});
