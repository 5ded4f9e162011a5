// What a new user's program does with an installed package. It is run from that user's project, with CLAUDE_BIN naming
// the pinned Claude Code, and prints what happened as JSON.
const { existsSync, mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { dispatchToAgentChat } = require("@titan-design/agent-dispatch");
const { createHarness } = require("@titan-design/agent-dispatch/harness");
const { fakeAgentChat, scriptedModel } = require("@titan-design/agent-dispatch/testing");

async function dispatch() {
  const fake = fakeAgentChat({ profiles: ["worker"] });
  try {
    const request = { agentChatBinPath: fake.binPath, profilesDir: fake.profilesDir, cwd: fake.home };
    await dispatchToAgentChat({ ...request, peerName: "a", profile: "worker", brief: "Hi" }, 60_000, ["worker"]);
    return fake.agent("a").state;
  } finally {
    fake.close();
  }
}

/** The writes are in a script, which the policy does not read, so only the confinement can stop the first. */
async function runConfined() {
  const cwd = resolve("work");
  const outside = resolve("outside.txt");
  mkdirSync(cwd);
  writeFileSync(outside, "kept");
  writeFileSync(resolve(cwd, "job.sh"), `echo lost >'${outside}'; echo made >inside.txt`);
  const script = [{ toolCalls: [{ run: "bash job.sh" }] }, "Done."];
  const model = await scriptedModel(script, { binPath: process.env.CLAUDE_BIN });
  try {
    const harness = createHarness({ provider: "claude", binPath: model.binPath });
    const { error } = await harness.run({ cwd, prompt: { userPrompt: "Go." }, toolIntents: ["writeRepo", "shell"] });
    return { error, wroteInside: existsSync(resolve(cwd, "inside.txt")), outside: readFileSync(outside, "utf8") };
  } finally {
    await model.close();
  }
}

dispatch().then(async (agent) => console.log(JSON.stringify({ agent, command: await runConfined() })));
