// A spend gate in front of a dispatch, on the agent-chat double. Usage: node examples/gate.mjs
import { dispatchToAgentChat } from "@titan-design/agent-dispatch";
import {
  admit,
  checkLimits,
  grantFromAnswer,
  liftQuestion,
  loadLimits,
  pickPool,
  resolveLimits,
} from "@titan-design/agent-dispatch/limits/node";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";

const limitsFile = new URL("gate-limits.json", import.meta.url);
const profile = "implementer";
const chat = fakeAgentChat({ profiles: [profile] });
console.log("This runs on a double of agent-chat with made-up usage, so no agent starts and nothing is spent.\n");

// A daemon takes each reading from its accounts, and sets `started` back to 0 when a new one shows those dispatches.
const resetsAt = new Date(Date.now() + 2 * 3_600_000);
const usage = {
  agents: { reading: { fiveHour: 70, sevenDay: 40, at: new Date(), resetsAt }, started: 0 },
  spare: { reading: { fiveHour: 45, sevenDay: 20, at: new Date(), resetsAt }, started: 0 },
};

// It keeps these three across restarts.
const grants = [];
const asked = new Set();
const answeredQuestions = new Set();
const spawnNow = () => ({ profile, now: new Date(), grants, answeredQuestions });

/** Reads the file on every call, so an edit counts from the next dispatch. */
async function start(peerName) {
  const picked = pickPool(loadLimits(limitsFile), { ...spawnNow(), usage });
  if (!picked.open) {
    for (const { reason } of Object.values(picked.refused)) console.log(`held     ${peerName}: ${reason}`);
    return;
  }
  // Counted before the wait, so that another call in the meantime is charged for this one.
  usage[picked.pool].started += 1;
  const { config_dir: configDir, ceiling_five_hour: ceiling, sources } = picked.limits;
  const { binPath: agentChatBinPath, profilesDir } = chat;
  const request = { agentChatBinPath, profilesDir, peerName, profile, configDir, brief: "Fix it.", cwd: chat.home };
  await dispatchToAgentChat(request, 90_000, [profile]);
  console.log(
    `started  ${peerName} on ${picked.pool}, under a ceiling of ${ceiling}% from the ${sources.ceiling_five_hour}`,
  );
}

function askOwner(pool) {
  const parsed = loadLimits(limitsFile);
  if (admit(parsed, { ...spawnNow(), pool, ...usage[pool] }).code !== "five_hour") return;
  const { limits } = resolveLimits(parsed, { ...spawnNow(), pool, fiveHourResetsAt: resetsAt });
  const question = liftQuestion({ limits, reading: usage[pool].reading, asked });
  if (question === null) return;
  asked.add(question.key);
  console.log(`asked    ${question.text} The owner says yes.`);
  answeredQuestions.add("question-1");
  grants.push(grantFromAnswer(question, { questionId: "question-1", answer: "yes" }));
}

try {
  for (const { severity, message } of checkLimits(loadLimits(limitsFile), { now: new Date(), strict: true })) {
    console.log(`${severity.padEnd(8)} ${message}`);
  }
  for (const name of ["item-1", "item-2", "item-3", "item-4"]) await start(name);
  usage.agents = { reading: { fiveHour: 88, sevenDay: 44, at: new Date(), resetsAt }, started: 0 };
  askOwner("agents");
  await start("item-4");
} finally {
  chat.close();
}
