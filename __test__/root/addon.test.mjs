import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";

const require = createRequire(import.meta.url);

test("the addon's declaration names exactly the functions that it exports", () => {
  const { platformName } = require("../../dist/platform.js");
  const exported = Object.keys(require(`../../npm/${platformName()}/agent-dispatch.node`));
  const declaration = readFileSync(new URL("../../js/generated/addon.ts", import.meta.url), "utf8");
  const declared = [...declaration.matchAll(/^ {2}(\w+)\(/gm)].map(([, name]) => name);
  assert.deepEqual(declared.sort(), exported.sort());
});
