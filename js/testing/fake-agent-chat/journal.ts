import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";

/**
 * A file of JSON lines that any number of processes append to. The kernel orders appends, so every reader sees the
 * same history, and there is no lock for a killed process to leave behind.
 */
export class Journal<Entry> {
  readonly #path: string;
  #offset = 0;

  constructor(path: string) {
    this.#path = path;
  }

  append(entry: Entry): void {
    // The first newline ends whatever a writer left unfinished when it was killed.
    this.#withFile("a", (file) => writeSync(file, `\n${JSON.stringify(entry)}\n`));
  }

  /** The entries that were completed since the last call. */
  readNew(): Entry[] {
    const unread = this.#withFile("a+", (file) => {
      const buffer = Buffer.allocUnsafe(fstatSync(file).size - this.#offset);
      return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, this.#offset));
    });
    const end = unread.lastIndexOf("\n") + 1;
    this.#offset += end;
    return unread
      .toString("utf8", 0, end)
      .split("\n")
      .filter(Boolean)
      .flatMap(unlessTorn<Entry>);
  }

  #withFile<T>(flags: string, use: (file: number) => T): T {
    const file = openSync(this.#path, flags);
    try {
      return use(file);
    } finally {
      closeSync(file);
    }
  }
}

function unlessTorn<Entry>(line: string): Entry[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}
