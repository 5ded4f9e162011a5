/** The most bytes that one UTF-16 unit takes. */
export const MAX_BYTES_PER_UNIT = 3;

/**
 * Writes `text` from `start` as UTF-8 that keeps lone surrogates, and gives the end. `TextEncoder` would replace them,
 * and calling it costs more than this does on a short name.
 */
export function encodeWtf8(text: string, bytes: Uint8Array, start: number): number {
  let at = start;
  for (let index = 0; index < text.length; index += 1) {
    const unit = text.charCodeAt(index);
    if (unit >= 0x80) return encodeRest(text.slice(index), bytes, at);
    bytes[at++] = unit;
  }
  return at;
}

const LEADING_BITS = [0, 0xc0, 0xe0, 0xf0];

function encodeRest(text: string, bytes: Uint8Array, start: number): number {
  let at = start;
  for (const character of text) {
    const point = character.codePointAt(0) as number;
    let following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes[at++] = (LEADING_BITS[following] as number) | (point >> (6 * following));
    while (following-- > 0) bytes[at++] = 0x80 | ((point >> (6 * following)) & 0x3f);
  }
  return at;
}
