// A chat backend: one session for each conversation, streamed as it happens, with a person's leave for each command.
//
//   node examples/chat.mjs <folder> [claude|codex] [absolute path of that CLI]
//
//   curl -N localhost:<port>/chats/main -d 'Run the tests.'    streams lines of JSON; an `ask` has an id
//   curl localhost:<port>/asks/<id> -d yes                     any other answer refuses the command
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createHarness } from "@titan-design/agent-dispatch/harness";

const [cwd = ".", provider = "claude", binPath] = process.argv.slice(2);
const harness = createHarness({ provider, binPath });
const chats = new Map();
const asks = new Map();

async function openChat() {
  // The response that is streaming the running turn.
  const chat = { show: () => {} };
  chat.session = await harness.open({
    cwd,
    toolIntents: ["readRepo", "searchRepo", "writeRepo", "shell"],
    canUseToolTimeoutMs: 600_000,
    async canUseTool({ tool, input }, { signal }) {
      if (tool !== "Bash") return { allow: true };
      const id = randomUUID();
      const answer = await new Promise((resolve) => {
        asks.set(id, resolve);
        signal.addEventListener("abort", resolve);
        chat.show({ ask: id, command: input.command });
      });
      asks.delete(id);
      return answer === "yes" ? { allow: true } : { allow: false, reason: "The user said no." };
    },
  });
  return chat;
}

async function reply(name, message, response) {
  if (!chats.has(name)) chats.set(name, openChat());
  const chat = await chats.get(name);
  const show = (line) => response.write(`${JSON.stringify(line)}\n`);
  // A client that hangs up interrupts its turn. The session lives on.
  const hangUp = new AbortController();
  response.on("close", () => hangUp.abort());
  for await (const event of chat.session.send(message, { signal: hangUp.signal })) {
    chat.show = show;
    if (event.type === "text_delta") show({ text: event.text });
    if (event.type === "done") show({ done: true, error: event.result.error, changes: event.result.changes });
    if (event.type === "done" && event.result.failure === "cli") chats.delete(name);
  }
}

const server = createServer(async (request, response) => {
  const [, kind, name] = request.url.split("/");
  // Any web page could otherwise drive the agent. A real backend checks a login here.
  if (request.headers.origin || request.method !== "POST") return void response.writeHead(403).end();
  try {
    const body = await text(request);
    if (kind === "asks") asks.get(name)?.(body);
    if (kind === "chats") await reply(name, body, response);
    response.end();
  } catch (error) {
    if (error.kind !== "invalid_argument") chats.delete(name);
    response.end(`${JSON.stringify({ error: error.message })}\n`);
  }
});
// When this process ends, for any reason, its sessions end with it.
server.listen(process.env.PORT ?? 0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
