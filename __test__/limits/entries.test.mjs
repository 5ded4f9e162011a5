import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import * as limits from "@titan-design/agent-dispatch/limits";
import { z } from "zod";
import { projectRoot } from "../support/index.mjs";
import { block, freeze, now, pool } from "./support.mjs";

const require = createRequire(import.meta.url);
const node = (...args) => execFileSync(process.execPath, args, { cwd: projectRoot, encoding: "utf8" });

function loadedBy(entry) {
  const script = `require("@titan-design/agent-dispatch${entry}"); Object.keys(require.cache).join("\\n")`;
  const files = node("--print", script);
  return { zod: files.includes("/node_modules/zod/"), addon: /\.node$/m.test(files) };
}

test("only ./limits loads zod, and importing it or ./limits/node loads no addon", () => {
  assert.deepEqual(loadedBy("/limits"), { zod: true, addon: false });
  assert.deepEqual(loadedBy("/limits/node"), { zod: false, addon: false });
  for (const entry of ["", "/run", "/harness", "/client", "/testing"]) assert.equal(loadedBy(entry).zod, false, entry);
});

test("the 14 schemas are objects of the caller's own zod, and embed in its schemas", () => {
  for (const [entry, zod] of [
    [limits, z],
    [require("@titan-design/agent-dispatch/limits"), require("zod")],
  ]) {
    const schemas = Object.entries(entry).filter(([name]) => name.endsWith("Schema"));
    assert.equal(schemas.length, 14);
    for (const [name, schema] of schemas) assert.ok(schema instanceof zod.ZodType, name);
    assert.equal(entry.limitsSchema.constructor, zod.ZodObject);

    const config = zod.object({ limits: entry.limitsSchema });
    const { error } = config.safeParse({ limits: block({ pools: { main: pool({ ceiling_five_hour: "80" }) } }) });
    assert.deepEqual(error.issues[0].path, ["limits", "pools", "main", "ceiling_five_hour"]);
  }
});

test("the JSON Schema takes a valid block and no other", () => {
  const schema = z.fromJSONSchema(require("@titan-design/agent-dispatch/limits/schema.json"));
  assert.ok(schema.safeParse(require("./stored/limits-v1.json")).success);
  for (const changes of [
    { version: 2 },
    { notes: "" },
    { defaults: null },
    { pools: { main: pool({ config_dir: "" }) } },
    { overrides: [freeze({ until: "2030-01-01" })] },
    { pace: { mode: "on", finish_hours_before_reset: 169 } },
  ]) {
    assert.equal(schema.safeParse(block(changes)).success, false, JSON.stringify(changes));
  }
});

test("the manual's block resolves as its table says", () => {
  const manual = readFileSync(join(projectRoot, "docs/limits.md"), "utf8");
  const parsed = limits.parseLimits(JSON.parse(manual.match(/```json\n(.*?)```/s)[1]));
  assert.deepEqual(limits.checkLimits(parsed, { now }), []);
  const resolved = limits.resolveLimits(parsed, { pool: "agents", profile: "reviewer", now }).limits;
  const rows = [...manual.matchAll(/^\| `(\w+)` +\| (\d+) +\| `(\w+)` +\|$/gm)];
  assert.equal(rows.length, 4);
  for (const [, field, value, source] of rows) {
    assert.deepEqual([resolved[field], resolved.sources[field]], [Number(value), source]);
  }
});

test("the example holds work back until the owner lifts the ceiling", () => {
  const steps = node("examples/gate.mjs").trim().split("\n").slice(2);
  const verbs = steps.map((line) => line.split(" ")[0]);
  assert.deepEqual(verbs, ["warning", "started", "started", "started", "held", "held", "asked", "started"]);
  assert.match(steps.at(-1), /ceiling of 100% from the grant/);
});
