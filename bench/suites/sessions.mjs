// A follow-up turn, and the size of a first request, beside the Agent SDK on the same CLI and scripted model.
import { PassThrough } from "node:stream";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { agentRun } from "@titan-design/agent-dispatch/run";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeBin } from "../../__test__/support/clis.mjs";
import { git, writeFiles } from "../../__test__/support/files.mjs";
import { nextResult, sdkOptions, sdkUrl } from "../sdk.mjs";
import { elapsed, interleave, rowsOf, withFolder } from "../support.mjs";

const { query } = await import(sdkUrl);
const SCHEMA = { type: "object", properties: { answer: { type: "string" } }, required: ["answer"] };
const READING = { ours: ["readRepo", "searchRepo"], theirs: ["Read", "Glob", "Grep"] };
const CODING = {
  ours: [...READING.ours, "writeRepo", "shell"],
  theirs: [...READING.theirs, "Write", "Edit", "NotebookEdit", "Bash"],
};

async function sdkRun(options) {
  let last;
  for await (const message of query({ prompt: "Go.", options })) last = message;
  return last;
}

async function followUps(binPath, cwd, name, tools) {
  const session = await createHarness({ provider: "claude", binPath }).open({ cwd, toolIntents: tools.ours });
  const options = {
    ...sdkOptions(binPath, cwd),
    systemPrompt: { type: "preset", preset: "claude_code" },
    tools: tools.theirs,
    settingSources: [],
    includePartialMessages: true,
  };
  const input = new PassThrough({ objectMode: true });
  const live = query({ prompt: input, options: { ...options, persistSession: false } });
  const { session_id: resume } = await sdkRun(options);
  const figures = await interleave(21, {
    ours: elapsed(() => session.send("Go.").result),
    "Agent SDK, live session": elapsed(() => {
      input.write({ type: "user", message: { role: "user", content: "Go." }, parent_tool_use_id: null });
      return nextResult(live);
    }),
  });
  const resumed = await interleave(7, { "Agent SDK, resume": elapsed(() => sdkRun({ ...options, resume })) });
  await session.close();
  live.close();
  return rowsOf(`Follow-up turn, ${name}`, "ms", { ...figures, ...resumed });
}

async function requestSizes(model, cwd) {
  const { binPath, requests } = model;
  const kilobytes = async (run) => {
    const first = requests.length;
    await run();
    return Buffer.byteLength(requests[first].raw) / 1000;
  };
  const sameJob = { model: "sonnet", tools: READING.theirs, outputFormat: { type: "json_schema", schema: SCHEMA } };
  const rows = rowsOf("First request of `agentRun`", "KB", {
    ours: await kilobytes(() => agentRun("Go.", SCHEMA, { binPath, workdir: cwd })),
    "Agent SDK, same tools and schema": await kilobytes(() =>
      sdkRun({ ...sdkOptions(binPath, cwd), ...sameJob, settingSources: [] }),
    ),
  });
  const defaults = await kilobytes(() => sdkRun(sdkOptions(binPath, cwd)));
  for (const sandbox of [undefined, true]) {
    const options = { cwd, prompt: { userPrompt: "Go." }, toolIntents: CODING.ours, sandbox };
    const ours = await kilobytes(() => createHarness({ provider: "claude", binPath }).run(options));
    const work = `First request of a coding run, ${sandbox ? "sandboxed" : "by default"}`;
    rows.push(...rowsOf(work, "KB", { ours, "Agent SDK's defaults": defaults }));
  }
  return rows;
}

export default () =>
  withFolder(async (cwd) => {
    git(writeFiles(cwd, { "README.md": "A project.\n" }), "init", "--quiet");
    git(cwd, "add", ".");
    git(cwd, "commit", "--quiet", "--message=Start");
    const answer = ({ outputSchema }) => (outputSchema ? { output: { answer: "ok" } } : "Done.");
    const model = await scriptedModel(answer, { binPath: claudeBin });
    try {
      return [
        ...(await requestSizes(model, cwd)),
        ...(await followUps(model.binPath, cwd, "reading", READING)),
        ...(await followUps(model.binPath, cwd, "coding, with its checkpoint", CODING)),
      ];
    } finally {
      await model.close();
    }
  });
