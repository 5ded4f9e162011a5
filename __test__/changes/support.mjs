import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { runOn, setEnv, standIn, workFolder } from "../harness/support.mjs";
import { git } from "../support/files.mjs";
import { eventually, scratch } from "../support/index.mjs";

export const NONE = { created: [], updated: [], deleted: [], outsideScope: [] };
/** A run whose hooks could write anywhere in its scope, so that a test's own edits count as the run's. */
export const WRITER = { toolIntents: ["readRepo", "writeRepo"], settingsMode: "user-project-local" };

export function repository(t, files, ...initFlags) {
  const cwd = workFolder(t, files);
  git(cwd, "init", "-q", ...initFlags);
  git(cwd, "add", "-f", ".");
  git(cwd, "commit", "-qm", "First");
  return cwd;
}

/** Gives the test's runs a state folder of their own, and gives the folder that their backups go in. */
export function ownStore(t, stateHome = scratch(t)) {
  setEnv(t, { XDG_STATE_HOME: stateHome });
  return join(stateHome, "agent-dispatch");
}

/** A stand-in CLI whose turn lasts from `prompted()` until `answer()`. */
export function waitingCli(t) {
  const { binPath, folder } = standIn(t, (cli) => {
    const fs = require("node:fs");
    const timer = setInterval(() => {
      if (!fs.existsSync(`${__dirname}/answer`)) return;
      fs.rmSync(`${__dirname}/answer`);
      clearInterval(timer);
      cli.result();
    }, 2);
    cli.save("prompted", true);
  });
  const marker = join(folder, "prompted");
  return {
    binPath,
    wasPrompted: () => fs.existsSync(marker),
    prompted: () => eventually(() => fs.existsSync(marker)).then(() => fs.rmSync(marker)),
    answer: () => fs.writeFileSync(join(folder, "answer"), ""),
  };
}

/** The result of a run in whose turn `edit` happens. */
export async function runWith(t, cwd, edit, options = {}) {
  const cli = waitingCli(t);
  let ended;
  const run = runOn(cli.binPath, { cwd, ...WRITER, ...options }).then(({ result }) => (ended = result));
  await eventually(() => ended ?? cli.wasPrompted());
  assert.equal(ended, undefined);
  try {
    await edit();
  } finally {
    cli.answer();
  }
  return run;
}

/** A path whose name is given as bytes, one for each character. */
export const rawPath = (folder, name) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, "latin1")]);

/** Everything under `folder` but `.git`, by name. Names and contents have one character for each byte. */
export function treeOf(folder, under = "") {
  const tree = {};
  for (const name of fs.readdirSync(rawPath(folder, under), "latin1").filter((name) => name !== ".git")) {
    const path = rawPath(folder, under + name);
    const stats = fs.lstatSync(path);
    const mode = stats.mode & 0o777;
    if (stats.isSymbolicLink()) tree[under + name] = { link: fs.readlinkSync(path, "latin1") };
    else if (stats.isFile()) tree[under + name] = { mode, content: fs.readFileSync(path, "latin1") };
    else Object.assign(tree, { [under + name]: { mode, isFolder: true } }, treeOf(folder, `${under + name}/`));
  }
  return tree;
}

/** What each file and link under `folder` holds. */
export function contentsOf(folder) {
  const files = Object.entries(treeOf(folder)).filter(([, entry]) => !entry.isFolder);
  return Object.fromEntries(files.map(([name, entry]) => [name, entry.content ?? entry.link]));
}

/** Differs after any write in `folder`. */
export function stampsOf(folder) {
  const names = ["", ...fs.readdirSync(folder, { recursive: true }).sort()];
  return names.map((name) => `${name} ${fs.lstatSync(join(folder, name), { bigint: true }).ctimeNs}`);
}
