// Carries values to Rust and back as an array of numbers and one string. src/limits/tape/mod.rs gives the layout.
import { LimitsConfigError } from "../generated/errors.js";
import { Kind, storeWord, WORDS } from "../generated/limits-tape.js";
import { native } from "../native.js";

type TapeFunction =
  | "parseLimits"
  | "parseGrants"
  | "overridesForPool"
  | "resolveLimits"
  | "checkLimits"
  | "resolveCapacity"
  | "resolveShepherd"
  | "resolvePace"
  | "liftKey"
  | "liftQuestion"
  | "grantFromAnswer";

/** Each gives the text of its answer, or the number of cells that the answer needs. */
type TapeAddon = Record<TapeFunction, (cells: Float64Array, text: string, path?: string) => string | number>;

const KIND_BITS = 4;
const KIND_MASK = (1 << KIND_BITS) - 1;
/** No shape is this deep, so what lies deeper, a cycle included, is refused without being looked at. */
const MAX_DEPTH = 7;
const MAX_VALUES = 4_000_000;
const MAX_CHARACTERS = 32_000_000;
const MAX_KEPT_CELLS = 1 << 19;

const wordIndexes = new Map(WORDS.map((word, index) => [word, index]));

function tooLarge(): LimitsConfigError {
  return new LimitsConfigError(`limits refused: more than ${MAX_VALUES} values or ${MAX_CHARACTERS} characters`);
}

class Tape {
  cells = new Float64Array(1024);
  text = "";
  at = 0;

  grow(needed: number): void {
    const larger = new Float64Array(needed);
    larger.set(this.cells);
    this.cells = larger;
  }

  push(head: number, second: number): void {
    const { at } = this;
    if (at >= this.cells.length) {
      if (at >= 2 * MAX_VALUES) throw tooLarge();
      this.grow(Math.min(2 * at, 2 * MAX_VALUES));
    }
    this.cells[at] = head;
    this.cells[at + 1] = second;
    this.at = at + 2;
  }

  writeText(text: string): void {
    const start = this.text.length;
    if (start + text.length > MAX_CHARACTERS) throw tooLarge();
    this.push((text.length << KIND_BITS) | Kind.Text, start);
    this.text += text;
  }

  writeKey(key: string): void {
    const index = wordIndexes.get(key);
    if (index === undefined) this.writeText(key);
    else this.push(Kind.Word, index);
  }

  write(value: unknown, depth: number): void {
    if (typeof value === "number") this.push(Kind.Number, value);
    else if (typeof value === "string") this.writeText(value);
    else if (value === undefined) this.push(Kind.Undefined, 0);
    else if (value === null) this.push(Kind.Null, 0);
    else if (typeof value === "object") this.writeContainer(value as Record<string, unknown>, depth + 1);
    else if (typeof value === "boolean") this.push(Kind.Boolean, value ? 1 : 0);
    else this.push(Kind.Other, 0);
  }

  writeContainer(value: Record<string, unknown>, depth: number): void {
    const start = this.at;
    const kind = Array.isArray(value) ? Kind.Array : isPlain(value) ? Kind.Object : Kind.Instance;
    let length = 0;
    this.push(kind, start + 2);
    if (depth > MAX_DEPTH) return;
    if (Array.isArray(value)) {
      for (; length < value.length; length += 1) this.write(value[length], depth);
    } else {
      const source = kind === Kind.Object ? value : fieldsOf(value);
      for (const key in source) {
        this.writeKey(key);
        this.write(source[key], depth);
        length += 1;
      }
    }
    this.cells[start] = (length << KIND_BITS) | kind;
    this.cells[start + 1] = this.at;
  }

  read(): unknown {
    const head = this.cells[this.at] as number;
    const second = this.cells[this.at + 1] as number;
    const length = head >>> KIND_BITS;
    this.at += 2;
    switch (head & KIND_MASK) {
      case Kind.Word:
        return WORDS[second];
      case Kind.Number:
        return second;
      case Kind.Text:
        return this.text.slice(second, second + length);
      case Kind.Object:
        return this.readObject(length);
      case Kind.Array:
        return this.readArray(length);
      case Kind.Boolean:
        return second === 1;
      default:
        return null;
    }
  }

  readArray(length: number): unknown[] {
    const items = [];
    while (items.length < length) items.push(this.read());
    return items;
  }

  readObject(length: number): object {
    const object: Record<string, unknown> = {};
    for (let left = length; left > 0; left -= 1) {
      if (this.cells[this.at] === Kind.Word) {
        const index = (this.cells[this.at + 1] as number) | 0;
        this.at += 2;
        storeWord(object, index, this.read());
        continue;
      }
      const key = this.read() as string;
      const value = this.read();
      if (key !== "__proto__") object[key] = value;
      else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
    }
    return object;
  }
}

/** Whether no class made `value`. Another realm has another `Object`, so the name decides. */
function isPlain(value: object): boolean {
  if (value.constructor === Object) return true;
  const maker: unknown = Object.getPrototypeOf(value)?.constructor;
  return typeof maker !== "function" || maker.name === "Object";
}

/** An instance's properties, with those that its class provides through getters. */
function fieldsOf(instance: Record<string, unknown>): Record<string, unknown> {
  const fields: Record<string, unknown> = Object.create(null);
  if (ArrayBuffer.isView(instance) && instance.byteLength > MAX_VALUES) throw tooLarge();
  for (const key in instance) fields[key] = instance[key];
  for (const word of WORDS) {
    if (word in instance && !(word in fields) && typeof instance[word] !== "function") fields[word] = instance[word];
  }
  return fields;
}

// A getter may call back into this module while its owner is being written, so a tape in use is never lent again.
let idle: Tape | undefined;

/** Calls one of Rust's limits functions. The answer shares nothing with `value`, and Rust's `None` is `null`. */
export function callWithTape<T>(name: TapeFunction, value: unknown, path?: string): T {
  const call = native<TapeAddon>()[name];
  const tape = idle ?? new Tape();
  idle = undefined;
  for (;;) {
    tape.at = 0;
    tape.text = "";
    tape.write(value, 0);
    const answer = call(tape.cells, tape.text, path);
    if (typeof answer === "string") {
      tape.at = 0;
      tape.text = answer;
      const result = tape.read();
      if (tape.cells.length <= MAX_KEPT_CELLS) idle = tape;
      return result as T;
    }
    // The part of the answer that did fit has overwritten the question.
    tape.grow(answer);
  }
}
