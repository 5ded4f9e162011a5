// Builds dist/ and this machine's addon and launcher. `--js` builds dist/ alone.
import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { build } from "rolldown";
import { installBinaries, readJson, root, run } from "./support.mjs";

const require = createRequire(import.meta.url);
const dist = join(root, "dist");

const ENTRIES = Object.values(readJson("package.json").exports).flatMap((target) =>
  target.require ? basename(target.require.default, ".js") : [],
);

/** Files that other processes, the tests or these scripts load by path. */
const HELPERS = {
  command: "js/command/main.ts",
  preload: "js/agent-chat/preload.ts",
  platform: "js/platform.ts",
  "fake-agent-chat/cli": "js/testing/fake-agent-chat/cli.ts",
  "fake-agent-chat/commands": "js/testing/fake-agent-chat/commands.ts",
};

// Most of an import's time is Node finding files, so each entry is bundled into two or three.
async function bundle() {
  const common = { cwd: root, platform: "node", external: ["zod"], transform: { target: "node20" } };
  const core = { name: "core", test: /\/js\/(addon|job|options|platform|host|generated\/errors)\.ts$/ };
  await build({
    ...common,
    input: { ...Object.fromEntries(ENTRIES.map((name) => [name, `js/${name}.ts`])), ...HELPERS },
    output: {
      dir: dist,
      format: "cjs",
      strict: true,
      esModule: true,
      comments: false,
      chunkFileNames: "[name].chunk.js",
      generatedCode: { symbols: false },
      codeSplitting: { groups: [core] },
    },
  });
  const output = { file: join(dist, "generated/limits-schemas.mjs"), format: "esm" };
  await build({ ...common, input: "js/generated/limits-schemas.mts", output });
}

// ESM callers get the CommonJS module's own objects, so there is one set of classes. `createRequire` is several
// milliseconds faster than importing it, which would start Node's CommonJS lexer.
function writeEsmEntry(name, { values = name, types = name, more = "" } = {}) {
  const exportsOf = (file) => require(join(dist, `${file}.js`));
  const names = Object.keys(exportsOf(name)).filter((each) => each in exportsOf(values));
  const source = `import { createRequire } from "node:module";
${more}
export const { ${names.sort().join(", ")} } = createRequire(import.meta.url)("./${values}.js");
`;
  writeFileSync(join(dist, `${name}.mjs`), source);
  writeFileSync(join(dist, `${name}.d.mts`), `${more}export * from "./${types}.js";\n`);
}

// The schemas must be made by zod's ES module, as an importer's own are.
const LIMITS = {
  values: "limits-node",
  types: "limits/index",
  more: 'export * from "./generated/limits-schemas.mjs";\n',
};

rmSync(dist, { recursive: true, force: true });
run(join(root, "node_modules/.bin/tsc"), []);
await bundle();
chmodSync(join(dist, "command.js"), 0o755);
for (const name of ENTRIES) writeEsmEntry(name, name === "limits" ? LIMITS : {});

if (!process.argv.includes("--js")) {
  run("cargo", ["build", "--release", "--locked"]);
  installBinaries(require("../dist/platform.js").platformName());
}
