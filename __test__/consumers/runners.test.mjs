// Runs the one suite in suite/ under each runner and pool that consumers use.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { claudeBin } from "../support/clis.mjs";
import { consumerProject, manifest, rigPath } from "./project.mjs";

const CASES = 13;

const project = consumerProject();
cpSync(fileURLToPath(new URL("suite", import.meta.url)), project.folder, { recursive: true });

function assertAllPass(args) {
  const report = join(project.folder, "report.json");
  project.node([...args, `--outputFile=${report}`], { CLAUDE_BIN: claudeBin });
  assert.equal(JSON.parse(readFileSync(report, "utf8")).numPassedTests, CASES);
}

function jest(extension, nodeFlags = []) {
  const config = { testMatch: [`**/jest*.spec.${extension}`], transform: {}, testTimeout: 60_000, watchman: false };
  assertAllPass([
    ...nodeFlags,
    rigPath("jest/bin/jest.js"),
    "--json",
    "--runInBand",
    `--config=${JSON.stringify(config)}`,
  ]);
}

function vitest(options) {
  const settings = { include: ["vitest*.spec.mjs"], maxWorkers: 2, testTimeout: 60_000, ...options };
  project.write("vitest.config.mjs", `export default ${JSON.stringify({ test: settings })};`);
  assertAllPass([rigPath("vitest/vitest.mjs"), "run", "--reporter=default", "--reporter=json"]);
}

test("jest, CommonJS", () => jest("cjs"));
test("jest, ES modules", () => jest("mjs", ["--experimental-vm-modules"]));
for (const pool of ["forks", "threads", "vmThreads"]) test(`vitest, ${pool}`, () => vitest({ pool }));

test("vitest, with the package inlined as one linked from a workspace is", () => {
  vitest({ pool: "threads", server: { deps: { inline: [manifest.name] } } });
});
