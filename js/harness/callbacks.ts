// Calls the caller's functions for a session. Whatever they throw or return, the session goes on.
import { types } from "node:util";
import { messageOf } from "../options.js";
import { carriedBytes } from "./carry.js";
import { parseWith } from "./schema.js";
import type { CanUseTool, HarnessEvent, HostTool, ToolRequest } from "./types.js";

/** What stays in JavaScript of a session's options. */
export interface CallbackOptions {
  onEvent?: ((event: HarnessEvent) => void) | undefined;
  canUseTool?: CanUseTool | undefined;
  tools?: readonly HostTool[] | undefined;
  outputSchema?: unknown;
}

export type Question =
  { canUseTool: ToolRequest } | { callTool: { name: string; input: unknown } } | { parseOutput: { output: unknown } };

type Answer = { returned: unknown } | { image: unknown } | { threw: string };

/** Receives what the output schema's own parser made of the answer. */
type KeepOutput = (value: unknown) => void;

export class Callbacks {
  readonly #options: CallbackOptions;
  #hasWarned = false;

  constructor({ onEvent, canUseTool, tools, outputSchema }: CallbackOptions) {
    this.#options = { onEvent, canUseTool, tools: tools && [...tools], outputSchema };
  }

  emit(event: HarnessEvent): void {
    const { onEvent } = this.#options;
    try {
      const returned = onEvent?.(event) as PromiseLike<unknown> | undefined;
      if (typeof returned?.then === "function") returned.then(undefined, (error) => this.#warn(error));
    } catch (error) {
      this.#warn(error);
    }
  }

  /** Never rejects. */
  async answer(question: Question, signal: AbortSignal, keepOutput: KeepOutput): Promise<Answer> {
    const { canUseTool, tools, outputSchema } = this.#options;
    try {
      if ("canUseTool" in question) return asAnswer(await canUseTool?.(question.canUseTool, { signal }));
      if ("parseOutput" in question) {
        const parsed = await parseWith(outputSchema, question.parseOutput.output);
        if (parsed.issues === undefined) keepOutput(parsed.value);
        return { returned: parsed.issues === undefined };
      }
      const tool = tools?.find((each) => each.name === question.callTool.name);
      const parsed = await parseWith(tool?.inputSchema, question.callTool.input);
      if (parsed.issues !== undefined) return { threw: parsed.issues.map((issue) => issue.message).join("; ") };
      return asAnswer(await tool?.handler(parsed.value, { signal }));
    } catch (error) {
      return { threw: messageOf(error) };
    }
  }

  #warn(error: unknown): void {
    if (!this.#hasWarned) process.emitWarning(`onEvent threw, and the run goes on: ${messageOf(error)}`);
    this.#hasWarned = true;
  }
}

/** Whether `schema` is of a library that can parse, as well as describe. */
export function hasParser(schema: unknown): boolean {
  return (
    typeof (schema as { "~standard"?: { validate?: unknown } } | undefined)?.["~standard"]?.validate === "function"
  );
}

function asAnswer(value: unknown): Answer {
  if (typeof value === "string") return { returned: value };
  const image = (value as { image?: { data?: unknown } } | null | undefined)?.image;
  if (types.isUint8Array(image?.data)) return { image: carriedBytes(image, "image") };
  // Through JSON, so that a Date or a class with `toJSON` reads as it would anywhere else.
  return { returned: JSON.parse(JSON.stringify(value) ?? "null") };
}
