// The Responses API, as far as Codex uses it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Dialect, DUMMY_CREDENTIAL, textsOf } from "./dialect.js";

interface Tool {
  type: string;
  name?: string;
  tools?: Tool[];
}

interface Body {
  model: string;
  instructions?: string;
  tools?: Tool[];
  input: { type?: string; role?: string; content?: unknown; output?: unknown; tools?: Tool[] }[];
  text?: { format?: { schema?: Record<string, unknown> } };
}

export const codex: Dialect = {
  route: "/v1/responses",

  read(body) {
    const { model, instructions, tools = [], input, text } = body as unknown as Body;
    const said = (role: string) => input.filter((item) => item.role === role).flatMap((item) => textsOf(item.content));
    const outputSchema = text?.format?.schema;
    return {
      model,
      system: [...textsOf(instructions), ...said("developer")].join("\n"),
      userTexts: said("user"),
      tools: namesOf([...tools, ...input.flatMap((item) => item.tools ?? [])]),
      toolResults: input
        .slice(input.findLastIndex((item) => item.role === "assistant" || item.type?.endsWith("_call")) + 1)
        .filter((item) => item.type?.endsWith("_call_output"))
        .map((item) => ({ text: textsOf(item.output).join("\n"), isError: false })),
      ...(outputSchema && { outputSchema }),
    };
  },

  async *stream({ id, deltas, calls, output, usage, refusal, cutShort }) {
    const response = { id: `resp_${id}` };
    yield { type: "response.created", response };
    const messages = [deltas, output === undefined ? undefined : [JSON.stringify(output)]];
    for (const [index, pieces] of messages.entries()) {
      if (pieces === undefined) continue;
      const item = { type: "message", role: "assistant", id: `msg_${id}_${index}`, content: [] };
      yield { type: "response.output_item.added", item };
      let text = "";
      for await (const delta of pieces) {
        text += delta;
        yield { type: "response.output_text.delta", item_id: item.id, delta };
      }
      if (cutShort) return;
      yield { type: "response.output_item.done", item: { ...item, content: [{ type: "output_text", text }] } };
    }
    if (cutShort) return;
    if (refusal) {
      const error = {
        code: "invalid_prompt",
        message: "Invalid prompt: it was flagged as violating our usage policy.",
      };
      yield { type: "response.failed", response: { ...response, error } };
      return;
    }
    for (const [index, { name, input }] of calls.entries()) {
      const call =
        typeof input === "string"
          ? { type: "custom_tool_call", input }
          : { type: "function_call", arguments: JSON.stringify(input) };
      yield { type: "response.output_item.done", item: { ...call, name, call_id: `call_${id}_${index}` } };
    }
    const input_tokens = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
    const tokens = {
      input_tokens,
      input_tokens_details: { cached_tokens: usage.cacheReadTokens, cache_write_tokens: usage.cacheWriteTokens },
      output_tokens: usage.outputTokens,
      total_tokens: input_tokens + usage.outputTokens,
    };
    yield { type: "response.completed", response: { ...response, usage: tokens } };
  },

  errorBody: (status, message) => ({
    error: { type: status >= 500 ? "server_error" : "invalid_request_error", message },
  }),

  setUp(url, home, { loggedIn = true, retries }) {
    const configFolder = join(home, ".codex");
    const login = JSON.stringify({ auth_mode: "apikey", OPENAI_API_KEY: DUMMY_CREDENTIAL });
    if (loggedIn) writeFileSync(join(configFolder, "auth.json"), login);
    const retrying = retries === undefined ? "" : `,request_max_retries=0,stream_max_retries=${retries}`;
    const settings = [
      'model_provider="scripted"',
      `model_providers.scripted={name="scripted",base_url="${url}/v1",wire_api="responses",requires_openai_auth=true${retrying}}`,
      "analytics.enabled=false",
      "check_for_update_on_startup=false",
      "features.plugins=false",
      "features.apps=false",
    ];
    return {
      switches: [],
      env: { CODEX_HOME: configFolder },
      credential: `if [ -n "$CODEX_API_KEY" ]; then set -- CODEX_API_KEY=${DUMMY_CREDENTIAL}-key "$@"; fi`,
      args: settings.flatMap((setting) => ["-c", setting]),
    };
  },
};

function namesOf(tools: Tool[]): string[] {
  return tools.flatMap((tool) => (tool.tools ? namesOf(tool.tools) : (tool.name ?? tool.type)));
}
