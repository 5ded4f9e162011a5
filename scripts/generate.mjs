// Rewrites the files that are generated from Rust. `--check` only reports those that are stale.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installRig, root, run } from "./support.mjs";

function formatted(path, input) {
  if (path.endsWith(".json")) return input;
  const biome = join(root, "rig/node_modules/.bin/biome");
  return execFileSync(biome, ["format", `--stdin-file-path=${path}`], { cwd: root, input, encoding: "utf8" });
}

const folder = mkdtempSync(join(tmpdir(), "generated-"));
process.once("exit", () => rmSync(folder, { recursive: true }));

installRig();
run("cargo", ["test", "--locked", "--quiet", "--lib", "codegen::", "--", "--ignored"], {
  env: { ...process.env, GENERATED_FOLDER: folder },
});

for (const path of readdirSync(folder, { recursive: true })) {
  if (!statSync(join(folder, path)).isFile()) continue;
  const content = formatted(path, readFileSync(join(folder, path), "utf8"));
  const saved = join(root, path);
  if (existsSync(saved) && readFileSync(saved, "utf8") === content) continue;
  if (process.argv.includes("--check")) {
    console.error(`${path} is stale: run \`npm run generate\``);
    process.exitCode = 1;
  } else {
    writeFileSync(saved, content);
  }
}
