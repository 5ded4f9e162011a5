import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packedTarball } from "../support/package.mjs";

/** Installs the packed tarball with npm, and without its peer zod. */
export function installedCommand() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "dispatch-command-")));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, "package.json"), '{ "private": true }');
  const flags = ["--offline", "--legacy-peer-deps", "--no-audit", "--no-fund", "--silent"];
  execFileSync("npm", ["install", ...flags, `--cache=${join(folder, "cache")}`, packedTarball()], { cwd: folder });

  // The folder that holds Node may also hold real agent CLIs, so PATH gets only links to what is needed.
  const tools = join(folder, "tools");
  mkdirSync(tools);
  symlinkSync(process.execPath, join(tools, "node"));
  for (const name of ["env", "mkfifo"]) symlinkSync(join("/usr/bin", name), join(tools, name));
  const bin = join(folder, "node_modules/.bin/agent-dispatch");
  const env = { HOME: folder, PATH: tools };

  function run(args, { path } = {}) {
    const PATH = path ? `${path}:${tools}` : tools;
    const { status, stdout, stderr } = spawnSync(bin, args, { cwd: folder, env: { ...env, PATH }, encoding: "utf8" });
    return { status, stdout, stderr };
  }

  function json(args, options) {
    const { status, stdout } = run([...args, "--json"], options);
    return { status, ...JSON.parse(stdout) };
  }

  return { folder, tools, bin, env, run, json };
}
