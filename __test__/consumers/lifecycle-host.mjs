// A host for lifecycle.test.mjs. Each call starts a program in `folder`, named after the call, that never ends.
import { once } from "node:events";
import { join } from "node:path";
import { isMainThread, Worker, workerData } from "node:worker_threads";
import { execSafe, execSafeAsync, listAgents, nodeBootReaders } from "@titan-design/agent-dispatch";
import { createClient } from "@titan-design/agent-dispatch/client";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { agentRun } from "@titan-design/agent-dispatch/run";

const [ending, folder, ...names] = workerData ?? process.argv.slice(2);

const CALLS = {
  execSafeAsync: (bin) => execSafeAsync(bin, [], {}, 0),
  verb: (bin) => listAgents(bin, 0),
  client: (binPath) => createClient({ binPath, allowedProfiles: [] }).waitForExit("item-1"),
  agentRun: (binPath) => agentRun("Wait.", {}, { binPath, workdir: folder }),
  codex: (binPath) =>
    createHarness({ provider: "codex", binPath }).run({
      cwd: folder,
      prompt: { userPrompt: "Wait." },
      toolIntents: ["readRepo"],
      unconfinedReads: true,
    }),
  execSafe: (bin) => execSafe(bin, [], {}, 0),
  gitState: (gitBin) => nodeBootReaders({ repoRoot: folder, gitBin }).gitState("T-1"),
};

if (isMainThread && ending.includes("Worker")) {
  const worker = new Worker(new URL(import.meta.url), { workerData: [ending, folder, ...names] });
  await once(process, "message");
  if (ending === "process.exit() beside a Worker") process.exit(0);
  await worker.terminate();
  process.send((await execSafeAsync("/bin/echo", ["still working"], {}, 0)).stdout);
  // The test ends this host by disconnecting, once it has seen that the children went with the Worker.
  await once(process, "disconnect");
} else {
  for (const name of names) CALLS[name](join(folder, name));
  if (isMainThread) process.once("message", () => process.exit(0));
}
