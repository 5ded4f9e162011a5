import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { projectRoot } from "./index.mjs";

/** The tarball of what is built now. It is packed from a copy with no scripts, so nothing is rebuilt under other tests. */
export function packedTarball() {
  const folder = mkdtempSync(join(tmpdir(), "dispatch-pack-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
  for (const name of ["README.md", "LICENSE", ...manifest.files.map((pattern) => pattern.split("/")[0])]) {
    if (existsSync(join(projectRoot, name))) cpSync(join(projectRoot, name), join(folder, name), { recursive: true });
  }
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  return join(folder, execFileSync("npm", ["pack", "--silent"], { cwd: folder, encoding: "utf8" }).trim());
}
