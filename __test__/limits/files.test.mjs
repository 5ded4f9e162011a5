import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import { loadLimits, parseLimits, readGrants } from "@titan-design/agent-dispatch/limits/node";
import { scratch } from "../support/index.mjs";
import { block, fileHolding, parsedBlock, pool } from "./support.mjs";

const MIB = 1 << 20;
const pretty = JSON.stringify(block(), null, 2);
const refused = (message) => ({ name: "LimitsConfigError", message });

test("a file reads the same however it is laid out", (t) => {
  for (const text of [
    pretty.replaceAll("\n", "\r\n"),
    pretty.replaceAll("\n", "\r"),
    Buffer.from(`\ufeff${pretty}`, "utf16le"),
    pretty.replace("{", '{ "$schema": "./limits.schema.json",'),
    `\n\n${pretty.replaceAll("  ", "\t")}  \n`,
    pretty.replace('"version": 1', '"version": 1.0').replace("80", "8e1"),
    pretty.replace('"main"', '"m\\u0061in"').replaceAll("/", "\\/"),
  ]) {
    assert.deepEqual(loadLimits(fileHolding(t, text)), parsedBlock());
  }
});

test("a file is read afresh on every call", (t) => {
  const file = fileHolding(t, pretty);
  assert.equal(loadLimits(file).limits.pools.main.ceiling_five_hour, 80);
  writeFileSync(file, pretty.replace("80", "10"));
  assert.equal(loadLimits(file).limits.pools.main.ceiling_five_hour, 10);
});

test("a repeated key keeps its first place and its last value", (t) => {
  const good = JSON.stringify(pool());
  const text = `{"version":2,"pools":{"a":0,"b":${good},"c":${good},"a":${good},"\\u0062":0},"version":1}`;
  const { limits, closedPools, repeatedKeys } = loadLimits(fileHolding(t, text));
  assert.deepEqual(repeatedKeys, ["pools.a", "pools.b", "version"]);
  assert.deepEqual([Object.keys(limits.pools), Object.keys(closedPools)], [["a", "c"], ["b"]]);
});

test("lone surrogates, bad bytes, huge numbers and any depth affect their own entry alone", (t) => {
  const good = JSON.stringify(pool());
  const deep = "[".repeat(500_000) + "]".repeat(500_000);
  const text = `{"version":1,"pools":{"\\ud800":${good},"\xff":${good},"deep":${deep},"huge":${good.replace("80", "1e999")}}}`;
  const { limits, closedPools } = loadLimits(fileHolding(t, Buffer.from(text, "latin1")));
  assert.deepEqual(Object.keys(limits.pools), ["\ud800", "\ufffd"]);
  assert.deepEqual(closedPools, {
    deep: "expected an object, got an array",
    huge: "ceiling_five_hour: expected a number, got Infinity",
  });
});

for (const [content, fault] of [
  ['{\r\n  "é": 1,\r\n}', "line 3, column 1: JSON allows no comma after the last item"],
  ['{\n  // why\n  "a": 1\n}', "line 2, column 3: JSON allows no comments"],
  ["{ 'a': 1 }", "line 1, column 3: JSON needs straight double quotes"],
  ['{ "é": “a” }', "line 1, column 8: JSON needs straight double quotes"],
  ['{\n  "a": 1\n  "b": 2\n}', "line 3, column 3: expected `,` or `}`"],
  ['{\n\u00a0"a": 1 }', "line 2, column 1: key must be a string, found U+00A0"],
  ['{\n  "a": [', "line 2, column 9: the file ends too soon"],
  ["```json\n{}\n```", "line 1, column 1: JSON allows no Markdown fence"],
  ['{ "a": NaN }', "line 1, column 8: JSON has no NaN or Infinity"],
  ['{ "a": -Infinity }', "line 1, column 9: JSON has no NaN or Infinity"],
  [" \n", "the file is empty"],
  [Buffer.from("{}", "utf16le"), "it seems to be UTF-16 with no byte order mark, or UTF-32; save it as UTF-8"],
]) {
  test(`bad JSON is explained: ${fault}`, (t) => {
    const file = fileHolding(t, content);
    for (const read of [loadLimits, readGrants])
      assert.throws(() => read(file), refused(`${file} is not JSON: ${fault}`));
  });
}

test("the error for bad JSON has a cause, and quotes nothing from the file", (t) => {
  assert.throws(
    () => loadLimits(fileHolding(t, '{ "token": hunter2 }'), { key: "limits" }),
    (error) => error.cause.name === "SyntaxError" && !inspect(error).includes("hunter2"),
  );
});

test("a file that cannot be read gives the system's code", (t) => {
  const path = join(scratch(t), "absent.json");
  assert.throws(
    () => loadLimits(path),
    ({ message, cause }) =>
      message.startsWith(`cannot read ${path}: `) && cause.code === "ENOENT" && cause.path === path,
  );
});

test("a file of 16 MiB is read, and a larger one is refused", (t) => {
  const file = fileHolding(t, pretty.padEnd(16 * MIB));
  assert.deepEqual(loadLimits(file), parsedBlock());
  for (const size of [16 * MIB + 1, 8192 * MIB]) {
    truncateSync(file, size);
    for (const read of [loadLimits, readGrants]) assert.throws(() => read(file), refused(/is larger than 16 MiB$/));
  }
});

test("more than 2,000,000 values are refused, in a file or not", (t) => {
  const crowded = block({ overrides: Array(2_000_001).fill(0) });
  assert.throws(() => loadLimits(fileHolding(t, JSON.stringify(crowded))), refused(/more than 2000000 values/));
  assert.throws(() => parseLimits(crowded), refused(/more than 2000000 values/));
  assert.throws(() => parsedBlock({ overrides: Array(2 ** 32 - 1) }), refused(/more than 2000000 values/));
  assert.throws(() => parsedBlock({ funds: { a: Array(40).fill("x".repeat(MIB)) } }), refused(/characters/));
});

test("a named pipe is refused rather than waited for", (t) => {
  const path = join(scratch(t), "pipe");
  execFileSync("mkfifo", [path]);
  assert.throws(() => loadLimits(path), refused(`cannot read ${path}: it is not a regular file`));
});

test("a block of 20,000 pools comes back whole", (t) => {
  const names = Array.from({ length: 20_000 }, (_, index) => `pööl-${index}`);
  const raw = block({ pools: Object.fromEntries(names.map((name) => [name, pool({ config_dir: `/${name}` })])) });
  assert.deepEqual(loadLimits(fileHolding(t, JSON.stringify(raw))).limits.pools, raw.pools);
  assert.deepEqual(parseLimits(raw).limits.pools, raw.pools);
});
