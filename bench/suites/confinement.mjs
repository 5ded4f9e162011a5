// What a shell command costs, on the same Claude Code and scripted model. A sample is the time from the model's answer
// that asks for a command to the request that carries its result, so the CLI's own share is in every figure.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { claudeBin } from "../../__test__/support/clis.mjs";
import { git, writeFiles } from "../../__test__/support/files.mjs";
import { sdkOptions, sdkUrl } from "../sdk.mjs";
import { interleave, median, rowsOf, withFolder } from "../support.mjs";

const { query } = await import(sdkUrl);

const COMMANDS = 15;
const ROUNDS = 3;
const SDK_SANDBOX = "Agent SDK's sandbox";

/** The median milliseconds for one command of a run that `start` makes. */
async function perCommand(start) {
  const times = [];
  const turn = ({ index, toolResults }) => {
    times.push(performance.now());
    if (index > 0 && toolResults[0].text !== "ran") throw new Error(`the command failed: ${toolResults[0].text}`);
    return index < COMMANDS ? { toolCalls: [{ run: "sh job.sh" }] } : "Done.";
  };
  const model = await scriptedModel(turn, { binPath: claudeBin });
  try {
    await start(model.binPath);
  } finally {
    await model.close();
  }
  if (times.length <= COMMANDS) throw new Error("the run ended early");
  return median(times.slice(1).map((time, index) => time - times[index]));
}

const ours = (cwd, options) => () =>
  perCommand((binPath) =>
    createHarness({ provider: "claude", binPath }).run({
      cwd,
      prompt: { userPrompt: "Go." },
      toolIntents: ["writeRepo", "shell"],
      ...options,
    }),
  );

const sdk = (cwd, sandbox) => () =>
  perCommand(async (binPath) => {
    const options = {
      ...sdkOptions(binPath, cwd),
      settingsDelivery: "argv",
      tools: ["Bash"],
      allowedTools: ["Bash"],
      permissionMode: "dontAsk",
      settingSources: [],
      persistSession: false,
      sandbox,
    };
    for await (const message of query({ prompt: "Go.", options }))
      if (message.is_error) throw new Error(message.result);
  });

function project(cwd, folders) {
  writeFiles(cwd, { "job.sh": "echo ran", ".gitignore": ".env\n", ".env": "API_TOKEN=made-up-value-4f9a1c7e2b\n" });
  for (let folder = 0; folder < folders; folder += 1) {
    const path = join(cwd, `packages/${folder % 50}/${folder}`);
    mkdirSync(path, { recursive: true });
    for (let file = 0; file < 100; file += 1) writeFileSync(join(path, `${file}.js`), "");
  }
  git(cwd, "init", "-q");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "Start");
}

async function rowsFor(cwd, tree, folders) {
  project(cwd, folders);
  const { sandboxed, ...figures } = await interleave(ROUNDS, {
    ours: ours(cwd),
    sandboxed: ours(cwd, { sandbox: true }),
    "ours with sandbox: false": ours(cwd, { sandbox: false }),
    "Agent SDK, with no launcher or sandbox (floor)": sdk(cwd),
    // On Linux this needs bubblewrap and socat.
    [SDK_SANDBOX]: sdk(cwd, { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false }),
  });
  return [
    ...rowsOf(`A confined command, in ${tree}`, "ms", figures),
    ...rowsOf(`A command under \`sandbox: true\`, in ${tree}`, "ms", {
      ours: sandboxed,
      [SDK_SANDBOX]: figures[SDK_SANDBOX],
    }),
  ];
}

export default async function confinementSuite() {
  return [
    ...(await withFolder((cwd) => rowsFor(cwd, "100 files", 1))),
    ...(await withFolder((cwd) => rowsFor(cwd, "100,000 files", 1000))),
  ];
}
