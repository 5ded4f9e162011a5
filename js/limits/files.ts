import { LimitsBlockMissingError, LimitsConfigError } from "../generated/errors.js";
import type { GrantsFile, ParsedLimits } from "../generated/limits.js";
import { native } from "../native.js";
import { parseLimits } from "./block.js";
import { callWithTape } from "./tape.js";

interface Unreadable {
  errno?: number;
  detail: string;
}

interface FileAddon {
  readLimitsText(path: string): string | Unreadable;
  readGrantsText(path: string): string | Unreadable;
  jsonSyntaxFault(text: string): string;
}

/** Where in a file its limits block is. */
export interface LoadLimitsOptions {
  /** The top-level property that holds the block. Without it, the whole file is the block. */
  key?: string | undefined;
}

/**
 * Reads and parses a limits file, afresh on every call. Files over 16 MiB are refused.
 * @throws LimitsBlockMissingError if the file has no block under `key`.
 * @throws LimitsConfigError if the file cannot be read, is not JSON, or its block is refused.
 */
export function loadLimits(path: string | URL, { key }: LoadLimitsOptions = {}): ParsedLimits {
  const document = readJson(path, "readLimitsText");
  if (key === undefined) return parseLimits(document);
  if (typeof document !== "object" || document === null || Array.isArray(document) || !Object.hasOwn(document, key)) {
    throw new LimitsBlockMissingError(`${path} has no ${key} block`);
  }
  return parseLimits((document as Record<string, unknown>)[key]);
}

/**
 * Reads a grants file, afresh on every call. A file that does not exist holds no grants.
 * @throws LimitsConfigError if the file cannot be read for any other reason, is not JSON, or has the wrong shape.
 */
export function readGrants(path: string | URL): GrantsFile {
  return callWithTape("parseGrants", readJson(path, "readGrantsText"), String(path));
}

function readJson(path: string | URL, reader: "readLimitsText" | "readGrantsText"): unknown {
  const addon = native<FileAddon>();
  let text: string;
  try {
    const file: string = typeof path === "string" ? path : require("node:url").fileURLToPath(path);
    const read = addon[reader](file);
    if (typeof read !== "string") throw fileError(file, read);
    text = read;
  } catch (cause) {
    throw new LimitsConfigError(`cannot read ${String(path)}: ${(cause as Error).message}`, { cause });
  }
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new LimitsConfigError(`${path} is not JSON: ${addon.jsonSyntaxFault(text)}`, { cause });
  }
}

/** The error as `node:fs` would give it, with its `code`. */
function fileError(path: string, { errno, detail }: Unreadable): Error {
  if (errno === undefined) return new Error(detail);
  const { getSystemErrorMap }: typeof import("node:util") = require("node:util");
  const [code, description] = getSystemErrorMap().get(-errno) ?? ["UNKNOWN", detail];
  return Object.assign(new Error(`${code}: ${description}`), { code, errno: -errno, path });
}
