import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { projectRoot } from "../support/index.mjs";
import { packedTarball } from "../support/package.mjs";

export const manifest = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));

/** The subpaths that hold code, such as `.` and `./limits`. */
export const ENTRIES = Object.keys(manifest.exports).filter((subpath) => !subpath.endsWith(".json"));

export const specifierOf = (subpath) => manifest.name + subpath.slice(1);

export const rigPath = (path) => join(projectRoot, "rig/node_modules", path);

/** The options of a consumer whose compiler forgives nothing, and checks our declarations too. */
export const STRICT = {
  strict: true,
  exactOptionalPropertyTypes: true,
  noUncheckedIndexedAccess: true,
  skipLibCheck: false,
  target: "es2022",
  lib: ["es2023"],
  types: ["node"],
  module: "nodenext",
};

/** Someone else's project, outside this checkout, with the packed tarball unpacked in its `node_modules`. */
export function consumerProject() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "dispatch-consumer-")));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const tarball = packedTarball();
  const installed = join(folder, "node_modules", manifest.name);
  mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xzf", tarball, "--strip-components=1", "-C", installed]);
  for (const name of ["zod", "@types"])
    symlinkSync(join(projectRoot, "node_modules", name), join(folder, "node_modules", name));
  for (const name of ["vitest", "@jest"]) symlinkSync(rigPath(name), join(folder, "node_modules", name));

  function write(name, content) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  }

  /** Runs Node there, with no account and no agent CLI in reach, and gives what it printed. It must succeed. */
  function node(args, env) {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      cwd: folder,
      env: { HOME: folder, TMPDIR: folder, PATH: join(folder, "bin"), NO_COLOR: "1", ...env },
      encoding: "utf8",
      timeout: 300_000,
    });
    assert.equal(status, 0, stdout + stderr);
    return stdout + stderr;
  }

  function compile(include, compilerOptions, compiler = join(projectRoot, "node_modules/typescript/bin/tsc")) {
    node([
      compiler,
      "--project",
      write("tsconfig.json", { include, compilerOptions: { ...STRICT, ...compilerOptions } }),
    ]);
  }

  write("package.json", { private: true, type: "module" });
  return { folder, tarball, installed, write, node, compile };
}
