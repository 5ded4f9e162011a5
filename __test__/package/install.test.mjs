import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { platformName } from "../../dist/platform.js";
import { PLATFORMS } from "../../scripts/platforms.mjs";
import { BINARIES } from "../../scripts/support.mjs";
import { consumerProject, manifest, rigPath } from "../consumers/project.mjs";
import { claudeBin } from "../support/clis.mjs";
import { home } from "../support/home.mjs";
import { projectRoot, scratch } from "../support/index.mjs";
import { packedTarball } from "../support/package.mjs";

/** Runs first-use.cjs in the project `cwd`, where it must dispatch an agent and run a confined command. */
function assertFirstUse(cwd) {
  copyFileSync(new URL("first-use.cjs", import.meta.url), join(cwd, "first-use.cjs"));
  const env = { PATH: "/usr/bin:/bin", HOME: home, CLAUDE_BIN: claudeBin };
  const printed = execFileSync(process.execPath, ["first-use.cjs"], { cwd, env, encoding: "utf8", stdio: "pipe" });
  assert.deepEqual(JSON.parse(printed), { agent: "live", command: { wroteInside: true, outside: "kept" } });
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
  test(`the tarball installs with ${manager} where Node is the only program, then dispatches and confines`, (t) => {
    const cwd = scratch(t);
    mkdirSync(join(cwd, "bin"));
    symlinkSync(process.execPath, join(cwd, "bin/node"));
    const dependencies = { [manifest.name]: `file:${tarball}`, zod: "file:zod" };
    writeFileSync(join(cwd, "package.json"), JSON.stringify({ dependencies }));
    // A stand-in for the peer keeps the test offline. Only `./limits` loads it.
    mkdirSync(join(cwd, "zod"));
    writeFileSync(join(cwd, "zod/package.json"), '{ "name": "zod", "version": "4.2.0" }');
    const env = { PATH: join(cwd, "bin"), HOME: cwd, npm_config_update_notifier: "false" };
    for (const command of commands) execFileSync(process.execPath, command, { cwd, env });
    assertFirstUse(cwd);
  });
}

test("the loader takes the binaries from the platform package, and otherwise names that package", () => {
  const project = consumerProject();
  const platformPackage = `${manifest.name}-${platformName()}`;
  renameSync(join(project.installed, "npm", platformName()), join(project.folder, "away"));
  assert.throws(
    () => assertFirstUse(project.folder),
    RegExp(`binary for ${platformName()}.*npm install ${platformPackage}`),
  );

  const moved = join(project.folder, "node_modules", platformPackage);
  renameSync(join(project.folder, "away"), moved);
  writeFileSync(join(moved, "package.json"), readFileSync(join(projectRoot, "npm", platformName(), "package.json")));
  assertFirstUse(project.folder);
});

test("on Windows the package imports, and its first call says what to do", () => {
  const source = `Object.defineProperty(process, "platform", { value: "win32" });
    const api = require("${manifest.name}");
    try { api.minimalEnv(); } catch (error) { console.log(error.message); }`;
  const printed = execFileSync(process.execPath, ["-e", source], { cwd: projectRoot, encoding: "utf8" });
  assert.match(printed, /not on win32-.*WSL/);
});

test("the crates, the lockfile and every platform package have the package's version", () => {
  const read = (path) => readFileSync(join(projectRoot, path), "utf8");
  assert.equal(JSON.parse(read("package-lock.json")).version, manifest.version);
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
