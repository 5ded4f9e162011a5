// Takes one agent through its life with the root's verbs. Usage: npm start [-- <path of agent-chat> <profile>]
import { setTimeout as sleep } from "node:timers/promises";
import {
  DEFAULT_PARK_TIMEOUT_MS,
  DispatchError,
  dispatchToAgentChat,
  listAgents,
  messageAgent,
  parkAgent,
  receivesMessages,
  resumeAgent,
  retire,
} from "@titan-design/agent-dispatch";
import { chooseAgentChat } from "./agent-chat.mjs";

const { binPath, profilesDir, profile, pollMs, letFinish } = chooseAgentChat();
const TIMEOUT_MS = 90_000;
const name = `example-${process.pid}`;

const step = (verb, outcome) => console.log(verb.padEnd(9), outcome);
const findAgent = async () => (await listAgents(binPath, TIMEOUT_MS)).find((row) => row.name === name);

/** A refusal is an answer too: an agent can exit before a message, and a profile may have no worktree to park. */
function refusal(error) {
  if (error.constructor !== DispatchError) throw error;
  return error.message;
}

async function waitForExit() {
  letFinish(name);
  while ((await findAgent()).state !== "exited") await sleep(pollMs);
  step("wait", `${name} has exited`);
}

const brief = "Say in one sentence what this folder holds. Change nothing.";
const request = { agentChatBinPath: binPath, profilesDir, peerName: name, profile, brief, cwd: process.cwd() };
await dispatchToAgentChat(request, TIMEOUT_MS, [profile]);
step("dispatch", `${name} started as ${profile}`);

try {
  const agent = await findAgent();
  step("list", `${name} (${agent.agentId}) is ${agent.state}`);
  if (receivesMessages(agent)) {
    step("message", await messageAgent(binPath, name, "Keep it short.", TIMEOUT_MS).then(() => "delivered", refusal));
  }
  await waitForExit();
  step("park", await parkAgent(binPath, name, DEFAULT_PARK_TIMEOUT_MS).then(({ lines }) => lines[0], refusal));
  step("resume", (await resumeAgent(binPath, name, "Now say goodbye.", TIMEOUT_MS)).lines[0]);
  await waitForExit();
} finally {
  const { caveats } = await retire(binPath, name, TIMEOUT_MS, { force: true });
  step("retire", [`${name} is gone`, ...caveats].join("; "));
}
