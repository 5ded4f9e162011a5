import type { ModelRequest, ScriptedModelOptions, ScriptedReply, ScriptedToolCall } from "./types.js";

/** A reply with its defaults filled in, and its subagents turned into plain calls. */
export interface Answer {
  id: string;
  model: string;
  deltas: Iterable<string> | AsyncIterable<string> | undefined;
  calls: ScriptedToolCall[];
  output: unknown;
  usage: Record<keyof NonNullable<ScriptedReply["usage"]>, number>;
  refusal: boolean;
  /** Whether the stream stops after the text. */
  cutShort: boolean;
}

export type StreamEvent = { type: string } & Record<string, unknown>;

/** How the wrapper starts a CLI. */
export interface CliSetup {
  /** Shell patterns for the caller's variables that only switch a feature. */
  switches: string[];
  env: Record<string, string>;
  /** Shell text, run before the CLI starts, that may put variables in front of `"$@"`. */
  credential: string;
  args: string[];
}

/** What differs between the providers' APIs and CLIs. */
export interface Dialect {
  route: string;
  read(body: Record<string, unknown>): Omit<ModelRequest, "index" | "headers" | "body" | "raw">;
  stream(answer: Answer): AsyncIterable<StreamEvent>;
  /** The answer in one piece, for a CLI that falls back on that after a broken stream. */
  whole?(answer: Answer): Promise<unknown>;
  errorBody(status: number, message: string): unknown;
  subagentCall?(role: string, prompt: string): ScriptedToolCall;
  setUp(url: string, home: string, options: ScriptedModelOptions): CliSetup;
}

export const DUMMY_CREDENTIAL = "scripted-model-dummy";

/** The texts of a message's content, which both APIs give as a string or as a list of blocks. */
export function textsOf(content: unknown): string[] {
  if (typeof content === "string") return [content];
  return Array.isArray(content) ? content.flatMap((block: { text?: string }) => block.text ?? []) : [];
}
