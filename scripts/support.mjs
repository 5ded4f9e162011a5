import { spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

export const readJson = (path) => JSON.parse(readFileSync(resolve(root, path), "utf8"));
export const writeJson = (path, value) => writeFileSync(resolve(root, path), `${JSON.stringify(value, null, 2)}\n`);

/** Runs a command in the project's root, and exits if it fails. Gives its stdout if that is piped. */
export function run(command, args, options) {
  const { status, error, stdout } = spawnSync(command, args, { cwd: root, stdio: "inherit", ...options });
  if (error) console.error(`${command} could not be started (${error.code}). Is it installed?`);
  if (status !== 0) process.exit(status ?? 1);
  return stdout?.toString().trim();
}

const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Installs `rig/`, unless it is newer than its lockfile. Nothing in it needs an install script. */
export function installRig() {
  if (changedAt("rig/node_modules/.package-lock.json") >= changedAt("rig/package-lock.json")) return;
  run("npm", ["ci", "--ignore-scripts"], { cwd: join(root, "rig") });
}

/** What each platform's package holds, beside its manifest. */
export const BINARIES = ["agent-dispatch.node", "agent-dispatch-launcher"];

/** Copies the addon and the launcher that cargo built for `target`, or for this machine, into `platform`'s package. */
export function installBinaries(platform, target = "") {
  const [addon, launcher] = BINARIES;
  const library = `libagent_dispatch.${platform.startsWith("darwin") ? "dylib" : "so"}`;
  const built = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", target, "release");
  const folder = join(root, "npm", platform);
  for (const [name, builtName] of Object.entries({ [addon]: library, [launcher]: launcher })) {
    // Writing over a binary in use would crash the process that has it mapped.
    const next = join(folder, "next.node");
    copyFileSync(join(built, builtName), next);
    renameSync(next, join(folder, name));
  }
}
