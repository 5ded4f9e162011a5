// Carries values to Rust and back as an array of numbers and their text. src/node/limits/tape/mod.rs gives the layout.
import { type Addon, addon } from "../addon.js";
import { LimitsConfigError } from "../generated/errors.js";
import { FIELD_KEYS, Kind, Layout, MAP_KEYS, readRecord, storeWord, WORDS } from "../generated/limits-tape.js";
import { encodeWtf8, MAX_BYTES_PER_UNIT } from "./wtf8.js";

/** The addon's functions that take a tape. Each gives the text of its answer, or the number of cells that it needs. */
type TapeFunction = {
  [Name in keyof Addon]: Parameters<Addon[Name]> extends [Uint32Array, Uint8Array] ? Name : never;
}[keyof Addon];

type Fields = Record<string, unknown>;

const KIND_MASK = (1 << Layout.KindBits) - 1;
const MAX_CHARACTERS = 32_000_000;
const MAX_KEPT_BYTES = 8 << 20;

const inheritedNames = new Set(Object.getOwnPropertyNames(Object.prototype));
const wordIndexes = new Map(WORDS.map((word, index) => [word, index]));
const isMapWord = WORDS.map((word) => MAP_KEYS.includes(word));
/** For each word, the one that came after it last time. Entries are alike, so this spares most look-ups. */
const followers = new Uint16Array(WORDS.length);

function tooLarge(): LimitsConfigError {
  return new LimitsConfigError(
    `limits refused: more than ${Layout.MaxCells / 2} values or ${MAX_CHARACTERS} characters`,
  );
}

class Tape {
  /** The cells, seen as doubles and as pairs of integers. */
  doubles = new Float64Array(512);
  halves = new Uint32Array(this.doubles.buffer);
  /** The text of a question. */
  bytes = new Uint8Array(4096);
  byteCount = 0;
  /** The text of an answer. */
  text = "";
  /** The next cell to write or read. */
  at = 0;
  lastWord = 0;

  grow(cells: number): void {
    const { halves } = this;
    this.doubles = new Float64Array(cells);
    this.halves = new Uint32Array(this.doubles.buffer);
    this.halves.set(halves);
  }

  growBytes(units: number): void {
    if (this.byteCount + units > MAX_CHARACTERS) throw tooLarge();
    const larger = new Uint8Array(2 * this.byteCount + MAX_BYTES_PER_UNIT * units);
    larger.set(this.bytes.subarray(0, this.byteCount));
    this.bytes = larger;
  }

  /** Leaves room for one more cell, which a number takes. */
  push(head: number, second: number): void {
    const { at } = this;
    if (at + 2 > this.doubles.length) {
      if (at >= Layout.MaxCells) throw tooLarge();
      this.grow(Math.min(2 * at, Layout.MaxCells + 1));
    }
    this.halves[2 * at] = head;
    this.halves[2 * at + 1] = second;
    this.at = at + 1;
  }

  write(value: unknown, depth: number): void {
    if (typeof value === "number") this.writeNumber(value);
    else if (typeof value === "string") this.writeText(value);
    else if (value === undefined) this.push(Kind.Undefined, 0);
    else if (value === null) this.push(Kind.Null, 0);
    else if (typeof value === "boolean") this.push(Kind.Boolean, value ? 1 : 0);
    else if (typeof value !== "object") this.push(Kind.Other, 0);
    else if (depth >= Layout.MaxDepth) this.push(Kind.TooDeep, 0);
    else if (Array.isArray(value)) this.writeArray(value, depth + 1);
    else this.writeShape(value as Fields, depth + 1);
  }

  writeNumber(value: number): void {
    this.push(Kind.Number, 1);
    this.doubles[this.at] = value;
    this.at += 1;
  }

  writeText(text: string): void {
    const start = this.byteCount;
    if (start + MAX_BYTES_PER_UNIT * text.length > this.bytes.length) this.growBytes(text.length);
    this.byteCount = encodeWtf8(text, this.bytes, start);
    this.push(((this.byteCount - start) << Layout.KindBits) | Kind.Text, start);
  }

  /** Tells whether an object under this key is a map. */
  writeKey(key: string): boolean {
    const guess = followers[this.lastWord] as number;
    const index = WORDS[guess] === key ? guess : wordIndexes.get(key);
    if (index === undefined) {
      this.writeText(key);
      return MAP_KEYS.includes(key);
    }
    followers[this.lastWord] = index;
    this.lastWord = index;
    this.push(Kind.Word, index);
    return isMapWord[index] as boolean;
  }

  writeArray(items: unknown[], depth: number): void {
    if (items.length > Layout.MaxCells) throw tooLarge();
    const start = this.at;
    this.push(Kind.Array, 0);
    let length = 0;
    for (; length < items.length; length += 1) this.write(items[length], depth);
    this.close(start, Kind.Array, length);
  }

