// What a verb is, and how its arguments are read.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";

/** A mistake on the command line, as opposed to a problem that the verb found. */
export class UsageError extends Error {}

/** A verb's answer, for a program and for a person. */
export interface Report {
  ok: boolean;
  data: object;
  lines: string[];
}

/** The value of each operand and option that was given, by name. */
export type Arguments = ReadonlyMap<string, string>;

export interface Verb {
  words: string[];
  operands: string[];
  /** Each takes a value. */
  options: string[];
  run(given: Arguments): Report | Promise<Report>;
}

export function readArguments({ words, operands, options }: Verb, args: string[]): Arguments {
  const verb = words.join(" ");
  const config = Object.fromEntries(options.map((name) => [name, { type: "string" as const }]));
  // Not strict, because Node's own messages for a mistake are about its API.
  const { tokens } = parseArgs({ args, options: config, strict: false, tokens: true });
  const given = new Map<string, string>();
  const missing = [...operands];
  for (const token of tokens) {
    if (token.kind === "positional") {
      const name = missing.shift();
      if (name === undefined) throw new UsageError(`${verb} does not expect ${token.value}`);
      given.set(name, token.value);
    } else if (token.kind === "option" && !(token.name === "json" && token.value === undefined)) {
      const { name, rawName, value, inlineValue } = token;
      if (!options.includes(name)) throw new UsageError(`${verb} has no option ${rawName}`);
      if (value === undefined || (!inlineValue && value.startsWith("--"))) {
        throw new UsageError(`${rawName} needs a value`);
      }
      if (given.has(name)) throw new UsageError(`${rawName} is given twice`);
      given.set(name, value);
    }
  }
  if (missing.length > 0) throw new UsageError(`${verb} needs a ${missing[0]}`);
  return given;
}

export function packageVersion(): string {
  return JSON.parse(readFileSync(join(__dirname, "..", "package.json"), "utf8")).version;
}
