import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { reachableFrom, readSurface } from "../../scripts/reference/surface.mjs";
import { readPages } from "../support/markdown.mjs";
import { consumerProject, ENTRIES, rigPath, specifierOf } from "./project.mjs";

const require = createRequire(import.meta.url);
const project = consumerProject();
const declared = namesIn(readSurface(project.installed));

/** Each entry's values and types, sorted. */
function namesIn(surface) {
  const names = (declarations) => declarations.map(({ name }) => name).sort();
  const split = (exported) => ({
    values: names(exported.filter(({ kind }) => kind !== "type")),
    types: names(exported.filter(({ kind }) => kind === "type")),
  });
  return Object.fromEntries([...surface].map(([subpath, exported]) => [subpath, split(exported)]));
}

/** The places, in the exports and all that they lead to, that are typed `any` or have no doc comment. */
function faultsIn(surface) {
  const exported = [...new Set([...surface.values()].flat())];
  const all = reachableFrom(exported);
  return {
    untyped: all.flatMap(({ name, untyped }) => untyped.map((part) => `${name}: ${part}`)),
    undocumented: [
      ...exported.filter(({ comment }) => !comment).map(({ name }) => name),
      ...all.flatMap(({ name, undocumented }) => undocumented.map((member) => `${name}.${member}`)),
    ],
  };
}

test("the root has the 52 values and 37 types of the package it replaces", () => {
  const { values, types } = declared["."];
  assert.deepEqual([values.filter((name) => name !== "ExecAbortedError").length, types.length], [52, 37]);
});

for (const subpath of ENTRIES) {
  test(`${subpath} gives its declared values to import and require alike`, async () => {
    const [imported, required] = [await import(specifierOf(subpath)), require(specifierOf(subpath))];
    assert.deepEqual(Object.keys(imported), declared[subpath].values);
    assert.deepEqual(Object.keys(required).sort(), declared[subpath].values);
    // Each schema is made by the copy of zod that its importer has.
    for (const [name, value] of Object.entries(imported).filter(([name]) => !name.endsWith("Schema"))) {
      assert.equal(value, required[name], name);
    }
  });
}

test("a guide names every export", () => {
  const guides = readPages(project.installed, ["docs"]).filter(({ path }) => path !== "docs/api.md");
  const texts = guides.flatMap(({ prose, blocks }) => [prose, ...blocks.map(({ code }) => code)]);
  const words = new Set(texts.flatMap((text) => text.split(/\W+/)));
  const names = Object.values(declared).flatMap(({ values, types }) => [...values, ...types]);
  assert.deepEqual(
    names.filter((name) => !words.has(name)),
    [],
  );
});

test("a name that several entries export is one object", () => {
  const seen = new Map();
  for (const [name, value] of ENTRIES.flatMap((subpath) => Object.entries(require(specifierOf(subpath))))) {
    assert.equal(seen.get(name) ?? value, value, name);
    seen.set(name, value);
  }
});

for (const condition of ["import", "require"]) {
  test(`the declarations for ${condition} have those names, each with a doc comment and none typed any`, () => {
    const surface = readSurface(project.installed, condition);
    assert.deepEqual(namesIn(surface), declared);
    assert.deepEqual(faultsIn(surface), { untyped: [], undocumented: [] });
  });
}

test("that reading finds a fault behind an export", (t) => {
  const file = join(project.installed, "dist/run.d.ts");
  const original = readFileSync(file, "utf8");
  t.after(() => writeFileSync(file, original));
  writeFileSync(file, `${original}\ninterface Hidden { loose: Set<any> }\nexport declare function bare(): Hidden;`);
  const { untyped, undocumented } = faultsIn(readSurface(project.installed));
  assert.deepEqual([untyped, undocumented], [["Hidden: Set<any>"], ["bare", "Hidden.loose"]]);
});

test("publint finds nothing in the tarball", () => {
  const output = project.node([rigPath(".bin/publint"), project.tarball, "--strict", "--level", "warning"]);
  assert.match(output, /All good/);
});

test("attw finds nothing in the tarball", () => {
  assert.match(project.node([rigPath(".bin/attw"), project.tarball]), /No problems found/);
});
