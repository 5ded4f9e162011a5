// Answers each model request with the next turn of the script that it belongs to.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { type Answer, type Call, type Deltas, type Dialect, fullest, isBrokenOff, type RateWindow } from "./dialect.js";
import type { ModelRequest, ModelScript, ScriptedReply, ScriptedTurn } from "./types.js";

/** One agent's script, and how far it has got. */
interface Part {
  turns: readonly ScriptedTurn[];
  played: number;
  subagent?: string;
}

const REPLY_KEYS = Object.keys({
  thinking: true,
  text: true,
  toolCalls: true,
  output: true,
  inputPieces: true,
  usage: true,
  rateLimit: true,
  headers: true,
  error: true,
  refusal: true,
  maxTokens: true,
  delayMs: true,
  hang: true,
  disconnect: true,
  overloaded: true,
} satisfies Record<keyof ScriptedReply, true>);

const ENDINGS = ["hang", "disconnect", "overloaded", "refusal", "maxTokens"] as const;
const CALL_KINDS = ["name", "subagent", "run", "read", "write", "edit", "tool"];

export class Player {
  readonly requests: ModelRequest[] = [];
  readonly refusedHosts: string[] = [];
  /** What the script itself threw. */
  readonly faults: unknown[] = [];
  private readonly main: Part;
  private readonly subagentsByPrompt = new Map<string, Part>();
  private readonly defaultReset = new Date(Date.now() + 3_600_000);

  constructor(
    private readonly dialect: Dialect,
    script: ModelScript,
  ) {
    this.main = { turns: turnsOf(script), played: 0 };
  }

  async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    // Only a request to a proxy names its host in the path.
    const elsewhere = incoming.url?.match(/^http:\/\/([^/]+)/)?.[1];
    if (elsewhere !== undefined) {
      this.refusedHosts.push(elsewhere.includes(":") ? elsewhere : `${elsewhere}:80`);
      return this.fail(response, 403, "scriptedModel reaches no other host");
    }
    if (incoming.method !== "POST" || incoming.url?.split("?")[0] !== this.dialect.route) {
      return this.fail(response, 404, "scriptedModel serves model requests only");
    }
    let raw = "";
    try {
      for await (const chunk of incoming.setEncoding("utf8")) raw += chunk;
    } catch {
      return; // The CLI was ended while it was sending.
    }
    try {
      await this.play(incoming.headers, raw, response);
    } catch (fault) {
      this.faults.push(fault);
      if (response.headersSent) response.destroy();
      else this.fail(response, 400, `scriptedModel: ${fault}`);
    }
  }

  /** Answers a request for a tunnel to another host. */
  refuseTunnel(incoming: IncomingMessage, socket: Duplex): void {
    this.refusedHosts.push(incoming.url ?? "");
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n", () => socket.destroy());
  }

  private async play(headers: ModelRequest["headers"], raw: string, response: ServerResponse): Promise<void> {
    const body = JSON.parse(raw);
    const read = this.dialect.read(body);
    const part = read.userTexts.map((text) => this.subagentsByPrompt.get(text.trim())).find(Boolean) ?? this.main;
    const { subagent, turns } = part;
    const request = { index: part.played++, ...(subagent && { subagent }), ...read, headers, body, raw };
    const id = String(this.requests.push(request));

    const turn = turns[Math.min(request.index, turns.length - 1)] as ScriptedTurn;
    const reply = replyOf(typeof turn === "function" ? await turn(request) : turn);
    if (reply.delayMs) await new Promise((resolve) => setTimeout(resolve, reply.delayMs).unref());
    if (response.destroyed || (reply.hang && reply.text === undefined && reply.thinking === undefined)) return;

    const windows = this.windowsOf(reply);
    const usedUp = reply.error?.status === 429 ? fullest(windows) : undefined;
    const extraHeaders = { ...this.dialect.rateLimitHeaders(windows, usedUp), ...reply.headers };
    for (const [name, value] of Object.entries(extraHeaders)) response.setHeader(name, value);
    if (reply.error) return this.fail(response, reply.error.status, reply.error.message ?? "scripted failure", usedUp);

    const answer = this.answerFor(id, request, reply);
    if (body.stream !== true && this.dialect.whole) {
      if (answer.ending === "overloaded") this.fail(response, 529, "Overloaded");
      if (!isBrokenOff(answer)) sendJson(response, 200, await this.dialect.whole(answer));
    } else {
      await this.stream(answer, response);
    }
    if (reply.disconnect) response.socket?.end();
  }

  private async stream(answer: Answer, response: ServerResponse): Promise<void> {
    response.writeHead(200, { "content-type": "text/event-stream" });
    for await (const event of this.dialect.stream(answer)) {
      if (response.destroyed) return;
      if (!response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)) await drainedOrClosed(response);
    }
    if (answer.ending === "hang" || answer.ending === "disconnect")
      await new Promise((flushed) => response.write(": cut short\n\n", flushed));
    else response.end();
  }

  private answerFor(id: string, request: ModelRequest, reply: ScriptedReply): Answer {
    const { inputTokens = 100, outputTokens = 10, cacheReadTokens = 0, cacheWriteTokens = 0 } = reply.usage ?? {};
    return {
      id,
      model: request.model,
      thinking: deltasOf(reply.thinking),
      text: deltasOf(reply.text),
      calls: (reply.toolCalls ?? []).map((call): Call => {
        if ("name" in call) return call;
        if (!("subagent" in call)) return this.dialect.callFor(call, request);
        const { subagent, prompt, turns } = call;
        if (!this.dialect.subagentCall) throw new TypeError("only Claude's subagents can be scripted");
        this.subagentsByPrompt.set(prompt.trim(), { turns: turnsOf(turns), played: 0, subagent });
        return this.dialect.subagentCall(subagent, prompt);
      }),
      output: asObject(reply.output, request.outputSchema),
      inputPieces: reply.inputPieces ?? 1,
      usage: { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens },
      ending: ENDINGS.find((ending) => reply[ending] === true) ?? "complete",
    };
  }

  private windowsOf({ rateLimit }: ScriptedReply): RateWindow[] {
    return (["fiveHour", "sevenDay"] as const).flatMap((name) => {
      const window = rateLimit?.[name];
      if (window === undefined) return [];
      return {
        name,
        percent: window.percent,
        reset: Math.floor((window.resetsAt ?? this.defaultReset).getTime() / 1000),
      };
    });
  }

  private fail(response: ServerResponse, status: number, message: string, usedUp?: RateWindow): void {
    sendJson(response, status, this.dialect.errorBody(status, message, usedUp));
  }
}

