// The Agent SDK, which is installed in rig/.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

export const sdkUrl = pathToFileURL(
  createRequire(new URL("../rig/", import.meta.url)).resolve("@anthropic-ai/claude-agent-sdk"),
);

/** What every use of the SDK here needs to reach the scripted model. */
export const sdkOptions = (binPath, cwd) => ({
  pathToClaudeCodeExecutable: binPath,
  cwd,
  env: { PATH: process.env.PATH },
});

/** The next result. Not `for await`, whose early return would wait for the CLI to exit. */
export async function nextResult(messages, onMessage = () => {}) {
  for (;;) {
    const { value: message } = await messages.next();
    if (message.type === "result") return message;
    onMessage(message);
  }
}
