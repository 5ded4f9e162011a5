// Generated from Rust by `npm run generate`. Do not edit.

/** One agent in the roster. */
export type AgentRow = {
  /** The agent's name. A retired agent gives it up, so it can repeat in a lineage. */
  name: string;
  /** Names one agent for good. */
  agentId: string;
  /** Where it is in its life. */
  state: "spawning" | "live" | "detached" | "exited" | "retired" | (string & {});
  /** `live` while a connection holds the name, even if that connection is a later agent's. */
  presence: "live" | "detached" | "exited" | (string & {});
  /** A summary for people, which also tells `finished` from `failed`. */
  status: "starting" | "running" | "reconnecting" | "detached" | "finished" | "failed" | "retired" | (string & {});
  /** The profile it was started with. */
  profile: string;
  /** Where it shows, such as `headless`. */
  surface: string;
  /** Its working folder. */
  cwd: string;
  /** Its Claude session. Empty until it has started. */
  sessionId: string;
  /** Its place among the agents that have had this name. */
  generation: number;
  /** The model it runs on. */
  model?: string | null;
  /** The path of its transcript. */
  transcriptPath?: string | null;
  /** Whether that transcript is on disk. */
  transcriptExists?: boolean;
  /** Who started it, such as `human`. */
  spawnedBy?: string | null;
  /** The account that pays for it. */
  account?: string | null;
  /** The agent that it was teleported from. */
  teleportFrom?: string | null;
  /** The agent whose work it took over. `null` means none, and an absent key means unknown. */
  predecessor?: string | null;
  /** Whether it has been retired. */
  retired?: boolean;
  /** When it exited, as an ISO time. */
  exitedAt?: string | null;
};

/** How many rows each chunk holds, but for the last. */
export const ROWS_PER_CHUNK = 32;

export type PackedRows = [chunks: string[], lengths: Int32Array];

export function unpackRows([chunks, lengths]: PackedRows): AgentRow[] {
  const rows: AgentRow[] = [];
  let chunk = "";
  let offset = 0;
  let index = 0;
  let length: number;
  const next = (): number => lengths[index++] as number;
  const cut = (units: number): string => {
    offset += units;
    return chunk.slice(offset - units, offset);
  };
  while (index < lengths.length) {
    if (rows.length % ROWS_PER_CHUNK === 0) {
      chunk = chunks[rows.length / ROWS_PER_CHUNK] as string;
      offset = 0;
    }
    const row: AgentRow = {
      name: cut(next()),
      agentId: cut(next()),
      state: cut(next()),
      presence: cut(next()),
      status: cut(next()),
      profile: cut(next()),
      surface: cut(next()),
      cwd: cut(next()),
      sessionId: cut(next()),
      generation: Number(cut(next())),
    };
    length = next();
    if (length !== -1) row.model = length === -2 ? null : cut(length);
    length = next();
    if (length !== -1) row.transcriptPath = length === -2 ? null : cut(length);
    length = next();
    if (length !== -1) row.transcriptExists = length === -4;
    length = next();
    if (length !== -1) row.spawnedBy = length === -2 ? null : cut(length);
    length = next();
    if (length !== -1) row.account = length === -2 ? null : cut(length);
    length = next();
    if (length !== -1) row.teleportFrom = length === -2 ? null : cut(length);
    length = next();
    if (length !== -1) row.predecessor = length === -2 ? null : cut(length);
    length = next();
    if (length !== -1) row.retired = length === -4;
    length = next();
    if (length !== -1) row.exitedAt = length === -2 ? null : cut(length);
    rows.push(row);
  }
  return rows;
}
