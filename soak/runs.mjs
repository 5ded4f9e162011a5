// The soak's agent runs, on the pinned CLIs and a scripted model. Each checks its own outcome.
import assert from "node:assert/strict";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { AgentTimeoutError, agentRun, prepareAgentRun } from "@titan-design/agent-dispatch/run";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeBin, codexBin } from "../__test__/support/clis.mjs";
import { eventually } from "../__test__/support/index.mjs";
import { inEndedWorker } from "./calls.mjs";
import { SLEEPER } from "./leftovers.mjs";

const BIN_PATHS = { claude: claudeBin, codex: codexBin };
const SCHEMA = { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] };
const HANG = { text: "Thinking", hang: true };
const LEAVE_ORPHAN = { toolCalls: [{ run: `nohup ${SLEEPER} >/dev/null 2>&1 &` }] };
const LONG = 120_000;

const assertEnding = ({ failure, error, stderr }, expected) =>
  assert.equal(failure, expected, `expected ${expected}, got ${failure}: ${error}\n${stderr}`);

/** Gives `use` each of `runs` as a function. The models start first and close last, out of any shortage's way. */
export async function withModels(runs, use) {
  const start = ({ provider, turns }) => scriptedModel(turns, { provider, binPath: BIN_PATHS[provider] });
  const models = await Promise.all(runs.map(start));
  try {
    await use(runs.map((run, index) => () => run.play(models[index])));
  } finally {
    await Promise.all(models.map((model) => model.close()));
  }
}

export function agentRuns(cwd, random) {
  const anyTime = () => 20 + random.below(1500);
  const runs = [];
  const add = (provider, turns, play) => runs.push({ provider, turns, play });

  const ask = ({ binPath }, options) => agentRun("Well?", SCHEMA, { workdir: cwd, binPath, ...options });
  add("claude", { output: { ok: true } }, async (model) => assert.ok((await ask(model)).value.ok));
  add("claude", HANG, (model) => assert.rejects(ask(model, { timeoutMs: anyTime() }), AgentTimeoutError));
  add("claude", HANG, async ({ binPath }) => (await prepareAgentRun(SCHEMA, { workdir: cwd, binPath })).close());
  add("claude", HANG, ({ binPath }) =>
    inEndedWorker('load("run").agentRun(...workerData)', ["Well?", SCHEMA, { workdir: cwd, binPath }], anyTime()),
  );

  for (const provider of Object.keys(BIN_PATHS)) {
    const run = ({ binPath }, options) =>
      createHarness({ provider, binPath }).run({
        cwd,
        prompt: { userPrompt: "Work." },
        toolIntents: ["readRepo", "writeRepo", "shell"],
        timeoutMs: LONG,
        ...options,
      });
    add(provider, [LEAVE_ORPHAN, "Done."], async (model) => assertEnding(await run(model), undefined));
    add(provider, [LEAVE_ORPHAN, HANG], async (model) => {
      assertEnding(await run(model, { signal: AbortSignal.timeout(anyTime()) }), "aborted");
    });
    add(provider, [LEAVE_ORPHAN, HANG], async (model) => {
      let isSettled = false;
      const result = run(model).finally(() => (isSettled = true));
      const killCli = async () => {
        await eventually(() => isSettled || model.requests.length > 1, LONG);
        if (!isSettled) process.kill(model.launches().at(-1).pid, "SIGKILL");
      };
      const [ending] = await Promise.all([result, killCli()]);
      assertEnding(ending, "cli");
    });
  }
  return runs;
}
