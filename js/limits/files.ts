import { LimitsConfigError } from "../generated/errors.js";
import type { GrantsFile, ParsedLimits } from "../generated/limits.js";
import { checkOptions, messageOf } from "../options.js";
import { callWithTape } from "./tape.js";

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
export function loadLimits(path: string | URL, options?: LoadLimitsOptions): ParsedLimits {
  return readFile("loadLimits", path, checkOptions(options, TypeError).key);
}

/**
 * Reads a grants file, afresh on every call. A file that does not exist holds no grants.
 * @throws LimitsConfigError if the file cannot be read for any other reason, is not JSON, or has the wrong shape.
 */
export function readGrants(path: string | URL): GrantsFile {
  return readFile("readGrants", path);
}

function readFile<T>(reader: "loadLimits" | "readGrants", path: string | URL, key?: string): T {
  try {
    return callWithTape(reader, [typeof path === "string" ? path : pathOf(path), key]);
  } catch (error) {
    const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
    if (cause?.errno !== undefined) cause.code = require("node:util").getSystemErrorName(cause.errno);
    throw error;
  }
}

function pathOf(url: URL): string {
  try {
    return require("node:url").fileURLToPath(url);
  } catch (cause) {
    throw new LimitsConfigError(`cannot read a path that is no string or file URL: ${messageOf(cause)}`, { cause });
  }
}
