// Carries a caller's schema to Rust as JSON text, and runs a schema library's own parser on what comes back.
import { AgentInvalidArgumentError } from "../generated/errors.js";
import type { StandardJsonSchema } from "./types.js";

type Parsed = { value: unknown; issues?: undefined } | { issues: readonly { message: string }[] };
type Standard = Partial<StandardJsonSchema["~standard"]> & { validate?(value: unknown): Parsed | Promise<Parsed> };

function standardOf(schema: unknown): Standard | undefined {
  const { $schema, "~standard": standard } = (schema ?? {}) as { $schema?: unknown; "~standard"?: Standard };
  // What `z.toJSONSchema` returns still points to its zod schema, but the caller may have edited it since.
  return $schema === undefined ? standard : undefined;
}

export const messageOf = (error: unknown): string => {
  const message = typeof error === "string" ? error : (error as Error | undefined)?.message;
  return typeof message === "string" ? message : "something that is not an Error";
};

/** `name` is the argument or option that `schema` came from. */
export function schemaText(schema: unknown, name: string): string {
  if (typeof schema === "string") return schema;
  try {
    const standard = standardOf(schema);
    if (standard === undefined) return JSON.stringify(schema) ?? "null";
    if (standard.jsonSchema === undefined) throw new Error("its library does not implement Standard JSON Schema");
    // The model writes what the parser takes in, before any default or transform.
    return JSON.stringify(standard.jsonSchema.input({ target: "draft-2020-12" }));
  } catch (cause) {
    throw new AgentInvalidArgumentError(`invalid ${name}: cannot be made a JSON Schema: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** Applies what JSON Schema cannot express, such as zod's refinements, defaults and transforms. */
export async function parseWith(schema: unknown, value: unknown): Promise<Parsed> {
  try {
    return (await standardOf(schema)?.validate?.(value)) ?? { value };
  } catch (error) {
    return { issues: [{ message: messageOf(error) }] };
  }
}
