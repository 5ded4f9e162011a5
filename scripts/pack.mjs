// Runs around `npm pack`. A git install needs the `prepare` script to build from source, but in a tarball npm takes it
// for an install script and warns or refuses. So it is out of the manifest while the tarball is made.
import { copyFileSync, existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { readJson, root, run, writeJson } from "./support.mjs";

const manifest = join(root, "package.json");
const saved = join(root, "package.json.saved");

// Before packing too, in case the last pack was interrupted.
if (existsSync(saved)) renameSync(saved, manifest);

if (process.argv[2] === "before") {
  // Stdout is for the name of the tarball.
  run(process.execPath, ["scripts/build.mjs"], { stdio: ["ignore", 2, 2] });
  copyFileSync(manifest, saved);
  const packed = readJson(manifest);
  delete packed.scripts.prepare;
  writeJson(manifest, packed);
}