  /** Inherited fields count, as they do for zod. */
  writeShape(shape: Fields, depth: number): void {
    const start = this.at;
    const kind = isPlain(shape) ? Kind.Object : Symbol.toStringTag in shape ? Kind.Opaque : Kind.Instance;
    this.push(kind, 0);
    if (kind === Kind.Opaque) return;
    const fields = kind === Kind.Object ? shape : fieldsOf(shape);
    let length = 0;
    for (const key in fields) {
      const value = fields[key];
      if (this.writeKey(key) && isMap(value)) this.writeMap(value, depth + 1);
      else this.write(value, depth);
      length += 1;
    }
    this.close(start, kind, length);
  }

  writeMap(map: Fields, depth: number): void {
    const start = this.at;
    this.push(Kind.Object, 0);
    const names = Object.keys(map);
    for (const name of names) {
      this.writeText(name);
      this.write(map[name], depth);
    }
    this.close(start, Kind.Object, names.length);
  }

  close(start: number, kind: Kind, length: number): void {
    this.halves[2 * start] = (length << Layout.KindBits) | kind;
    this.halves[2 * start + 1] = this.at - start - 1;
  }

  read(): unknown {
    const { at, halves } = this;
    const head = halves[2 * at] as number;
    const second = halves[2 * at + 1] as number;
    const length = head >>> Layout.KindBits;
    this.at = at + 1;
    switch (head & KIND_MASK) {
      case Kind.Word:
        return WORDS[second];
      case Kind.Number:
        this.at = at + 2;
        return this.doubles[at + 1];
      case Kind.Text:
        return this.text.slice(second, second + length);
      case Kind.Object:
        return this.readObject(length);
      case Kind.Array:
        return this.readArray(length);
      case Kind.Record:
        return readRecord(length, this);
      case Kind.Boolean:
        return second === 1;
      default:
        return null;
    }
  }

  readArray(length: number): unknown[] {
    const items = new Array(length);
    for (let index = 0; index < length; index += 1) items[index] = this.read();
    return items;
  }

  readObject(length: number): object {
    const object: Fields = {};
    for (let left = length; left > 0; left -= 1) {
      const { at, halves } = this;
      if (halves[2 * at] === Kind.Word) {
        this.at = at + 1;
        storeWord(object, halves[2 * at + 1] as number, this.read());
        continue;
      }
      const key = this.read() as string;
      const value = this.read();
      // Assigning a name such as `__proto__` would reach the prototype's own property.
      if (!inheritedNames.has(key)) object[key] = value;
      else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
    }
    return object;
  }
}

/** Whether `value` is an array short enough to cross. Walking a sparse one of any length would take minutes. */
export function fitsOnTape(value: unknown): value is readonly unknown[] {
  return Array.isArray(value) && value.length <= Layout.MaxCells;
}

export function isMap(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value) && isPlain(value);
}

/** Whether no class made `value`. Another realm has another `Object`, so the name decides. */
function isPlain(value: object): boolean {
  if (value.constructor === Object) return true;
  const maker: unknown = Object.getPrototypeOf(value)?.constructor;
  return typeof maker !== "function" || maker.name === "Object";
}

/** An instance's properties, with those that its class provides through getters. */
function fieldsOf(instance: Fields): Fields {
  const fields: Fields = Object.create(null);
  for (const key in instance) fields[key] = instance[key];
  for (const key of FIELD_KEYS) {
    if (key in instance && !(key in fields) && typeof instance[key] !== "function") fields[key] = instance[key];
  }
  return fields;
}

// A getter may call back into this module while its owner is being written, so a tape in use is never lent again.
let idle: Tape | undefined;

/** Calls a function of src/node/limits/calls.rs. The answer shares nothing with `args`, and Rust's `None` is `null`. */
export function callWithTape<T>(name: TapeFunction, args: unknown[]): T {
  const call = addon()[name];
  const tape = idle ?? new Tape();
  idle = undefined;
  for (;;) {
    tape.at = 0;
    tape.byteCount = 0;
    tape.write(args, 0);
    const answer = call(tape.halves, tape.bytes);
    if (typeof answer === "string") {
      tape.at = 0;
      tape.text = answer;
      const result = tape.read();
      if (tape.doubles.byteLength + tape.bytes.length <= MAX_KEPT_BYTES) idle = tape;
      return result as T;
    }
    // The part of the answer that did fit has overwritten the question.
    tape.grow(answer);
  }
}

/** How a `Date` from any realm crosses: in milliseconds since 1970, or `NaN` for anything else. */
export function epochMs(date: unknown): number {
  try {
    return Date.prototype.getTime.call(date);
  } catch {
    return Number.NaN;
  }
}

export function optionalEpochMs(date: unknown): number | undefined {
  return date === undefined ? undefined : epochMs(date);
}
