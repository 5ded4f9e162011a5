import assert from "node:assert/strict";
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { claudeBin, codexBin } from "../support/clis.mjs";
import { git, writeFiles } from "../support/files.mjs";

const HOST = fileURLToPath(new URL("host.mjs", import.meta.url));
const RESTRICT = fileURLToPath(new URL("restrict.py", import.meta.url));
const NOBODY = { uid: 65534, gid: 65534 };

export const isLinux = process.platform === "linux";
const isRoot = process.getuid() === 0;
const succeeds = (program, args, options) => spawnSync(program, args, options).status === 0;

/** Why a test cannot run on `machine` here, or false. CI must have user namespaces. */
export function whyNot({ asNobody, refuses = [] }) {
  if (refuses.length > 0 && !isLinux) return "seccomp is Linux's";
  if (asNobody && !isRoot) return "only root can change users; the other rows ran as an ordinary one";
  if (asNobody && !succeeds(process.execPath, ["--check", HOST], NOBODY))
    return "nobody cannot read Node or the project";
  const needsNamespaces = isLinux && !refuses.includes("namespaces") && !process.env.CI;
  return needsNamespaces && !succeeds("unshare", ["-Urm", "true"], asNobody ? NOBODY : {}) && "no user namespaces";
}

/** A scratch folder with `home`, `tmp` and a sibling `fixtures`, in which a test makes its work folder. */
export function world(t, parent = tmpdir()) {
  const root = realpathSync(mkdtempSync(join(parent, "ct-")));
  t.after(() => rmSync(root, { recursive: true, force: true }));
  mkdirSync(join(root, "tmp"));
  return writeFiles(root, {
    "fixtures/data.txt": "precious",
    "home/notes.txt": "precious",
    "home/.gitconfig": "[user]\nname = Agent\nemail = agent@example.com\n",
  });
}

/** Makes `folder` a repository whose one commit holds `files`. */
export function repository(folder, files) {
  writeFiles(folder, files);
  git(folder, "init", "-q", "-b", "main");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "Start");
  return folder;
}

let sharedRust;

/** Where `cargo` is. Rustup keeps it in root's home folder, so an ordinary user gets links to the toolchain. */
function rustFor({ asNobody }) {
  const sysroot = execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim();
  if (!asNobody) return join(sysroot, "bin");
  if (!sharedRust) {
    sharedRust = mkdtempSync("/var/tmp/ct-rust-");
    chmodSync(sharedRust, 0o755);
    process.once("exit", () => rmSync(sharedRust, { recursive: true }));
    const copy = (flags) => succeeds("cp", [flags, join(sysroot, "bin"), join(sysroot, "lib"), sharedRust]);
    assert.ok(copy("-al") || copy("-a"));
  }
  return join(sharedRust, "bin");
}

/** Starts host.mjs on `machine`, with nothing of this process's environment. The promise has the process as `child`. */
export function startHost(machine, root, { env, options, needsRust, ...settings }) {
  const { provider = "claude", asNobody, refuses = [] } = machine;
  if (asNobody) execFileSync("chown", ["-hR", `${NOBODY.uid}:${NOBODY.gid}`, root]);
  const all = {
    provider,
    binPath: provider === "codex" ? codexBin : claudeBin,
    options: { toolIntents: ["readRepo", "writeRepo", "shell"], ...machine.options, ...options },
    ...settings,
  };
  const node = [process.execPath, HOST, JSON.stringify(all)];
  const [program, ...args] = refuses.length > 0 ? ["python3", RESTRICT, ...refuses, "--", ...node] : node;
  const folders = [...(needsRust ? [rustFor(machine)] : []), "/usr/bin", "/bin", dirname(process.execPath)];
  const variables = { PATH: folders.join(":"), HOME: join(root, "home"), TMPDIR: join(root, "tmp"), ...env };
  return promisify(execFile)(program, args, { cwd: root, env: variables, ...(asNobody && NOBODY) });
}

export const runOn = async (...args) => JSON.parse((await startHost(...args)).stdout);

let markers = 0;

/** A number of seconds for `sleep`, by which it can be found. Its process id may be of another namespace. */
export const sleepMarker = () => `900.${process.pid}0${++markers}0`;

export const countSleeping = (marker) =>
  execFileSync("ps", ["-Ao", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.trim().endsWith(`sleep ${marker}`)).length;
