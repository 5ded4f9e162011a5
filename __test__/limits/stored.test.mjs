// People keep these files for years, so every release must read those in stored/. Add files there, but never edit one.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { limitsSchema } from "@titan-design/agent-dispatch/limits";
import { liftKey, loadLimits, readGrants, resolveLimits } from "@titan-design/agent-dispatch/limits/node";
import { now } from "./support.mjs";

const limitsFile = new URL("stored/limits-v1.json", import.meta.url);
const grantsFile = new URL("stored/grants-v1.json", import.meta.url);
const written = (file) => JSON.parse(readFileSync(file, "utf8"));

test("a version 1 block opens with nothing left out", () => {
  const noFaults = { closedPools: {}, closedProfiles: {}, closedSeats: {}, ignoredOverrides: [], ignoredSections: {} };
  assert.deepEqual(loadLimits(limitsFile), { limits: written(limitsFile), ...noFaults });
  assert.deepEqual(limitsSchema.parse(written(limitsFile)), written(limitsFile));
});

test("a grants file opens, and its keys still name their windows", () => {
  const { grants, asked } = written(grantsFile);
  assert.deepEqual(readGrants(grantsFile), { grants, asked, ignored: [] });
  assert.deepEqual(asked, [liftKey("agents", new Date("2030-01-01T12:00:00Z"))]);
});

test("together they mean what they always have", () => {
  const input = { pool: "agents", profile: "reviewer", seat: "night", now, answeredQuestions: new Set(["q-17"]) };
  const { limits } = resolveLimits(loadLimits(limitsFile), { ...input, grants: readGrants(grantsFile).grants });
  assert.deepEqual(
    Object.entries(limits.sources).map(([field, source]) => [field, limits[field], source]),
    [
      ["human_uses", true, "pool"],
      ["ceiling_five_hour", 96, "grant"],
      ["reserve_seven_day", 0, "override"],
      ["per_day_points", 50, "seat"],
      ["sonnet_band_points", 0, "profile"],
      ["dispatch_seven_day_points", 1.5, "defaults"],
      ["dispatch_five_hour_points", 9, "defaults"],
      ["pick_margin_five_hour", 5, "profile_pool"],
      ["present_ceiling_five_hour", 60, "defaults"],
      ["present_within_minutes", 20, "defaults"],
      ["per_run_points", 8, "seat"],
    ],
  );
  assert.deepEqual(limits.applied, ["override:launch", "grant:q-17"]);
});
