import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { codexBin } from "../support/clis.mjs";
import { writeFiles } from "../support/files.mjs";
import { executable, scratch } from "../support/index.mjs";

const bundledBwrap = join(codexBin, "../../codex-resources/bwrap");
const hasSandbox =
  process.platform === "darwin" ||
  spawnSync(bundledBwrap, ["--unshare-user", "--ro-bind", "/", "/", "true"]).status === 0;

/** Options for a test in which Codex runs commands. CI must have what they need. */
export const sandboxed = { skip: !hasSandbox && !process.env.CI && "Codex's sandbox needs user namespaces" };

function runner(t, config, files, folderName = "work") {
  const outside = scratch(t);
  const cwd = join(outside, folderName);
  mkdirSync(cwd);
  writeFiles(cwd, files ?? {});
  const harness = createHarness({ provider: "codex", ...config });
  const events = [];
  const run = (options) =>
    harness.run({
      cwd,
      prompt: { systemBlocks: [], userPrompt: "Go." },
      toolIntents: [],
      onEvent: (event) => events.push(event),
      ...options,
    });
  return { harness, cwd, outside, events, run };
}

/** The real Codex on a scripted model, in a new work folder that holds `files`. */
export async function realCodex(t, turns, { files, folderName, config, ...modelOptions } = {}) {
  const model = await scriptedModel(turns, { provider: "codex", binPath: codexBin, retries: 0, ...modelOptions });
  t.after(model.close);
  const heard = () => model.requests.flatMap(({ toolResults }) => toolResults.map(({ text }) => text)).join("\n");
  return { model, heard, ...runner(t, { binPath: model.binPath, ...config }, files, folderName) };
}

/** A shell script in Codex's place, for what the real one cannot be made to do. */
export function standIn(t, script) {
  return runner(t, { binPath: executable(scratch(t), "codex", `#!/bin/sh\n${script}\n`) });
}

/** A turn that runs each command. */
export const commands = (...list) => ({ toolCalls: list.map((cmd) => ({ name: "exec_command", input: { cmd } })) });

/** A turn that adds a file with Codex's own editing tool. */
export const addFile = (path) => ({
  toolCalls: [{ name: "apply_patch", input: `*** Begin Patch\n*** Add File: ${path}\n+added\n*** End Patch` }],
});
