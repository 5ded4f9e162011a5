// Builds the package, then runs the Rust tests and the tests of the built package.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { installRig, root, run } from "./support.mjs";

const files = readdirSync(join(root, "__test__"), { recursive: true })
  .filter((file) => file.endsWith(".test.mjs"))
  .map((file) => join("__test__", file));

installRig();
run(process.execPath, ["scripts/build.mjs"]);
run("cargo", ["test", "--locked"]);
run(process.execPath, ["scripts/generate.mjs", "--check"]);
// One file at a time, since several of them fill the machine with processes while others watch deadlines.
run(process.execPath, ["--test", "--test-concurrency=1", "--test-reporter=spec", ...files.sort()]);
