// Builds dist/ and this machine's addon. `--js` leaves the addon alone.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { installAddon, readJson, root, run } from "./support.mjs";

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

buildJavaScript();
if (!process.argv.includes("--js")) {
  run("cargo", ["build", "--release", "--locked"]);
  installAddon(require("../dist/platform.js").platformName());
}
