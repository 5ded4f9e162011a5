import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../support/files.mjs";
import { projectRoot, scratch } from "../support/index.mjs";
import { brokenLinks, readPages } from "../support/markdown.mjs";
import { consumerProject } from "./project.mjs";

const FOLDERS = [".", "docs", "docs/api"];
const { installed } = consumerProject();

test("the installed package holds the whole manual", () => {
  const contents = (root) => [readPages(root, ["."]), readdirSync(join(root, "docs"), { recursive: true }).sort()];
  assert.deepEqual(contents(installed), contents(projectRoot));
});

test("every link in it leads to a file or a heading inside that package", () => {
  assert.deepEqual(brokenLinks(installed, readPages(installed, FOLDERS)), []);
});

test("that check finds a missing file, a missing heading and a way out of the package", (t) => {
  const folder = writeFiles(scratch(t), {
    "outside.md": "",
    "package/a.md": "# The `top`\n[1](#the-top) [2](b.md) [3](a.md#bottom) [4](../outside.md)",
  });
  const root = join(folder, "package");
  assert.deepEqual(brokenLinks(root, readPages(root, ["."])), [
    "a.md: b.md",
    "a.md: a.md#bottom",
    "a.md: ../outside.md",
  ]);
});
