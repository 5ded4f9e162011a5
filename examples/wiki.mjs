// Builds a wiki for a tiny project, absorbs a note into it, and gardens it.
//
//   node examples/wiki.mjs                    the real CLI on a scripted model: no account, no network
//   node examples/wiki.mjs --live             the CLI on your PATH, on your own login
//   node examples/wiki.mjs --provider codex   either of those on Codex
//
// `--bin /absolute/path` names a CLI that is not on your PATH.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { assemblePrompt, createHarness, formatEvent, SUBAGENT_ROLES } from "@titan-design/agent-dispatch/harness";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";

const { values } = parseArgs({
  options: { provider: { type: "string" }, bin: { type: "string" }, live: { type: "boolean" } },
});
const { provider = "claude", bin, live = false } = values;

const model = live ? undefined : await offlineModel();
const harness = createHarness({ provider, binPath: model?.binPath ?? bin });
const { folder, cwd, note } = sampleProject();
console.log(
  live
    ? `Running ${provider} on your login.`
    : `Running ${provider} on a scripted model: its words and costs are made up.`,
);

const results = [];
try {
  for (const job of [
    { operation: "build" },
    { operation: "absorb", source: { kind: "document", paths: [note], summary: "Notes on an outage." } },
    { operation: "garden" },
  ]) {
    console.log(`\n${job.operation}`);
    const result = await harness.run({
      ...job,
      cwd,
      prompt: assemblePrompt({ ...job, provider }),
      toolIntents: ["readRepo", "searchRepo", "writeWiki", "subagents"],
      subagents: { reviewer: SUBAGENT_ROLES.reviewer },
      maxBudgetUsd: harness.capabilities.maxBudgetUsd === "none" ? undefined : 1,
      timeoutMs: 600_000,
      onEvent(event) {
        const line = formatEvent(event);
        if (line) console.log(`  ${line}`);
      },
    });
    results.push(result);
    if (!result.success) break;
  }
  printSummary(results);
  process.exitCode = results.every((result) => result.success) ? 0 : 1;
} finally {
  await model?.close();
  if (live) console.log(`\nThe wiki is in ${join(cwd, ".almanac")}`);
  else rmSync(folder, { recursive: true });
}

function printSummary(runs) {
  console.log("\nsummary");
  for (const { operation, changes, error } of runs) {
    const pages = ["created", "updated", "deleted"].flatMap(
      (how) => changes?.[how].map((page) => `${how} ${page}`) ?? [],
    );
    console.log(`  ${operation}: ${error ?? (pages.join(", ") || "no changes")}`);
  }
  const sum = (count) => runs.reduce((total, run) => total + (count(run) ?? 0), 0);
  const cost =
    harness.capabilities.cost === "none" ? "cost not reported" : `about $${sum((run) => run.costUsd).toFixed(4)}`;
  console.log(`  total: ${sum((run) => run.usage?.outputTokens)} output tokens, ${cost}`);
}

function sampleProject() {
  const folder = mkdtempSync(join(tmpdir(), "wiki-example-"));
  const [cwd, note] = [join(folder, "project"), join(folder, "outage.md")];
  mkdirSync(cwd);
  writeFileSync(
    join(cwd, "retry.js"),
    `export async function retry(send, key) {
  for (let attempt = 1; ; attempt++) {
    try { return await send(key); } catch (error) { if (attempt === 3) throw error; }
  }
}
`,
  );
  writeFileSync(
    note,
    "Cards were charged twice when each retry made a new key. Every attempt now sends the same one.\n",
  );
  return { folder, cwd, note };
}

// From here on: what the model says when there is none.

async function offlineModel() {
  const call = (name, input) => ({ toolCalls: [{ name, input }] });
  const read = (path) =>
    provider === "codex" ? call("exec_command", { cmd: `cat '${path}'` }) : call("Read", { file_path: path });
  const write = (path, ...lines) =>
    provider === "codex"
      ? call(
          "apply_patch",
          ["*** Begin Patch", `*** Add File: ${path}`, ...lines.map((line) => `+${line}`), "*** End Patch"].join("\n"),
        )
      : call("Write", { file_path: path, content: `${lines.join("\n")}\n` });
  const review = {
    subagent: "reviewer",
    prompt: "Check the page on retries.",
    turns: [read("retry.js"), "The page is sound."],
  };

  const [index, page] = [".almanac/README.md", ".almanac/pages/retries.md"];
  const facts = ["# Retries", "", "`retry.js` tries a request three times, then throws the last error."];
  const build = [
    read("retry.js"),
    write(page, ...facts),
    write(index, "# Wiki", "", "- [Retries](pages/retries.md): how often a request is tried"),
    "Wrote a page on retries, and the index.",
  ];
  const absorb = [
    () => read(note),
    read(page),
    write(page, ...facts, "", "Every attempt must send the same key, or a card can be charged twice."),
    ...(provider === "claude" ? [{ toolCalls: [review] }] : []),
    "Recorded why attempts share a key.",
  ];
  const garden = [
    read(index),
    write(
      index,
      "# Wiki",
      "",
      "- [Retries](pages/retries.md): how often a request is tried, and why attempts share a key",
    ),
    "Brought the index up to date.",
  ];
  return scriptedModel([...build, ...absorb, ...garden], { provider, binPath: bin });
}
