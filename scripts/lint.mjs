// Checks formatting, lints and types. `--write` fixes what a tool can.
import { join } from "node:path";
import { installRig, root, run } from "./support.mjs";

const write = process.argv.includes("--write");

installRig();
run("cargo", ["fmt", "--all", ...(write ? [] : ["--check"])]);
run(join(root, "rig/node_modules/.bin/biome"), ["check", "--error-on-warnings", ...(write ? ["--write"] : [])]);
if (!write) {
  run(join(root, "node_modules/.bin/tsc"), ["--noEmit"]);
  run("cargo", ["clippy", "--locked", "--all-targets", "--", "--deny", "warnings"]);
}
