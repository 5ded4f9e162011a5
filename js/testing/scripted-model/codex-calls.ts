// Actions as Codex's calls. Some models call its tools directly; the others write JavaScript for its `exec` tool.
import { type Call, HOST_SERVER, quote } from "./dialect.js";
import type { ModelRequest, ScriptedAction } from "./types.js";

/** The longest that Codex waits for a command before it answers with the output so far. */
const COMMAND_WAIT_MS = 30_000;
const SCRIPT_WAIT_MS = 600_000;

/** Passes a tool's `result` on to the model, whichever tool's it is. */
const REPORT = `if (result.exit_code !== undefined) text("Process exited with code " + result.exit_code);
if (typeof result === "string") {
  for (const part of result.split(/(?:^|\\n)(data:image\\/\\S+)\\n?/)) {
    if (part.startsWith("data:image/")) image(part);
    else if (part !== "") text(part);
  }
} else if (result.content) {
  for (const block of result.content) block.type === "image" ? image(block) : text(block.text);
} else text(result.output ?? result);`;

export function callFor(action: ScriptedAction, request: ModelRequest): Call {
  const call = directCall(action);
  if (!request.tools.includes("exec")) return call;
  const name = identifier(call.namespace ? `${call.namespace}__${call.name}` : call.name);
  const script = `// @exec: {"yield_time_ms": ${SCRIPT_WAIT_MS}}
const result = await tools.${name}(${JSON.stringify(call.input)});
${REPORT}`;
  return { name: "exec", input: script };
}

function directCall(action: ScriptedAction): Call {
  if ("run" in action) return command(action.run);
  if ("read" in action) return command(`cat ${/^[\w./-]+$/.test(action.read) ? action.read : quote(action.read)}`);
  if ("write" in action) return patch(`*** Add File: ${action.write}\n${marked("+", action.content)}`);
  if ("edit" in action) {
    return patch(`*** Update File: ${action.edit}\n@@\n${marked("-", action.from)}${marked("+", action.to)}`);
  }
  const { tool, server, input = {} } = action;
  if (server === undefined) return { namespace: HOST_SERVER, name: tool, input };
  return { namespace: `mcp__${identifier(server)}`, name: identifier(tool), input };
}

function command(cmd: string): Call {
  return { name: "exec_command", input: { cmd, yield_time_ms: COMMAND_WAIT_MS } };
}

function patch(body: string): Call {
  return { name: "apply_patch", input: `*** Begin Patch\n${body}*** End Patch` };
}

function marked(mark: string, text: string): string {
  const lines = text === "" ? [] : text.replace(/\n$/, "").split("\n");
  return lines.map((line) => `${mark}${line}\n`).join("");
}

function identifier(name: string): string {
  return name.replace(/\W/g, "_");
}
