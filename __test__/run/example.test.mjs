import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { claudeBin } from "../support/clis.mjs";
import { projectRoot } from "../support/index.mjs";

test("the example runs offline", () => {
  const output = execFileSync(process.execPath, ["examples/agent-run.mjs", "--bin", claudeBin], {
    cwd: projectRoot,
    encoding: "utf8",
  });
  assert.match(output, /denied Read.*MIT, Node 20 and up. Refused calls: 1/s);
});
