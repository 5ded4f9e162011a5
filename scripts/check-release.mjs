// Installs the tarballs in release/ as a user of this machine would get them, and runs `agent-dispatch doctor`, which
// loads the addon and has the launcher confine commands. It needs no network and no node_modules.
// Usage: node scripts/check-release.mjs <platform that this machine should be>
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PLATFORMS } from "./platforms.mjs";
import { readJson, root, run, writeJson } from "./support.mjs";

const [platform] = process.argv.slice(2);
if (!Object.hasOwn(PLATFORMS, platform)) {
  console.error(`Name this machine's platform, one of: ${Object.keys(PLATFORMS).join(", ")}`);
  process.exit(2);
}

const { name, version } = readJson("package.json");
const tarball = (kind, packageName) =>
  `file:${join(root, "release", kind, `${packageName.slice(1).replace("/", "-")}-${version}.tgz`)}`;

const cwd = mkdtempSync(join(tmpdir(), "check-release-"));
process.once("exit", () => rmSync(cwd, { recursive: true }));

// npm refuses a platform package that is not for this machine, and the loader finds no other.
const platformPackage = `${name}-${platform}`;
writeJson(join(cwd, "package.json"), {
  dependencies: { [name]: tarball("registry", name), [platformPackage]: tarball("platforms", platformPackage) },
});
run("npm", ["install", "--offline", "--legacy-peer-deps", "--no-audit", "--no-fund"], { cwd });

// With bash alone on its PATH, `doctor` starts no agent CLI, and so judges only the package.
const bin = join(cwd, "bin");
mkdirSync(bin);
symlinkSync(run("sh", ["-c", "command -v bash"], { stdio: "pipe" }), join(bin, "bash"));
const doctor = ["node_modules/.bin/agent-dispatch", "doctor", "--json"];
const { stdout, stderr } = spawnSync(process.execPath, doctor, {
  cwd,
  env: { HOME: cwd, PATH: bin },
  encoding: "utf8",
});
console.log(stdout + stderr);

// Stricter than its exit status, for which a sandbox that does not work is only a note unless Codex is installed.
const notOk = JSON.parse(stdout).checks.filter(({ status }) => status !== "ok");
assert.deepEqual(
  notOk.map((check) => check.name),
  ["claude", "codex"],
);
