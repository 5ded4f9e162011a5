import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { consumerProject, ENTRIES, rigPath, specifierOf } from "./project.mjs";
import { readSurface } from "./surface.mjs";

const require = createRequire(import.meta.url);
const project = consumerProject();
const pinFile = new URL("exports.json", import.meta.url);
// After a deliberate change to the exports, run this file once with UPDATE_EXPORTS=1, then `npm run format`.
if (process.env.UPDATE_EXPORTS) writeFileSync(pinFile, JSON.stringify(readSurface(project, "mts").entries, null, 2));
const pinned = JSON.parse(readFileSync(pinFile, "utf8"));

test("the root has the 52 values and 37 types of the package it replaces", () => {
  const { values, types } = pinned["."];
  assert.deepEqual([values.filter((name) => name !== "ExecAbortedError").length, types.length], [52, 37]);
});

for (const subpath of ENTRIES) {
  test(`${subpath} gives its pinned values to import and require alike`, async () => {
    const [imported, required] = [await import(specifierOf(subpath)), require(specifierOf(subpath))];
    assert.deepEqual(Object.keys(imported), pinned[subpath].values);
    assert.deepEqual(Object.keys(required).sort(), pinned[subpath].values);
    // Each schema is made by the copy of zod that its importer has.
    for (const [name, value] of Object.entries(imported).filter(([name]) => !name.endsWith("Schema"))) {
      assert.equal(value, required[name], name);
    }
  });
}

test("the manual names every export of the root and the client, and the agent-chat double's", () => {
  const page = (name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8");
  const words = new Set(["dispatch", "client", "briefs", "testing"].flatMap((name) => page(name).split(/\W+/)));
  const namesOf = (subpath) => [...pinned[subpath].values, ...pinned[subpath].types];
  const names = [
    ...namesOf("."),
    ...namesOf("./client"),
    ...namesOf("./testing").filter((name) => /^fake/i.test(name)),
  ];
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

for (const extension of ["mts", "cts"]) {
  test(`a .${extension} file sees the pinned names, each with a doc comment and none typed any`, () => {
    assert.deepEqual(readSurface(project, extension), { entries: pinned, untyped: [], undocumented: [] });
  });
}

test("that reading finds a fault behind an export", (t) => {
  const file = join(project.installed, "dist/run.d.ts");
  const original = readFileSync(file, "utf8");
  t.after(() => writeFileSync(file, original));
  writeFileSync(file, `${original}\ninterface Hidden { loose: Set<any> }\nexport declare function bare(): Hidden;`);
  const { untyped, undocumented } = readSurface(project, "mts");
  assert.deepEqual([untyped, undocumented], [["Hidden: Set<any>"], ["bare", "Hidden.loose"]]);
});

test("publint finds nothing in the tarball", () => {
  const output = project.node([rigPath(".bin/publint"), project.tarball, "--strict", "--level", "warning"]);
  assert.match(output, /All good/);
});

test("attw finds nothing in the tarball", () => {
  assert.match(project.node([rigPath(".bin/attw"), project.tarball]), /No problems found/);
});
