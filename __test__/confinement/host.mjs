// One run in a process of its own, which a test can start as another user or under a seccomp filter. It takes its
// settings as JSON in its argument, and prints what happened as JSON.
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";

const { provider, binPath, steps, options, entry, cliEnv } = JSON.parse(process.argv[2]);
const { createHarness } = createRequire(import.meta.url)(entry ?? "@titan-design/agent-dispatch/harness");

/** `person` is a command that someone else runs in the work folder just before the step. */
const turnFor =
  ({ person, ...call }) =>
  () => {
    if (person) execSync(person, { cwd: options.cwd });
    return { toolCalls: call.together ?? [call] };
  };

const model = await scriptedModel([...steps.map(turnFor), "Done."], { provider, binPath, retries: 0, env: cliEnv });
const warnings = [];
try {
  const result = await createHarness({ provider, binPath: model.binPath }).run({
    prompt: { userPrompt: "Go." },
    onEvent: (event) => event.type === "warning" && warnings.push(event.message),
    ...options,
  });
  const heard = model.requests.flatMap(({ subagent, toolResults }) =>
    toolResults.map((each) => ({ ...each, subagent })),
  );
  console.log(JSON.stringify({ result, warnings, heard, requests: model.requests.length }));
} finally {
  await model.close();
}
