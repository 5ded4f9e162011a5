// Answers Codex's handshake, then plays `lines.txt` from its working folder as the turn.
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");

const hook = { key: "k", eventName: "preToolUse", source: "sessionFlags", enabled: true, currentHash: "h" };
const RESULTS = {
  initialize: { userAgent: "agent-dispatch/0.177.4" },
  "account/read": { account: {}, requiresOpenaiAuth: true },
  "hooks/list": { data: [{ hooks: [hook] }] },
  "thread/start": { thread: { id: "thread" }, model: "model", approvalPolicy: "untrusted" },
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (method in RESULTS) console.log(JSON.stringify({ id, result: RESULTS[method] }));
  if (method === "turn/start") process.stdout.write(readFileSync("lines.txt"), () => process.exit());
});
