// The Messages API, as far as Claude Code uses it.
import { join } from "node:path";
import {
  type Answer,
  type Deltas,
  type Dialect,
  DUMMY_CREDENTIAL,
  fullest,
  HOST_SERVER,
  inPieces,
  isBrokenOff,
  type StreamEvent,
  textsOf,
  toolResult,
} from "./dialect.js";

interface Block {
  type: string;
  content?: string | Block[];
  is_error?: boolean;
  source?: { media_type?: string };
}

interface Body {
  model: string;
  system?: unknown;
  tools?: { name: string; input_schema: Record<string, unknown> }[];
  messages: { role: string; content: string | Block[] }[];
}

const WINDOWS = { fiveHour: { prefix: "5h", claim: "five_hour" }, sevenDay: { prefix: "7d", claim: "seven_day" } };
const SIGNATURE = "c2NyaXB0ZWQ=";
const OUTPUT_TOOL = "StructuredOutput";
/** The CLI lists this beside its tools, but it is none that a model can call. */
const PLACEHOLDER_TOOL = "DeferredToolPlaceholder";

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

export const claude: Dialect = {
  route: "/v1/messages",

  read(body) {
    const { model, system, tools = [], messages } = body as unknown as Body;
    const outputSchema = tools.find((tool) => tool.name === OUTPUT_TOOL)?.input_schema;
    return {
      model,
      system: textsOf(system).join("\n"),
      userTexts: messages.filter(({ role }) => role === "user").flatMap(({ content }) => textsOf(content)),
      attachments: messages.filter(({ role }) => role === "user").flatMap(({ content }) => mediaTypesOf(content)),
      tools: tools.map((tool) => tool.name).filter((name) => name !== PLACEHOLDER_TOOL),
      toolResults: messages
        .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
        .flatMap(({ content }) => (typeof content === "string" ? [] : content))
        .filter((block) => block.type === "tool_result")
        .map((block) =>
          toolResult(textsOf(block.content).join("\n"), block.is_error === true, mediaTypesOf(block.content)),
        ),
      ...(outputSchema && { outputSchema }),
    };
  },

  callFor(action) {
    if ("run" in action) return { name: "Bash", input: { command: action.run } };
    if ("read" in action) return { name: "Read", input: { file_path: action.read } };
    if ("write" in action) return { name: "Write", input: { file_path: action.write, content: action.content } };
    if ("edit" in action) {
      return { name: "Edit", input: { file_path: action.edit, old_string: action.from, new_string: action.to } };
    }
    return { name: `mcp__${action.server ?? HOST_SERVER}__${action.tool}`, input: action.input ?? {} };
  },

  async *stream(answer) {
    const start = message(answer);
    yield { type: "message_start", message: { ...start, usage: { ...start.usage, output_tokens: 1 } } };
    let index = 0;
    if (answer.thinking !== undefined) {
      yield { type: "content_block_start", index, content_block: { type: "thinking", thinking: "", signature: "" } };
      for await (const thinking of answer.thinking) yield delta(index, { type: "thinking_delta", thinking });
      yield delta(index, { type: "signature_delta", signature: SIGNATURE });
      yield { type: "content_block_stop", index: index++ };
    }
    if (answer.text !== undefined) {
      yield { type: "content_block_start", index, content_block: { type: "text", text: "" } };
      for await (const text of answer.text) yield delta(index, { type: "text_delta", text });
      if (!isBrokenOff(answer)) yield { type: "content_block_stop", index: index++ };
    }
    if (answer.ending === "overloaded")
      yield { type: "error", error: { type: ERROR_TYPES[529], message: "Overloaded" } };
    if (isBrokenOff(answer)) return;
    for (const use of toolUses(answer)) {
      yield { type: "content_block_start", index, content_block: { ...use, input: {} } };
      for (const partial_json of inPieces(JSON.stringify(use.input ?? {}), answer.inputPieces)) {
        yield delta(index, { type: "input_json_delta", partial_json });
      }
      yield { type: "content_block_stop", index: index++ };
    }
    const usage = { output_tokens: answer.usage.outputTokens };
    yield { type: "message_delta", delta: { stop_reason: stopReason(answer) }, usage };
    yield { type: "message_stop" };
  },

  async whole(answer) {
    const [thinking, text] = [await joined(answer.thinking), await joined(answer.text)];
    const content = [
      ...(thinking === "" ? [] : [{ type: "thinking", thinking, signature: SIGNATURE }]),
      ...(text === "" ? [] : [{ type: "text", text }]),
      ...toolUses(answer),
    ];
    return { ...message(answer), content, stop_reason: stopReason(answer) };
  },

  errorBody: (status, message) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }),

  subagentCall: (role, prompt) => ({ name: "Agent", input: { subagent_type: role, description: role, prompt } }),

  rateLimitHeaders(windows, usedUp) {
    const fields: Record<string, string | number> = {};
    for (const { name, percent, reset } of windows) {
      fields[`${WINDOWS[name].prefix}-utilization`] = percent / 100;
      fields[`${WINDOWS[name].prefix}-reset`] = reset;
    }
    const first = fullest(windows);
    if (first) {
      const status = usedUp ? "rejected" : "allowed";
      Object.assign(fields, { status, reset: first.reset, "representative-claim": WINDOWS[first.name].claim });
    }
    return Object.fromEntries(
      Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
    );
  },

  setUp(url, home, { loggedIn = true, retries }) {
    // The CLI behaves differently on an API key, so a caller that passes one gets a dummy of that kind.
    const credential = `if [ -n "$ANTHROPIC_API_KEY" ]; then kind=ANTHROPIC_API_KEY; else kind=CLAUDE_CODE_OAUTH_TOKEN; fi
set -- "$kind=${DUMMY_CREDENTIAL}" "$@"`;
    return {
      kept: [
        "CLAUDE_CODE_DISABLE_*",
        "CLAUDE_CODE_EMIT_*",
        "CLAUDE_CODE_ENABLE_*",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_GLOB_*",
        "CLAUDE_CODE_MAX_*",
        "CLAUDE_CODE_SHELL*",
        "CLAUDE_CODE_SUBPROCESS_*",
        "CLAUDE_CODE_TMPDIR",
        "CLAUDE_AGENT_SDK_*",
        "CLAUDE_BASH_*",
        "BASH_DEFAULT_*",
        "BASH_MAX_*",
        "DISABLE_*",
        "DO_NOT_TRACK",
        "ENABLE_*",
        "MAX_*",
        "MCP_*",
      ],
      env: {
        ANTHROPIC_BASE_URL: url,
        CLAUDE_CONFIG_DIR: join(home, ".claude"),
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_TELEMETRY: "1",
        DISABLE_AUTOUPDATER: "1",
        ...(retries !== undefined && { CLAUDE_CODE_MAX_RETRIES: String(retries) }),
      },
      script: loggedIn ? credential : "",
      args: [],
    };
  },
};

function mediaTypesOf(content: Block["content"]): string[] {
  return Array.isArray(content) ? content.flatMap((block) => block.source?.media_type ?? []) : [];
}

function delta(index: number, delta: Record<string, string>): StreamEvent {
  return { type: "content_block_delta", index, delta };
}

async function joined(deltas: Deltas | undefined): Promise<string> {
  let text = "";
  for await (const piece of deltas ?? []) text += piece;
  return text;
}

function message({ id, model, usage }: Answer) {
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [],
    usage: {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_input_tokens: usage.cacheReadTokens,
      cache_creation_input_tokens: usage.cacheWriteTokens,
    },
  };
}

function toolUses({ id, calls, output }: Answer) {
  const all = output === undefined ? calls : [...calls, { name: OUTPUT_TOOL, input: output }];
  return all.map(({ name, input }, index) => ({ type: "tool_use", id: `toolu_${id}_${index}`, name, input }));
}

function stopReason(answer: Answer): string {
  if (answer.ending === "refusal") return "refusal";
  if (answer.ending === "maxTokens") return "max_tokens";
  return toolUses(answer).length > 0 ? "tool_use" : "end_turn";
}
