import type { FakeAgent, FakeAgentChanges, FakeAgentSeed } from "./types.js";

/** An agent without the fields that are worked out when the roster is read. */
export type StoredAgent = Omit<FakeAgent, "presence" | "retired">;

export const STATUS_OF_STATE = {
  spawning: "starting",
  live: "running",
  detached: "detached",
  exited: "finished",
  retired: "retired",
} as const;

/** Eight hex digits that look random and differ for each `count`. */
export const hexId = (count: number): string => (Math.imul(count, 0x9e3779b1) >>> 0).toString(16).padStart(8, "0");

export class Roster {
  #agents: StoredAgent[] = [];
  #added = 0;
  readonly #newest = new Map<string, StoredAgent>();

  newest(name: string): StoredAgent | undefined {
    return this.#newest.get(name);
  }

  add(seed: FakeAgentSeed, at: number): StoredAgent {
    this.#added += 1;
    const agent: StoredAgent = {
      name: seed.name,
      agentId: seed.agentId ?? hexId(this.#added),
      state: "spawning",
      status: "starting",
      profile: "",
      surface: "headless",
      model: null,
      cwd: "",
      sessionId: "",
      transcriptPath: null,
      transcriptExists: false,
      spawnedBy: "human",
      spawnedAt: new Date(at).toISOString(),
      launchedBy: null,
      account: null,
      generation: (this.newest(seed.name)?.generation ?? 0) + 1,
      teleportFrom: null,
      inferred: false,
      contextK: null,
      retireK: null,
      retireDue: null,
      worktree: "on-disk",
    };
    change(agent, { state: "live", ...seed }, at);
    this.#agents.push(agent);
    this.#newest.set(agent.name, agent);
    return agent;
  }

  remove(name: string): void {
    this.#agents = this.#agents.filter((agent) => agent.name !== name);
    this.#newest.delete(name);
  }

  rows(): FakeAgent[] {
    const connected = new Set(this.#agents.filter((agent) => agent.state === "live").map((agent) => agent.name));
    return this.#agents.map((agent) => ({
      ...agent,
      presence: connected.has(agent.name) ? "live" : agent.state === "exited" ? "exited" : "detached",
      ...(agent.state === "retired" && { retired: true }),
    }));
  }
}

/** Sets `changes` on an agent, after the fields that follow from a new state. */
export function change(agent: StoredAgent, changes: FakeAgentChanges, at: number): void {
  const { state } = changes;
  if (state !== undefined) {
    agent.status = STATUS_OF_STATE[state];
    if (state === "exited") agent.exitedAt = new Date(at).toISOString();
    else if (state !== "retired") delete agent.exitedAt;
    if (state !== "spawning" && agent.sessionId === "") {
      agent.sessionId = changes.sessionId ?? `${agent.agentId}-0000-4000-8000-000000000000`;
      agent.transcriptPath = `/transcripts/${agent.sessionId}.jsonl`;
      agent.transcriptExists = true;
    }
  }
  Object.assign(agent, changes);
}
