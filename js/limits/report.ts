import { addon } from "../addon.js";
import type { LimitsLedger, LimitsPlanInput, LimitsReport } from "../generated/limits-report.js";
import { checkFunction } from "../options.js";
import { epochMs } from "./tape.js";

/** Gives the moment of a report. */
export type LimitsClock = () => Date;

/** What holds each seat back, from one planning pass and the claim ledger. `clock` is called once. */
export function limitsReport(plan: LimitsPlanInput, ledger: LimitsLedger, clock: LimitsClock): LimitsReport {
  checkFunction(clock, TypeError, "clock");
  const now = epochMs(clock());
  if (Number.isNaN(now)) throw new RangeError("limitsReport: clock did not give a valid Date");
  return JSON.parse(addon().limitsReport(plan, ledger, new Date(now).toISOString(), now, Date.parse));
}
