// The Responses API, as far as Codex uses it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { callFor } from "./codex-calls.js";
import {
  type Answer,
  type Call,
  type Deltas,
  type Dialect,
  DUMMY_CREDENTIAL,
  inPieces,
  isBrokenOff,
  quote,
  type StreamEvent,
  textsOf,
  toolResult,
} from "./dialect.js";

interface Tool {
  type: string;
  name?: string;
  description?: string;
  tools?: Tool[];
}

interface Body {
  model: string;
  instructions?: string;
  tools?: Tool[];
  input: { type?: string; role?: string; content?: unknown; output?: unknown; tools?: Tool[] }[];
  text?: { format?: { schema?: Record<string, unknown> } };
}

const WINDOWS = { fiveHour: { prefix: "primary", minutes: 300 }, sevenDay: { prefix: "secondary", minutes: 10_080 } };

/** How Codex 0.177 words a refusal, and a command, patch or script that failed. */
const FAILURE =
  /^(Script failed|(Command|Tool call) blocked by|exec_command failed|apply_patch verification failed|patch rejected|unsupported (custom tool )?call|(Process exited with code|Exit code:) (?!0$))/m;

const ERRORS = {
  refusal: { code: "invalid_prompt", message: "Invalid prompt: it was flagged as violating our usage policy." },
  overloaded: { code: "server_error", message: "The server is overloaded." },
};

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
      attachments: input.filter((item) => item.role === "user").flatMap((item) => mediaTypesOf(item.content)),
      tools: namesOf([...tools, ...input.flatMap((item) => item.tools ?? [])]),
      toolResults: input
        .slice(input.findLastIndex((item) => item.role === "assistant" || item.type?.endsWith("_call")) + 1)
        .filter((item) => item.type?.endsWith("_call_output"))
        .map(({ output }) => {
          const text = textsOf(output).join("\n");
          return toolResult(text, FAILURE.test(text), mediaTypesOf(output));
        }),
      ...(outputSchema && { outputSchema }),
    };
  },

  callFor,

  async *stream(answer) {
    const { id, thinking, text, output, ending } = answer;
    const response = { id: `resp_${id}` };
    yield { type: "response.created", response };
    if (thinking !== undefined) yield* reasoning(`rs_${id}`, thinking);
    if (text !== undefined) yield* message(`msg_${id}`, text, !isBrokenOff(answer));
    if (ending === "refusal" || ending === "overloaded") {
      yield { type: "response.failed", response: { ...response, error: ERRORS[ending] } };
    }
    if (ending === "refusal" || isBrokenOff(answer)) return;
    if (output !== undefined) {
      yield* message(`msg_${id}_output`, inPieces(JSON.stringify(output), answer.inputPieces), true);
    }
    for (const [index, each] of answer.calls.entries()) yield* call(`call_${id}_${index}`, each, answer.inputPieces);
    const usage = tokens(answer.usage);
    if (ending === "maxTokens") {
      const incomplete_details = { reason: "max_output_tokens" };
      yield { type: "response.incomplete", response: { ...response, usage, incomplete_details } };
    } else {
      yield { type: "response.completed", response: { ...response, usage } };
    }
  },

  errorBody(status, message, usedUp) {
    if (usedUp) return { error: { type: "usage_limit_reached", message, resets_at: usedUp.reset } };
    return { error: { type: status >= 500 ? "server_error" : "invalid_request_error", message } };
  },

  rateLimitHeaders: (windows) =>
    Object.fromEntries(
      windows.flatMap(({ name, percent, reset }) => [
        [`x-codex-${WINDOWS[name].prefix}-used-percent`, percent],
        [`x-codex-${WINDOWS[name].prefix}-window-minutes`, WINDOWS[name].minutes],
        [`x-codex-${WINDOWS[name].prefix}-reset-at`, reset],
      ]),
    ),

  setUp(url, home, { loggedIn = true, retries }) {
    const configFolder = join(home, ".codex");
    const login = JSON.stringify({ auth_mode: "apikey", OPENAI_API_KEY: DUMMY_CREDENTIAL });
    if (loggedIn) writeFileSync(join(configFolder, "auth.json"), login);
    const retrying = retries === undefined ? "" : `,request_max_retries=0,stream_max_retries=${retries}`;
    const settings = [
      'model_provider="scripted"',
      `model_providers.scripted={name="scripted",base_url="${url}/v1",wire_api="responses",requires_openai_auth=true${retrying}}`,
      `chatgpt_base_url="${url}"`,
      "analytics.enabled=false",
      "check_for_update_on_startup=false",
      "features.plugins=false",
      "features.apps=false",
    ];
    // A run's private home reaches the user's login and transcripts through one link, `account`. Any other
    // `CODEX_HOME` may be a real one.
    const privateHome = `if [ -n "$CODEX_HOME" ] && [ -L "$CODEX_HOME/account" ]; then
  command -p ln -sfn ${quote(configFolder)} "$CODEX_HOME/account" || exit
  set -- "CODEX_HOME=$CODEX_HOME" "$@"
fi`;
    const key = `if [ -n "$CODEX_API_KEY" ]; then set -- CODEX_API_KEY=${DUMMY_CREDENTIAL}-key "$@"; fi`;
    return {
      kept: ["RUST_LOG", "ZDOTDIR"],
      env: { CODEX_HOME: configFolder },
      script: loggedIn ? `${privateHome}\n${key}` : privateHome,
      // These come last: Codex 0.160 forgets the settings before its verb when there are others after it.
      args: settings.flatMap((setting) => ["-c", setting]),
    };
  },
};

