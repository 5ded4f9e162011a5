// Asks a read-only agent about a folder, and gets a typed answer.
//
//   node examples/agent-run.mjs            the `claude` on your PATH against a scripted model: no account, no network
//   node examples/agent-run.mjs --live     the same CLI on your own login
//
// `--bin /absolute/path` names another CLI.
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { formatEvent } from "@titan-design/agent-dispatch/harness";
import { AgentRunError, agentRun } from "@titan-design/agent-dispatch/run";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { z } from "zod";

const { bin, live } = parseArgs({ options: { bin: { type: "string" }, live: { type: "boolean" } } }).values;
const workdir = fileURLToPath(new URL("..", import.meta.url));
const schema = z.object({ license: z.string(), oldestNode: z.number().int() });

const script = [
  {
    toolCalls: [
      { name: "Read", input: { file_path: "package.json" } },
      { name: "Read", input: { file_path: ".env" } },
    ],
  },
  { output: { license: "MIT", oldestNode: 20 } },
];
const model = live ? undefined : await scriptedModel(script, { binPath: bin });
if (model) console.log("Offline: the model's part is scripted. Pass --live to use your own login.\n");

try {
  const { value, permissionDenials } = await agentRun(
    "What is this package's licence, and the oldest Node it supports?",
    schema,
    {
      workdir,
      binPath: model?.binPath ?? bin,
      onEvent(event) {
        const line = formatEvent(event);
        if (line) console.log(line);
      },
    },
  );
  console.log(`\n${value.license}, Node ${value.oldestNode} and up. Refused calls: ${permissionDenials.length}.`);
} catch (error) {
  if (!(error instanceof AgentRunError)) throw error;
  console.error(`${error.name}: ${error.message}`);
  process.exitCode = 1;
} finally {
  await model?.close();
}
