// The real Claude Code against a scripted model, and a stand-in for what the real one cannot be made to do.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeBin } from "../support/clis.mjs";
import { writeFiles } from "../support/files.mjs";
import { executable, projectRoot, scratch } from "../support/index.mjs";

export const CANARY = "canary-7f3a9c";
export const ANSWER_SCHEMA = { type: "object", properties: { answer: { type: "string" } }, required: ["answer"] };

export const call = (name, input) => ({ name, input });

/** A work folder holding `files`, inside a scratch folder of its own. */
export function workFolder(t, files = {}) {
  const cwd = join(scratch(t), "work");
  mkdirSync(cwd);
  return writeFiles(cwd, files);
}

export async function claudeModel(t, turns, options = {}) {
  const model = await scriptedModel(turns, { provider: "claude", binPath: claudeBin, ...options });
  t.after(model.close);
  return model;
}

export const sentToModel = (model) => model.requests.map((request) => request.raw).join("\n");

/** One harness run on `binPath`, with its events. */
export async function runOn(binPath, { config, ...options }) {
  const events = [];
  const result = await createHarness({ provider: "claude", binPath, ...config }).run({
    prompt: { systemBlocks: ["You keep a wiki."], userPrompt: "Do the task." },
    toolIntents: [],
    onEvent: (event) => events.push(event),
    ...options,
  });
  return { result, events, ofType: (type) => events.filter((event) => event.type === type) };
}

export function setEnv(t, variables) {
  for (const [name, value] of Object.entries(variables)) {
    const assign = (to) => (to === undefined ? delete process.env[name] : Object.assign(process.env, { [name]: to }));
    const before = process.env[name];
    t.after(() => assign(before));
    assign(value);
  }
}

/**
 * A CLI that shakes hands as Claude Code does, then runs `script` on its prompt. `script` is sent as source text, so it
 * can use only its argument: see stand-in.cjs.
 */
export function standIn(t, script, settings = {}) {
  const folder = scratch(t);
  const library = JSON.stringify(new URL("stand-in.cjs", import.meta.url).pathname);
  const source = `#!${process.execPath}\nrequire(${library})(${JSON.stringify({ folder, ...settings })}, ${script});\n`;
  const read = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  return { folder, read, binPath: executable(folder, "claude", source) };
}

/** Runs `main(harness, data)` in a new process. It is sent as source text. */
export function host(t, config, main, data) {
  const harness = `require("@titan-design/agent-dispatch/harness").createHarness(${JSON.stringify(config)})`;
  const source = `(${main})(() => ${harness}, ${JSON.stringify(data)})`;
  const child = spawn(process.execPath, ["--expose-gc", "--eval", source], {
    cwd: projectRoot,
    stdio: ["pipe", "pipe", "inherit"],
  });
  t.after(() => child.kill("SIGKILL"));
  return { child, exit: once(child, "exit"), output: text(child.stdout) };
}
