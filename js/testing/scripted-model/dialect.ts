import type {
  ModelRequest,
  ModelToolResult,
  ScriptedAction,
  ScriptedModelOptions,
  ScriptedReply,
  ScriptedToolCall,
} from "./types.js";

export type Deltas = Iterable<string> | AsyncIterable<string>;

/** A call as the provider's API carries it. */
export interface Call extends ScriptedToolCall {
  namespace?: string;
}

/** How an answer ends. `hang`, `disconnect` and `overloaded` break it off after its text. */
export type Ending = "complete" | "refusal" | "maxTokens" | "hang" | "disconnect" | "overloaded";

/** A reply with its defaults filled in, and its actions and subagents turned into plain calls. */
export interface Answer {
  id: string;
  model: string;
  thinking: Deltas | undefined;
  text: Deltas | undefined;
  calls: Call[];
  output: unknown;
  inputPieces: number;
  usage: Record<keyof NonNullable<ScriptedReply["usage"]>, number>;
  ending: Ending;
}

/** One window of a subscription's allowance, with its reset in Unix seconds. */
export interface RateWindow {
  name: "fiveHour" | "sevenDay";
  percent: number;
  reset: number;
}

export type StreamEvent = { type: string } & Record<string, unknown>;

/** How the wrapper starts a CLI. */
export interface CliSetup {
  /** Shell patterns for the caller's variables that choose neither an account nor a server. */
  kept: string[];
  /** Variables that a kept one overrides. */
  env: Record<string, string>;
  /** Shell text, run before the CLI starts, that may put variables in front of `"$@"`. */
  script: string;
  /** Put after the caller's arguments. */
  args: string[];
}

/** What differs between the providers' APIs and CLIs. */
export interface Dialect {
  route: string;
  read(body: Record<string, unknown>): Omit<ModelRequest, "index" | "headers" | "body" | "raw">;
  callFor(action: ScriptedAction, request: ModelRequest): Call;
  subagentCall?(role: string, prompt: string): Call;
  stream(answer: Answer): AsyncIterable<StreamEvent>;
  /** The answer in one piece, for a CLI that falls back on that after a broken stream. */
  whole?(answer: Answer): Promise<unknown>;
  /** `usedUp` is the fullest window, when the error means that the plan is used up. */
  errorBody(status: number, message: string, usedUp?: RateWindow): unknown;
  rateLimitHeaders(windows: RateWindow[], usedUp?: RateWindow): Record<string, string | number>;
  setUp(url: string, home: string, options: ScriptedModelOptions): CliSetup;
}

/** The server under which a run offers its in-process tools. */
export const HOST_SERVER = "host";
export const DUMMY_CREDENTIAL = "scripted-model-dummy";

/** The texts of a message's content, which both APIs give as a string or as a list of blocks. */
export function textsOf(content: unknown): string[] {
  if (typeof content === "string") return [content];
  return Array.isArray(content) ? content.flatMap((block: { text?: string }) => block.text ?? []) : [];
}

export function toolResult(text: string, isError: boolean, images: string[]): ModelToolResult {
  return { text, isError, ...(images.length > 0 && { images }) };
}

export function isBrokenOff({ ending }: Answer): boolean {
  return ending === "hang" || ending === "disconnect" || ending === "overloaded";
}

export function fullest(windows: RateWindow[]): RateWindow | undefined {
  return windows.toSorted((a, b) => b.percent - a.percent)[0];
}

/** `text` in at most `count` pieces of about one length. */
export function inPieces(text: string, count: number): string[] {
  const characters = [...text];
  const length = Math.ceil(characters.length / count);
  const pieces = [];
  for (let at = 0; at < characters.length; at += length) pieces.push(characters.slice(at, at + length).join(""));
  return pieces;
}

/** `word` as one word of a shell script. */
export function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
