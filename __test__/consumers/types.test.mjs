import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { consumerProject, ENTRIES, rigPath, specifierOf } from "./project.mjs";

const project = consumerProject();
const require = createRequire(import.meta.url);

/** Wraps each function of an entry. Declaring the wrappers fails if a type they infer is out of a consumer's reach. */
function wrappers(subpath) {
  const wrap = ([name]) =>
    `export const ${name} = (...args: Parameters<typeof entry.${name}>) => entry.${name}(...args);`;
  const functions = Object.entries(require(specifierOf(subpath))).filter(
    ([name, value]) => /^[a-z]/.test(name) && typeof value === "function",
  );
  return [`import * as entry from "${specifierOf(subpath)}";`, ...functions.map(wrap)].join("\n");
}

const sources = [readFileSync(new URL("types/consumer.ts", import.meta.url), "utf8"), ...ENTRIES.map(wrappers)];
for (const extension of ["mts", "cts"]) {
  for (const [index, source] of sources.entries()) project.write(`src/${index}.${extension}`, source);
}

const DECLARING = { declaration: true, emitDeclarationOnly: true, rootDir: "src", outDir: "out" };

test("a strict library compiles under nodenext resolution, as ES modules and as CommonJS", () => {
  project.compile(["src"], DECLARING);
});

test("it compiles under bundler resolution", () => {
  const bundler = { module: "esnext", moduleResolution: "bundler", verbatimModuleSyntax: true };
  project.compile(["src/*.mts"], { ...DECLARING, ...bundler });
});

test("it compiles with TypeScript 5, of which attw brings a copy", () => {
  project.compile(["src"], DECLARING, createRequire(rigPath("@arethetypeswrong/core/")).resolve("typescript/bin/tsc"));
});
