// Builds dist/ and this machine's addon. `--js` leaves the addon alone.
import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join, resolve } from "node:path";
import { readJson, root, run } from "./support.mjs";

const require = createRequire(import.meta.url);

// ESM callers get the CommonJS module's own objects, so there is one set of classes. `createRequire` is several
// milliseconds faster than importing it, which would start Node's CommonJS lexer.
function writeEsmEntry(name) {
  const names = Object.keys(require(join(root, "dist", `${name}.js`))).sort();
  const source = `import { createRequire } from "node:module";

export const { ${names.join(", ")} } = createRequire(import.meta.url)("./${name}.js");
`;
  writeFileSync(join(root, "dist", `${name}.mjs`), source);
  writeFileSync(join(root, "dist", `${name}.d.mts`), `export * from "./${name}.js";\n`);
}

function buildJavaScript() {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  run(join(root, "node_modules/.bin/tsc"), []);
  for (const target of Object.values(readJson("package.json").exports)) {
    const file = target.import?.default;
    if (file && !existsSync(join(root, file))) writeEsmEntry(basename(file, ".mjs"));
  }
}

function buildAddon() {
  run("cargo", ["build", "--release", "--locked"]);
  const library = `libagent_dispatch.${process.platform === "darwin" ? "dylib" : "so"}`;
  const folder = join(root, "npm", require("../dist/platform.js").platformName());
  mkdirSync(folder, { recursive: true });
  // Writing over a loaded addon would crash the process that has it mapped.
  copyFileSync(resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "release", library), join(folder, "next.node"));
  renameSync(join(folder, "next.node"), join(folder, "agent-dispatch.node"));
}

buildJavaScript();
if (!process.argv.includes("--js")) buildAddon();
