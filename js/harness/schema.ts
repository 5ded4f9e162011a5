// Carries a caller's schema to Rust as JSON text, and runs a schema library's own parser on what comes back.
import { AgentInvalidArgumentError } from "../generated/errors.js";
import { messageOf } from "../options.js";
import type { StandardJsonSchema } from "./types.js";

type Parsed = { value: unknown; issues?: undefined } | { issues: readonly { message: string }[] };
type Standard = Partial<StandardJsonSchema["~standard"]> & {
  vendor?: string;
  validate?(value: unknown): Parsed | Promise<Parsed>;
};

function standardOf(schema: unknown): Standard | undefined {
  const { $schema, "~standard": standard } = (schema ?? {}) as { $schema?: unknown; "~standard"?: Standard };
  // What `z.toJSONSchema` returns still points to its zod schema, but the caller may have edited it since.
  return $schema === undefined ? standard : undefined;
}

/** No schema that Rust takes has this many parts. */
const MAX_PARTS = 2 << 20;
const MAX_CHARACTERS = 8 << 20;

/** A small object can stand for text without end, if it shares parts or holds a sparse array. */
function stringify(schema: unknown): string {
  let [parts, characters] = [0, 0];
  const count = (key: string, value: unknown) => {
    parts += 1;
    characters += key.length + (typeof value === "string" ? value.length : 0);
    if (parts > MAX_PARTS || characters > MAX_CHARACTERS) throw new Error("it is too large");
    return value;
  };
  return JSON.stringify(schema, count) ?? "null";
}

/** `name` is the argument or option that `schema` came from. */
export function schemaText(schema: unknown, name: string): string {
  if (typeof schema === "string") return schema;
  try {
    const standard = standardOf(schema);
    if (standard === undefined) return stringify(schema);
    if (standard.jsonSchema === undefined) throw new Error("its library does not implement Standard JSON Schema");
    // By default zod copies a shared part into every place that uses it, which can double the size at each level.
    const options = {
      target: "draft-2020-12",
      ...(standard.vendor === "zod" && { libraryOptions: { reused: "ref" } }),
    } as const;
    // The model writes what the parser takes in, before any default or transform.
    return stringify(standard.jsonSchema.input(options));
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
