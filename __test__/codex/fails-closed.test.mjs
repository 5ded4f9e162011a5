// Set-ups in which no tool can work. The scripted model says "done" all the same, and the run must not.
import assert from "node:assert/strict";
import { copyFileSync, linkSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { codexBin, oldestCodexBin } from "../support/clis.mjs";
import { executable, scratch } from "../support/index.mjs";
import { oneByOne, realCodex, sandboxed, standIn } from "./support.mjs";

const CALLS = { command: { run: "touch made.txt" }, patch: { write: "made.txt", content: "x" } };

/** Each is the body of a wrapper, in which `$codex` is the real CLI. */
const WRAPPERS = {
  "hooks are switched off": ['exec "$codex" "$@" -c features.hooks=false', /did not load the hook/],
  "the hook's socket is gone": ['rm "$CODEX_HOME/../hook"; exec "$codex" "$@"', /could not run the hook/],
  "the hook is never trusted": [
    `while IFS= read -r line; do printf '%s\\n' "$line" | sed 's/sha256:/other:/g'; done | "$codex" "$@"`,
    /skipped the hook/,
  ],
};

for (const [version, realBin] of Object.entries({ newest: codexBin, oldest: oldestCodexBin })) {
  for (const [name, [body, expected]] of Object.entries(WRAPPERS)) {
    test(`nothing runs on the ${version} Codex when ${name}`, sandboxed, async (t) => {
      const binPath = executable(scratch(t), "codex", `#!/bin/sh\ncodex='${realBin}'\n${body}\n`);
      for (const call of Object.values(CALLS)) {
        const { run, cwd } = await realCodex(t, oneByOne(call), { binPath });
        const result = await run({ toolIntents: ["writeRepo", "shell"] });
        assert.deepEqual([result.failure, readdirSync(cwd)], ["cli", []]);
        assert.match(result.error, expected);
      }
    });
  }
}

test("a run whose every command fails before the launcher is no success", sandboxed, async (t) => {
  const startUp = executable(scratch(t), "start-up", "case $BASH_EXECUTION_STRING in *relay*) ;; *) exit 9 ;; esac\n");
  const { run } = await realCodex(t, oneByOne(CALLS.command), { env: { BASH_ENV: startUp } });
  const result = await run({ toolIntents: ["writeRepo", "shell"] });
  assert.equal(result.failure, "cli");
  assert.match(result.error, /did not give a command to the launcher/);
});

test("a Codex that lacks the program which runs the model's JavaScript is no success", sandboxed, async (t) => {
  const binPath = join(scratch(t), "codex");
  try {
    linkSync(codexBin, binPath);
  } catch {
    copyFileSync(codexBin, binPath);
  }
  const { run, cwd } = await realCodex(t, oneByOne(CALLS.patch), { binPath });
  const result = await run({ toolIntents: ["writeRepo"] });
  assert.deepEqual([result.failure, readdirSync(cwd)], ["cli", []]);
  assert.match(result.error, /codex-code-mode-host/);
});

test("a Codex that is too old is refused by naming the oldest that works", async (t) => {
  const answers = `read line; echo '{"id":1,"result":{"userAgent":"agent-dispatch/0.159.3 (Linux)"}}'; cat >/dev/null`;
  const refuses = `echo "error: unrecognized subcommand 'app-server'" >&2; exit 2`;
  for (const script of [answers, refuses]) {
    const result = await standIn(t, `#!/bin/sh\n${script}\n`).run();
    assert.equal(result.failure, "cli");
    assert.match(result.error, /0\.160\.0/);
  }
});
