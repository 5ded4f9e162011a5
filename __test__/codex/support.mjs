import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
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
export const sandboxed = { skip: !hasSandbox && !process.env.CI && "the sandbox needs user namespaces" };

/** The model's name decides whether it calls tools directly or from JavaScript. */
export const TOOL_FORMS = { "called directly": "gpt-5.5", "called from JavaScript": undefined };

function runner(t, config, files = {}) {
  const outside = scratch(t);
  const cwd = join(outside, "work");
  mkdirSync(cwd);
  writeFiles(cwd, files);
  const harness = createHarness({ provider: "codex", ...config, env: { XDG_STATE_HOME: scratch(t), ...config.env } });
  const events = [];
  const defaults = { cwd, toolIntents: [], onEvent: (event) => events.push(event) };
  return {
    harness,
    cwd,
    outside,
    events,
    ofType: (type) => events.filter((event) => event.type === type),
    run: (options) => harness.run({ ...defaults, prompt: { userPrompt: "Go." }, ...options }),
    open: (options) => harness.open({ ...defaults, ...options }),
  };
}

/** The real Codex on a scripted model, in a new work folder that holds `files`. */
export async function realCodex(t, turns, { files, config, ...modelOptions } = {}) {
  const model = await scriptedModel(turns, { provider: "codex", binPath: codexBin, retries: 0, ...modelOptions });
  t.after(model.close);
  const results = () => model.requests.flatMap(({ toolResults }) => toolResults);
  const heard = () =>
    results()
      .map(({ text }) => text)
      .join("\n");
  return { model, results, heard, ...runner(t, { binPath: model.binPath, ...config }, files) };
}

/** A script in Codex's place, for what the real one cannot be made to do. */
export function standIn(t, source) {
  return runner(t, { binPath: executable(scratch(t), "codex", source) });
}

/** A script that makes these calls, one in each response, and then says "done". */
export const oneByOne = (...calls) => [...calls.map((call) => ({ toolCalls: [call] })), "done"];

export const patchText = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");

/** A call to one of Codex's own tools, in the form that `model` uses. */
export function nativeCall(model, name, input) {
  if (model !== undefined) return { name, input };
  return { name: "exec", input: `text(await tools.${name}(${JSON.stringify(input)}))` };
}

export const MCP_SERVER = {
  command: process.execPath,
  args: [fileURLToPath(new URL("mcp-server.cjs", import.meta.url))],
};
export const showFile = (input) => ({ server: "my-files", tool: "show-file", input });

export function setEnv(t, variables) {
  const before = process.env;
  process.env = { ...before, ...variables };
  t.after(() => {
    process.env = before;
  });
}

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);
