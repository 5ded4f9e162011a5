// Inputs with the outputs that the TypeScript package gave for them.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import * as api from "@titan-design/agent-dispatch";
import { executable, projectRoot, scratch } from "../support/index.mjs";

const vectors = JSON.parse(readFileSync(join(projectRoot, "__test__/vectors/root.json"), "utf8"));

/** A CLI that logs each run as a line of JSON, and gives `replies` in turn. */
const replayingCli = (log, replies) => `#!${process.execPath}
const { appendFileSync, readFileSync } = require("node:fs");
const log = ${JSON.stringify(log)};
const env = { ...process.env, __CF_USER_TEXT_ENCODING: undefined };
appendFileSync(log, JSON.stringify({ argv: process.argv.slice(2), stdin: readFileSync(0, "utf8"), cwd: process.cwd(), env }) + "\\n");
const reply = ${JSON.stringify(replies)}[readFileSync(log, "utf8").split("\\n").length - 2] ?? {};
for (const stream of ["stdout", "stderr"]) {
  const given = reply[stream] ?? "";
  process[stream].write(given.hex === undefined ? given : Buffer.from(given.hex, "hex"));
}
process.exitCode = reply.status;
`;

function revive(node, placeholders) {
  if (typeof node === "string") return node.replace(/\$([A-Z_]+)/g, (whole, name) => placeholders[name] ?? whole);
  if (typeof node !== "object" || node === null) return node;
  if (Array.isArray(node)) return node.map((each) => revive(each, placeholders));
  const fields = Object.fromEntries(Object.keys(node).map((key) => [key, revive(node[key], placeholders)]));
  switch (Object.keys(fields).join()) {
    case "$undefined":
      return undefined;
    case "$number":
      return Number(fields.$number);
    case "$aborted":
      return AbortSignal.abort();
    case "$readers": {
      const { git, task } = fields.$readers;
      const files = new Map(Object.entries(fields.$readers.files ?? {}));
      return {
        exists: (path) => files.has(path),
        readFile: (path) => files.get(path) ?? null,
        gitState: () => git ?? null,
        readTask: () => task ?? null,
      };
    }
    default:
      return fields;
  }
}

function assertError(error, { class: name, messageStart = "", ...fields }) {
  const expected = name === "ExecError" && error instanceof api.ExecAbortedError ? "ExecAbortedError" : name;
  assert.equal(error.constructor, api[expected] ?? globalThis[expected], error.stack);
  assert.equal(error.message.slice(0, messageStart.length), messageStart);
  for (const [key, value] of Object.entries(fields)) assert.deepEqual(error[key], value);
}

for (const raw of vectors) {
  test(raw.name, async (t) => {
    const TMP = scratch(t);
    const HOME = join(TMP, "home");
    const places = { TMP, HOME, BIN: join(TMP, "bin/agent-chat"), CWD: join(TMP, "work") };
    Object.assign(places, { PROFILES: join(HOME, ".agent-chat/profiles"), NODE_DIR: dirname(process.execPath) });
    const { fn, args, cli = [], profiles = {}, env, expect } = revive(raw, { ...places, USER: userInfo().username });

    const log = join(TMP, "runs.jsonl");
    for (const folder of [dirname(places.BIN), places.CWD, places.PROFILES]) mkdirSync(folder, { recursive: true });
    executable(TMP, "bin/agent-chat", replayingCli(log, [cli].flat()));
    for (const name of Object.keys(profiles)) writeFileSync(join(places.PROFILES, `${name}.json`), profiles[name]);
    const realEnv = process.env;
    process.env = { HOME, PATH: "/nowhere", USER: "nobody-at-all", SECRET: "1", ...env };
    process.chdir(TMP);
    t.after(() => {
      process.env = realEnv;
      process.chdir(projectRoot);
    });

    const [name, method] = fn.split(".");
    assert.ok(name in api, `${name} is exported`);
    const call = method ? api[name][method].bind(api[name]) : api[name];
    let returned;
    const [outcome] = await Promise.allSettled([(async () => (returned = args ? call(...args) : call))()]);
    assert.equal(returned instanceof Promise, expect.promise === true);
    if (expect.error) assertError(outcome.reason, expect.error);
    else assert.deepEqual(outcome, { status: "fulfilled", value: expect.value });

    const runs = existsSync(log) ? readFileSync(log, "utf8").trimEnd().split("\n").map(JSON.parse) : [];
    assert.deepEqual(
      runs,
      (expect.calls ?? []).map((call, index) => ({ ...runs[index], ...call })),
    );
  });
}
