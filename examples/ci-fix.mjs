// A CI bot. It has an agent fix a failing check, prints the fix as a patch, and leaves the files as they were.
// Run it in the project's folder. It uses the `claude` on your PATH and your own login, unless you pass --bin.
//
//   node ci-fix.mjs "npm test" > ../fix.patch && git apply ../fix.patch
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";
import { createHarness, formatEvent } from "@titan-design/agent-dispatch/harness";

const { values, positionals } = parseArgs({ options: { bin: { type: "string" } }, allowPositionals: true });
const check = positionals.join(" ") || "npm test";

if (spawnSync(check, { shell: true, stdio: "ignore" }).status === 0) {
  console.error("The check passes already.");
  process.exit(0);
}

const result = await createHarness({ provider: "claude", binPath: values.bin }).run({
  cwd: ".",
  prompt: {
    userPrompt: `The command \`${check}\` fails. Run it, find the cause, and make the smallest change that fixes it.`,
  },
  toolIntents: ["readRepo", "searchRepo", "writeRepo", "shell"],
  maxBudgetUsd: 2,
  timeoutMs: 15 * 60_000,
  // Together these make a dry run: the result has the edits, and the folder does not.
  patch: true,
  revert: "always",
  onEvent(event) {
    const line = formatEvent(event);
    if (line) console.error(line);
  },
});

if (result.success && result.patch) {
  process.stdout.write(result.patch);
} else {
  console.error(`No fix: ${result.error ?? "the agent changed nothing"}`);
  process.exitCode = 1;
}
