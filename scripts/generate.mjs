// Rewrites the generated files: those made from Rust, then the API reference. `--reference` rewrites that alone, and
// `--check` only reports the files that are stale.
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { referencePages } from "./reference/pages.mjs";
import { installRig, root, run } from "./support.mjs";

function formatted(path, input) {
  if (path.endsWith(".json")) return input;
  const biome = join(root, "rig/node_modules/.bin/biome");
  return execFileSync(biome, ["format", `--stdin-file-path=${path}`], { cwd: root, input, encoding: "utf8" });
}

function save(path, content) {
  const saved = join(root, path);
  if (existsSync(saved) && readFileSync(saved, "utf8") === content) return;
  if (process.argv.includes("--check")) {
    console.error(`${path} is stale: run \`npm run generate\``);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(saved), { recursive: true });
    writeFileSync(saved, content);
  }
}

function generateFromRust() {
  const folder = mkdtempSync(join(tmpdir(), "generated-"));
  process.once("exit", () => rmSync(folder, { recursive: true }));
  run("cargo", ["test", "--locked", "--quiet", "--lib", "codegen::", "--", "--ignored"], {
    env: { ...process.env, GENERATED_FOLDER: folder },
  });
  for (const path of readdirSync(folder, { recursive: true })) {
    if (statSync(join(folder, path)).isFile()) save(path, formatted(path, readFileSync(join(folder, path), "utf8")));
  }
}

installRig();
if (!process.argv.includes("--reference")) generateFromRust();
run(process.execPath, ["scripts/build.mjs", "--js"]);
for (const [path, content] of referencePages(formatted)) save(path, content);
