// A spend gate in front of a dispatch, on the agent-chat double. Usage: node examples/gate.mjs
import { dispatchToAgentChat } from "@titan-design/agent-dispatch";
import {
  checkLimits,
  grantFromAnswer,
  liftQuestion,
  loadLimits,
  resolveLimits,
} from "@titan-design/agent-dispatch/limits/node";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";

const limitsFile = new URL("gate-limits.json", import.meta.url);
const profile = "implementer";
const chat = fakeAgentChat({ profiles: [profile] });
console.log("This runs on a double of agent-chat with made-up usage, so no agent starts and nothing is spent.\n");

// A daemon reads usage from its accounts, and keeps the last three across restarts.
const resetsAt = new Date(Date.now() + 2 * 3_600_000);
const usage = { agents: { fiveHour: 60, sevenDay: 40 }, spare: { fiveHour: 5, sevenDay: 5 } };
const grants = [];
const asked = new Set();
const answeredQuestions = new Set();

/** Reads the file on every call, so an edit counts from the next spawn. */
function limitsOf(pool) {
  const input = { pool, profile, now: new Date(), grants, answeredQuestions, fiveHourResetsAt: resetsAt };
  return resolveLimits(loadLimits(limitsFile), input);
}

function reasonToWait(limits, { fiveHour, sevenDay }) {
  if (fiveHour >= limits.ceiling_five_hour)
    return `${fiveHour}% of five hours is used, of ${limits.ceiling_five_hour}%`;
  if (sevenDay >= 100 - limits.reserve_seven_day) return "the rest of the week is reserved";
}

async function start(peerName, pool) {
  const resolved = limitsOf(pool);
  const reason = resolved.open ? reasonToWait(resolved.limits, usage[pool]) : resolved.reason;
  if (reason) return console.log(`held     ${peerName}: ${reason}`);

  const { config_dir: configDir, ceiling_five_hour: ceiling, sources } = resolved.limits;
  const { binPath: agentChatBinPath, profilesDir } = chat;
  const request = { agentChatBinPath, profilesDir, peerName, profile, configDir, brief: "Fix it.", cwd: chat.home };
  await dispatchToAgentChat(request, 90_000, [profile]);
  console.log(`started  ${peerName} on ${pool}, under a ceiling of ${ceiling}% from the ${sources.ceiling_five_hour}`);
}

function askOwner(pool) {
  const reading = { fiveHour: usage[pool].fiveHour, resetsAt };
  const question = liftQuestion({ limits: limitsOf(pool).limits, reading, asked });
  if (question === null) return;
  asked.add(question.key);
  console.log(`asked    ${question.text} The owner says yes.`);
  answeredQuestions.add("question-1");
  grants.push(grantFromAnswer(question, { questionId: "question-1", answer: "yes" }));
}

try {
  for (const { message } of checkLimits(loadLimits(limitsFile), { now: new Date() })) console.log("finding ", message);
  await start("item-1", "agents");
  await start("item-2", "spare");
  usage.agents.fiveHour = 88;
  await start("item-2", "agents");
  askOwner("agents");
  await start("item-2", "agents");
} finally {
  chat.close();
}
