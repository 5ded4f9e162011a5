import { seeded } from "../support/index.mjs";

/** Characters on which JavaScript, Rust and the encodings between them disagree. `Š` and `怀` each hold a backtick's byte. */
export const AWKWARD = ["\ud83d", "\udc4d", "👍", "é", "Š", "怀", "\0", "\r", "\u0085", "\u00a0", "\u2028", "\u200b"];

/** Calls `check` with many texts joined from `pieces`, the same ones on every run. */
export function forTexts(pieces, most, check) {
  const random = seeded(1);
  const text = () => random.list(most, () => random.pick(pieces)).join("");
  for (let count = 0; count < 4000; count += 1) check(text(), { ...random, text });
}

export const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));
