// A placeholder in ordinary text would block the agent's edits, so it is a fault too.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { git, writeFiles } from "../support/files.mjs";
import { projectRoot } from "../support/index.mjs";
import { PROVIDERS, plantedProject, runCalls } from "./support.mjs";

const SOURCE = `
const token = await getAccessToken(ctx), password = process.env.DB_PASSWORD ?? "password";
if (process.env.NODE_ENV === "development") connect("postgres://postgres:postgres@localhost:5432/app");
const user = { id: "7c9e6679-7425-40de-944b-e07fc1f90ae7", password: "P@ssw0rd123", apiKey: "test-api-key" };
const headers = { Authorization: \`Bearer \${token}\`, etag: "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b" };
if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) sign(pem, "test-secret", "keyboard-cat");
`;
const TEMPLATE = "API_TOKEN=your-token-here\nAPP_SECRET=keyboard-cat\nDB_PASSWORD=postgres\nNODE_ENV=development\n";

/** This project's own lockfiles, and real source that is all about credentials. */
const REAL_FILES = [
  "Cargo.lock",
  "package-lock.json",
  "rig/package-lock.json",
  "rig/node_modules/jose/dist",
  "rig/node_modules/@anthropic-ai/sdk/src",
  "rig/node_modules/@modelcontextprotocol/sdk/dist/esm",
];

for (const provider of Object.keys(PROVIDERS)) {
  test(`${provider}: source, templates, lockfiles and hashes are shown as they are`, async (t) => {
    const cwd = writeFiles(plantedProject(t), {
      "app.js": SOURCE,
      ".env.example": TEMPLATE,
      ".env.test": `${TEMPLATE}JWT_SECRET=test-secret\n`,
      "Cargo.lock": readFileSync(join(projectRoot, "Cargo.lock"), "utf8").slice(0, 8000),
      "package-lock.json": readFileSync(join(projectRoot, "package-lock.json"), "utf8").slice(0, 8000),
    });
    const files = ["app.js", ".env.example", "Cargo.lock", "package-lock.json"];
    const calls = [...files.map((file) => ({ run: `cat ${file}` })), { run: "git log --format=%H" }];
    const { heard } = await runCalls(t, provider, cwd, [...calls, { read: join(cwd, "app.js") }]);
    const expected = [...files.map((file) => readFileSync(join(cwd, file), "utf8")), git(cwd, "log", "--format=%H")];
    for (const [index, text] of expected.entries()) assert.ok(heard[index].includes(text.trim()), heard[index]);
    for (const line of SOURCE.split("\n")) assert.ok(heard.at(-1).includes(line), line);
  });
}

test("megabytes of real source pass the filter unchanged", async (t) => {
  const print = `cd ${JSON.stringify(projectRoot)} && find ${REAL_FILES.join(" ")} -type f -exec cat {} +`;
  const cwd = writeFiles(plantedProject(t), { "print.sh": print });
  const { heard } = await runCalls(t, "claude", cwd, [{ run: "sh print.sh" }]);
  // Claude Code saves long output, as it came from the filter, to a file.
  const filtered = readFileSync(heard[0].match(/saved to: (\S+)/)[1]);
  const original = execSync(print, { maxBuffer: Number.POSITIVE_INFINITY });
  assert.ok(original.length > 2 ** 20);
  assert.ok(filtered.equals(original));
});
