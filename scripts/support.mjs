import { spawnSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

export const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));

/** Runs a command in the project's root, and exits if it fails. */
export function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: "inherit", ...options });
  if (error) console.error(`${command} could not be started (${error.code}). Is it installed?`);
  if (status !== 0) process.exit(status ?? 1);
}

const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Installs `rig/`, unless it is newer than its lockfile. Nothing in it needs an install script. */
export function installRig() {
  if (changedAt("rig/node_modules/.package-lock.json") >= changedAt("rig/package-lock.json")) return;
  run("npm", ["ci", "--ignore-scripts"], { cwd: join(root, "rig") });
}
