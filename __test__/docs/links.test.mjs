import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/index.mjs";
import { PAGES } from "./pages.mjs";

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = ({ prose }) =>
  [...prose.matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

function resolves(from, target) {
  const [file, anchor] = target.split("#");
  const path = file === "" ? from : join(dirname(from), file);
  const page = PAGES.find((each) => each.path === path);
  return page && anchor ? anchorsOf(page).includes(anchor) : existsSync(join(projectRoot, path));
}

test("every link between pages and to files leads somewhere", () => {
  const broken = PAGES.flatMap(({ path, prose }) =>
    [...prose.replace(/`[^`\n]*`/g, "").matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)]
      .filter(([, target]) => !resolves(path, target))
      .map(([, target]) => `${path}: ${target}`),
  );
  assert.deepEqual(broken, []);
});
