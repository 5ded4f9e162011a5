import { addon } from "../addon.js";
import {
  type PrefixSection,
  type PrefixViolation,
  type StablePrefix,
  type StablePrefixOptions,
  type TouchPoint,
  UNITS_PER_TOKEN,
} from "../generated/brief.js";
import { PrefixLintError } from "../generated/errors.js";

/**
 * Wraps untrusted text, such as a CI log, in a code fence that it cannot close, under a line saying that it is data.
 * Throws `RangeError` unless `label` is ASCII letters, digits, spaces, `_`, `.` and `-`, starting with a letter or digit.
 */
export function dataFence(label: string, text: string): string {
  const [before, after] = addon().fenceAround(label, text);
  return before + text + after;
}

/**
 * The parsed body of the last closed `json` code block in `text`, or `undefined` if there is none. A block quoted inside
 * a longer fence does not count. Throws `SyntaxError` if that last block is not JSON.
 */
export function lastFencedJson(text: string): unknown {
  const body = addon().lastJsonBody(text);
  return body === null ? undefined : JSON.parse(text.slice(...body));
}

/** Finds text that would make a prompt prefix differ between agents: the first match of each rule in each section. */
export function lintPrefixSections(
  sections: readonly PrefixSection[],
  options?: StablePrefixOptions,
): PrefixViolation[] {
  return JSON.parse(addon().lintPrefixSections(sections, options));
}

/** Joins sections into a prompt prefix with its hash. Throws `PrefixLintError` if {@link lintPrefixSections} objects. */
export function stablePrefix(sections: readonly PrefixSection[], options?: StablePrefixOptions): StablePrefix {
  const result = addon().stablePrefix(sections, options);
  if (typeof result === "string") throw new PrefixLintError(JSON.parse(result));
  return { text: result[0], hash: result[1] };
}

/** A rough token count: a quarter of the text's length, rounded up. */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / UNITS_PER_TOKEN);
}

/**
 * The part of a Markdown plan about `slice`: the first section whose heading mentions it, or else every paragraph and
 * table row that does, or else null.
 */
export function planSliceExcerpt(plan: string, slice: string): string | null {
  return addon().planSliceExcerpt(plan, slice);
}

/** The first `limit` distinct paths that `text` names in backticks, such as `src/retry.ts:20`. None contains `..`. */
export function touchPointsIn(text: string, limit: number): TouchPoint[] {
  return JSON.parse(addon().touchPointsIn(text, limit));
}
