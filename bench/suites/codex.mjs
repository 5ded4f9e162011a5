// The harness beside `@openai/codex-sdk`, on the same CLI and scripted model.

import { createHarness } from "@titan-design/agent-dispatch/harness";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { codexBin } from "../../__test__/support/clis.mjs";
import { Codex } from "../../rig/node_modules/@openai/codex-sdk/dist/index.js";
import { elapsed, interleave, rowsOf, withFolder } from "../support.mjs";

const SDK = "Codex SDK";
const ROUNDS = 15;
const PROMPT = "Go.";
const COMMAND_PROMPT = "Run it.";

function answer({ userTexts, toolResults }) {
  if (userTexts.at(-1) !== COMMAND_PROMPT) return "done";
  if (toolResults.length === 0) return { toolCalls: [{ run: "echo ran" }] };
  return /^ran$/m.test(toolResults[0].text) ? "done" : toolResults[0].text;
}

function check(text) {
  if (text !== "done") throw new Error(`the turn did not finish: ${text}`);
}

export default function codexSuite() {
  return withFolder(async (cwd) => {
    const model = await scriptedModel(answer, { provider: "codex", binPath: codexBin });
    const harness = createHarness({ provider: "codex", binPath: model.binPath });
    const options = { cwd, toolIntents: ["readRepo"] };
    const sdk = new Codex({ codexPathOverride: model.binPath, env: { PATH: process.env.PATH } });
    const startThread = () =>
      sdk.startThread({
        workingDirectory: cwd,
        skipGitRepoCheck: true,
        sandboxMode: "read-only",
        approvalPolicy: "never",
      });
    const ours = async (pending) => check((await pending).error ?? (await pending).result);
    const theirs = async (pending) => check((await pending).finalResponse);

    const oneTurn = (userPrompt) =>
      interleave(ROUNDS, {
        ours: elapsed(() => ours(harness.run({ ...options, prompt: { userPrompt } }))),
        [SDK]: elapsed(() => theirs(startThread().run(userPrompt))),
      });

    async function followUp() {
      const session = await harness.open({ ...options, persistSession: true });
      const thread = startThread();
      try {
        return await interleave(ROUNDS, {
          ours: elapsed(() => ours(session.send(PROMPT).result)),
          [SDK]: elapsed(() => theirs(thread.run(PROMPT))),
        });
      } finally {
        await session.close();
      }
    }

    try {
      return [
        ...rowsOf("Codex: a one-turn run", "ms", await oneTurn(PROMPT)),
        ...rowsOf("Codex: a run with one sandboxed command", "ms", await oneTurn(COMMAND_PROMPT)),
        ...rowsOf("Codex: a follow-up turn", "ms", await followUp()),
      ];
    } finally {
      await model.close();
    }
  });
}
