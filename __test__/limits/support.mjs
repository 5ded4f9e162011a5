import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseLimits } from "@titan-design/agent-dispatch/limits";
import { scratch } from "../support/index.mjs";

export const HOUR = 3_600_000;
export const now = new Date("2030-01-01T10:00:00Z");
export const after = (ms) => new Date(now.getTime() + ms);

export const pool = (changes) => ({
  config_dir: "/srv/claude/main",
  ceiling_five_hour: 80,
  reserve_seven_day: 10,
  lift: { ceiling_five_hour: 95, ask: "owner" },
  ...changes,
});

export const block = (changes) => ({ version: 1, pools: { main: pool() }, ...changes });
export const parsedBlock = (changes) => parseLimits(block(changes));

export const freeze = (changes) => ({
  ceiling_five_hour: 0,
  until: after(HOUR).toISOString(),
  decision: "freeze",
  ...changes,
});

export const grant = (changes) => ({
  pool: "main",
  ceiling_five_hour: 90,
  until: after(HOUR).toISOString(),
  question: "q1",
  ...changes,
});

/** A report's input with one seat, `lead`. */
export function planOf(changes) {
  const role = { cap: 2, used: 0, hand: 0 };
  const seat = {
    seat: "lead",
    refusals: [],
    roles: { implementers: role, reviewers: role, planners: role },
    supply: { ready: 0, waiting: 0, readyAgesMinutes: [] },
    pools: [],
    worktrees: { active: {} },
    ...changes,
  };
  return { seats: [seat], liveAgents: [], dispositionsStamped: false };
}

export function fileHolding(t, content) {
  const path = join(scratch(t), "limits.json");
  writeFileSync(path, content);
  return path;
}

export const reading = (changes) => ({ fiveHour: 0, sevenDay: 0, at: now, ...changes });