function deltasOf(text: string | Deltas | undefined): Deltas | undefined {
  return typeof text === "string" ? [text] : text;
}

function turnsOf(script: ModelScript): readonly ScriptedTurn[] {
  const turns = [script].flat();
  if (turns.length === 0) throw new TypeError("a script needs at least one turn");
  return turns.map((turn) => (typeof turn === "function" ? turn : replyOf(turn)));
}

function replyOf(turn: string | ScriptedReply): ScriptedReply {
  if (typeof turn === "string") return { text: turn };
  if (typeof turn !== "object" || turn === null) throw new TypeError("a turn must be text, an object or a function");
  const unknown = Object.keys(turn).find((key) => !REPLY_KEYS.includes(key));
  if (unknown) throw new TypeError(`a turn has the unknown key ${unknown}; the keys are ${REPLY_KEYS.join(", ")}`);
  if (turn.toolCalls?.some((call) => !CALL_KINDS.some((kind) => kind in call))) {
    throw new TypeError(`a tool call needs one of the keys ${CALL_KINDS.join(", ")}`);
  }
  if (turn.inputPieces !== undefined && !(Number.isSafeInteger(turn.inputPieces) && turn.inputPieces >= 1)) {
    throw new TypeError("inputPieces must be a whole number from 1");
  }
  return turn;
}

/**
 * Both APIs answer with plain objects only. So a run asks for any other value inside an object of one property, and
 * for an object too, as `value`, if its schema is a union or has a key that the API refuses.
 */
function asObject(output: unknown, schema: ModelRequest["outputSchema"]): unknown {
  const [only, ...others] = Object.keys(schema?.properties ?? {});
  if (output === undefined || only === undefined || others.length > 0) return output;
  if (typeof output !== "object" || output === null || Array.isArray(output)) return { [only]: output };
  return only === "value" && schema?.additionalProperties === false && !(only in output) ? { value: output } : output;
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function drainedOrClosed(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      response.off("drain", done).off("close", done);
      resolve();
    };
    response.on("drain", done).on("close", done);
  });
}
