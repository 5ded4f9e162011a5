// Makes the rows of asynchronous calls, a few at a time. A roster of thousands of rows, or hundreds of callers who
// each want their own copy of one, would otherwise stall the event loop.
import { addon, type External } from "../addon.js";
import { type AgentRow, ROWS_PER_CHUNK, unpackRows } from "../generated/roster.js";

/** Rows that wait in Rust. Two offers with one serial hold the same rows. */
export type RosterOffer = [serial: number, chunkCount: number, roster: External<"HeldRoster">];

/** About half a millisecond's work. */
const ROWS_PER_TURN = 32 * ROWS_PER_CHUNK;

let rowsThisTurn = 0;
let queue: Promise<unknown> = Promise.resolve();

/** Runs `work` after the work before it, so that only one caller makes rows in a turn. */
function enqueue<T>(work: () => Promise<T>): Promise<T> {
  const result = queue.then(work);
  // The queue must not keep a result alive, nor fail with it.
  const forget = (): void => {};
  queue = result.then(forget, forget);
  return result;
}

/** Joins what `make` gives for each part of up to `ROWS_PER_TURN` rows. */
async function inParts(count: number, make: (start: number, end: number) => AgentRow[]): Promise<AgentRow[]> {
  const rows: AgentRow[] = [];
  for (let start = 0; start < count; start += ROWS_PER_TURN) {
    if (rowsThisTurn >= ROWS_PER_TURN) {
      await new Promise((resolve) => addon().onNextTurn(resolve));
      rowsThisTurn = 0;
    }
    const part = make(start, start + ROWS_PER_TURN);
    rowsThisTurn += part.length;
    rows.push(...part);
  }
  return rows;
}

/** The rows on offer. */
export async function takeRows([, chunkCount, roster]: RosterOffer): Promise<AgentRow[]> {
  const fetchPart = (start: number, end: number): AgentRow[] =>
    unpackRows(addon().fetchRows(roster, start / ROWS_PER_CHUNK, end / ROWS_PER_CHUNK));
  try {
    // A single row, as most of the client's methods give, need not wait behind whole rosters.
    if (chunkCount <= 1) return fetchPart(0, ROWS_PER_CHUNK);
    return await enqueue(() => inParts(chunkCount * ROWS_PER_CHUNK, fetchPart));
  } finally {
    addon().releaseRows(roster);
  }
}

/** As `takeRows`, but a roster that is offered again is not unpacked again. Callers get copies, which share strings. */
export function sharingRows(): (offer: RosterOffer) => Promise<AgentRow[]> {
  let latest: { serial: number; rows: Promise<AgentRow[]> } | undefined;
  return async (offer) => {
    const [serial, , roster] = offer;
    if (latest?.serial === serial) addon().releaseRows(roster);
    else latest = { serial, rows: takeRows(offer) };
    const rows = await latest.rows;
    return enqueue(() => inParts(rows.length, (start, end) => rows.slice(start, end).map((row) => ({ ...row }))));
  };
}
