// The Messages API, as far as Claude Code uses it.
import { join } from "node:path";
import { type Answer, type Dialect, DUMMY_CREDENTIAL, textsOf } from "./dialect.js";
import type { ScriptedReply } from "./types.js";

interface Body {
  model: string;
  system?: unknown;
  tools?: { name: string; input_schema: Record<string, unknown> }[];
  messages: { role: string; content: string | { type: string; content?: unknown; is_error?: boolean }[] }[];
}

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
      tools: tools.map((tool) => tool.name).filter((name) => name !== PLACEHOLDER_TOOL),
      toolResults: messages
        .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
        .flatMap(({ content }) => (typeof content === "string" ? [] : content))
        .filter((block) => block.type === "tool_result")
        .map((block) => ({ text: textsOf(block.content).join("\n"), isError: block.is_error === true })),
      ...(outputSchema && { outputSchema }),
    };
  },

  async *stream(answer) {
    const start = message(answer);
    yield { type: "message_start", message: { ...start, usage: { ...start.usage, output_tokens: 1 } } };
    let index = 0;
    if (answer.deltas !== undefined) {
      yield { type: "content_block_start", index, content_block: { type: "text", text: "" } };
      for await (const text of answer.deltas) {
        yield { type: "content_block_delta", index, delta: { type: "text_delta", text } };
      }
      if (!answer.cutShort) yield { type: "content_block_stop", index: index++ };
    }
    if (answer.cutShort) return;
    for (const use of toolUses(answer)) {
      const delta = { type: "input_json_delta", partial_json: JSON.stringify(use.input) };
      yield { type: "content_block_start", index, content_block: { ...use, input: {} } };
      yield { type: "content_block_delta", index, delta };
      yield { type: "content_block_stop", index: index++ };
    }
    const usage = { output_tokens: answer.usage.outputTokens };
    yield { type: "message_delta", delta: { stop_reason: stopReason(answer) }, usage };
    yield { type: "message_stop" };
  },

  async whole(answer) {
    let text = "";
    for await (const delta of answer.deltas ?? []) text += delta;
    const content = [...(text === "" ? [] : [{ type: "text", text }]), ...toolUses(answer)];
    return { ...message(answer), content, stop_reason: stopReason(answer) };
  },

  errorBody: (status, message) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }),

  subagentCall: (role, prompt) => ({ name: "Agent", input: { subagent_type: role, description: role, prompt } }),

  setUp: (url, home, { retries }) => ({
    switches: [
      "CLAUDE_CODE_DISABLE_*",
      "CLAUDE_CODE_EMIT_*",
      "CLAUDE_CODE_ENTRYPOINT",
      "CLAUDE_CODE_MAX_RETRIES",
      "CLAUDE_CODE_SHELL",
      "CLAUDE_AGENT_SDK_*",
      "CLAUDE_BASH_*",
      "DISABLE_*",
      "ENABLE_*",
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
    // The CLI behaves differently on an API key, so a caller that passes one gets a dummy of that kind.
    credential: `if [ -n "$ANTHROPIC_API_KEY" ]; then kind=ANTHROPIC_API_KEY; else kind=CLAUDE_CODE_OAUTH_TOKEN; fi
set -- "$kind=${DUMMY_CREDENTIAL}" "$@"`,
    args: [],
  }),
};

/** The headers by which the API reports a subscription's allowance. */
export function rateLimitHeaders({ rateLimit, error }: ScriptedReply, defaultReset: Date): Record<string, string> {
  const windows = [
    { prefix: "5h", claim: "five_hour", reading: rateLimit?.fiveHour },
    { prefix: "7d", claim: "seven_day", reading: rateLimit?.sevenDay },
  ];
  const fields: Record<string, string | number> = {};
  let fullest = -1;
  for (const { prefix, claim, reading } of windows) {
    if (reading === undefined) continue;
    const reset = Math.floor((reading.resetsAt ?? defaultReset).getTime() / 1000);
    fields[`${prefix}-utilization`] = reading.percent / 100;
    fields[`${prefix}-reset`] = reset;
    if (reading.percent <= fullest) continue;
    fullest = reading.percent;
    const status = error?.status === 429 ? "rejected" : "allowed";
    Object.assign(fields, { status, reset, "representative-claim": claim });
  }
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]),
  );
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
  if (answer.refusal) return "refusal";
  return toolUses(answer).length > 0 ? "tool_use" : "end_turn";
}
