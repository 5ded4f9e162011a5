// Every case here runs on both real CLIs, against one script.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { workFolder } from "../harness/support.mjs";
import { claudeBin, codexBin } from "../support/clis.mjs";
import { eventually } from "../support/index.mjs";

export const BINARIES = { claude: claudeBin, codex: codexBin };

/** One red pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
  "base64",
);

/** Declares `body` as a test for each provider. It gets `start(script, files)`, which gives a rig. */
export function onBoth(name, body, providers = Object.keys(BINARIES)) {
  for (const provider of providers) {
    test(`${provider}: ${name}`, { timeout: 180_000 }, (t) =>
      body({ t, provider, start: (script, files) => rig(t, provider, script, files) }),
    );
  }
}

async function rig(t, provider, script, files) {
  const sessions = [];
  // Before the model and the folder go.
  t.after(() => Promise.all(sessions.map((session) => session.close())));
  const model = await scriptedModel(script, { provider, binPath: BINARIES[provider] });
  t.after(model.close);
  const cwd = workFolder(t, files);
  const harness = createHarness({ provider, binPath: model.binPath });
  const base = { cwd, toolIntents: [] };
  return {
    model,
    cwd,
    harness,
    async open(options) {
      sessions.push(await harness.open({ ...base, ...options }));
      return sessions.at(-1);
    },
    run: (userPrompt, options) => harness.run({ ...base, ...options, prompt: { ...options?.prompt, userPrompt } }),
    untilFile: (name) => eventually(() => existsSync(join(cwd, name))),
    untilRequests: (count) => eventually(() => model.requests.length >= count),
  };
}

export async function eventsOf(turn) {
  const events = [];
  for await (const event of turn) events.push(event);
  return events;
}

export const ofType = (events, type) => events.filter((event) => event.type === type);
export const textOf = (events, type) => ofType(events, type).reduce((all, event) => all + event.text, "");

export const CODING = { toolIntents: ["readRepo", "writeRepo", "shell"] };
/** A command that says it has begun, and ends once the test makes the file `go`. */
export const WAITS = { run: "touch begun; until [ -e go ]; do sleep 0.02; done; echo released" };