async function* reasoning(id: string, deltas: Deltas): AsyncIterable<StreamEvent> {
  const item = { type: "reasoning", id, summary: [] };
  yield { type: "response.output_item.added", item };
  yield { type: "response.reasoning_summary_part.added", item_id: id, summary_index: 0 };
  let text = "";
  for await (const delta of deltas) {
    text += delta;
    yield { type: "response.reasoning_summary_text.delta", item_id: id, summary_index: 0, delta };
  }
  yield { type: "response.reasoning_summary_text.done", item_id: id, summary_index: 0, text };
  yield { type: "response.output_item.done", item: { ...item, summary: [{ type: "summary_text", text }] } };
}

async function* message(id: string, deltas: Deltas, isFinished: boolean): AsyncIterable<StreamEvent> {
  const item = { type: "message", role: "assistant", id, content: [] };
  yield { type: "response.output_item.added", item };
  let text = "";
  for await (const delta of deltas) {
    text += delta;
    yield { type: "response.output_text.delta", item_id: id, delta };
  }
  if (isFinished)
    yield { type: "response.output_item.done", item: { ...item, content: [{ type: "output_text", text }] } };
}

function* call(call_id: string, { name, namespace, input }: Call, pieces: number): Iterable<StreamEvent> {
  const [type, field, text] =
    typeof input === "string"
      ? ["custom_tool_call", "input", input]
      : ["function_call", "arguments", JSON.stringify(input ?? {})];
  const item = { type, id: `item_${call_id}`, call_id, name, namespace };
  yield { type: "response.output_item.added", item: { ...item, [field]: "" } };
  for (const delta of inPieces(text, pieces)) {
    yield { type: `response.${type}_${field}.delta`, item_id: item.id, call_id, delta };
  }
  yield { type: "response.output_item.done", item: { ...item, [field]: text } };
}

function tokens({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }: Answer["usage"]) {
  const input_tokens = inputTokens + cacheReadTokens + cacheWriteTokens;
  return {
    input_tokens,
    input_tokens_details: { cached_tokens: cacheReadTokens, cache_write_tokens: cacheWriteTokens },
    output_tokens: outputTokens,
    total_tokens: input_tokens + outputTokens,
  };
}

/** The description of `exec` has a heading for each tool that its JavaScript can call. */
function namesOf(tools: Tool[]): string[] {
  return tools.flatMap(({ type, name = type, description = "", tools: members }) => {
    if (members) return namesOf(members);
    const inner = name === "exec" ? [...description.matchAll(/^### `(\w+)`/gm)].flatMap((match) => match[1] ?? []) : [];
    return [name, ...inner];
  });
}

function mediaTypesOf(content: unknown): string[] {
  if (!Array.isArray(content)) return [];
  return content.flatMap((part: { image_url?: string }) => part.image_url?.match(/^data:([^;,]+)/)?.[1] ?? []);
}
