// Lays out text for a person. Colour and wrapping are for a terminal only, so that a pipe gets one plain line for each row.

const COLOURS = { red: 31, green: 32, yellow: 33, bold: 1 };
const GAP = "  ";
const MIN_WRAPPED_WIDTH = 30;

/** A cell of a table. */
export type Cell = string | { text: string; colour: keyof typeof COLOURS };

/** Shows control characters as escapes, so that a name in a file cannot move the cursor or forge a line. */
export function printable(text: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, escaped);
}

/** Lines up the columns. The last one wraps under itself. */
export function table(rows: Cell[][]): string[] {
  const textOf = (cell: Cell) => printable(typeof cell === "string" ? cell : cell.text);
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  return rows.flatMap((row) => {
    const leading = row.slice(0, -1).map((cell, column) => paint(cell, textOf(cell).padEnd(widths[column] ?? 0)) + GAP);
    const indent = widths.slice(0, leading.length).reduce((sum, width) => sum + width + GAP.length, 0);
    const last = row.at(-1) ?? "";
    return wrap(textOf(last), indent).map((line, index) =>
      ((index === 0 ? leading.join("") : " ".repeat(indent)) + paint(last, line)).trimEnd(),
    );
  });
}

function paint(cell: Cell, text: string): string {
  // `hasColors` heeds NO_COLOR and TERM.
  if (typeof cell === "string" || !process.stdout.isTTY || !process.stdout.hasColors()) return text;
  return `\x1b[${COLOURS[cell.colour]}m${text}\x1b[0m`;
}

function wrap(text: string, indent: number): string[] {
  const width = process.stdout.isTTY ? process.stdout.columns - indent : 0;
  if (width < MIN_WRAPPED_WIDTH) return [text];
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, "g")) ?? [""];
}

/** Such as `1 error` or `no errors`. */
export function counted(count: number, noun: string): string {
  return `${count === 0 ? "no" : count} ${noun}${count === 1 ? "" : "s"}`;
}
