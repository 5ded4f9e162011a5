// The soak's agent runs, on the pinned CLIs and a scripted model.
import assert from "node:assert/strict";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { AgentTimeoutError, agentRun, prepareAgentRun } from "@titan-design/agent-dispatch/run";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeBin, codexBin } from "../__test__/support/clis.mjs";
import { eventually } from "../__test__/support/index.mjs";
import { inEndedWorker } from "./calls.mjs";

const SCHEMA = { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] };
const HANG = { text: "Thinking", hang: true };
const ORPHAN = "nohup sleep 617 >/dev/null 2>&1 &";

const assertEnding = ({ failure, error, stderr }, expected) =>
  assert.equal(failure, expected, `expected ${expected}, got ${failure}: ${error}\n${stderr}`);

async function withModel(provider, turns, use) {
  const model = await scriptedModel(turns, { provider, binPath: provider === "claude" ? claudeBin : codexBin });
  try {
    await use(model);
  } finally {
    await model.close();
  }
}

export function agentRuns(cwd, random) {
  const anyTime = () => 20 + random.below(1500);
  const ask = ({ binPath }, options) => agentRun("Well?", SCHEMA, { workdir: cwd, binPath, ...options });
  const runs = [
    () => withModel("claude", { output: { ok: true } }, async (model) => assert.ok((await ask(model)).value.ok)),
    () => withModel("claude", HANG, (model) => assert.rejects(ask(model, { timeoutMs: anyTime() }), AgentTimeoutError)),
    () =>
      withModel("claude", HANG, async ({ binPath }) =>
        (await prepareAgentRun(SCHEMA, { workdir: cwd, binPath })).close(),
      ),
    () =>
      withModel("claude", HANG, ({ binPath }) =>
        inEndedWorker('load("run").agentRun(...workerData)', ["Well?", SCHEMA, { workdir: cwd, binPath }], anyTime()),
      ),
  ];
  const shellCalls = {
    claude: { name: "Bash", input: { command: ORPHAN } },
    codex: { name: "exec_command", input: { cmd: ORPHAN } },
  };
  for (const [provider, shellCall] of Object.entries(shellCalls)) {
    const run = ({ binPath }, options) =>
      createHarness({ provider, binPath }).run({
        cwd,
        prompt: { userPrompt: "Work." },
        toolIntents: ["readRepo", "writeRepo", "shell"],
        ...options,
      });
    const afterShell = (last, use) => () => withModel(provider, [{ toolCalls: [shellCall] }, last], use);
    runs.push(
      afterShell("Done.", async (model) => assertEnding(await run(model), undefined)),
      afterShell(HANG, async (model) => {
        assertEnding(await run(model, { signal: AbortSignal.timeout(anyTime()) }), "aborted");
      }),
      afterShell(HANG, async (model) => {
        const result = run(model);
        await eventually(() => model.requests.length > 1, 120_000);
        process.kill(model.launches().at(-1).pid, "SIGKILL");
        assertEnding(await result, "cli");
      }),
    );
  }
  return runs;
}
