import type { LimitsLedger, LimitsPlanInput, LimitsReport } from "../generated/limits-report.js";
import { native } from "../native.js";

/** Gives the moment of a report. */
export type LimitsClock = () => Date;

interface ReportAddon {
  limitsReport(plan: unknown, ledger: unknown, iso: string, epochMs: number, parse: typeof Date.parse): string;
}

/** What holds each seat back, from one planning pass and the claim ledger. `clock` is called once. */
export function limitsReport(plan: LimitsPlanInput, ledger: LimitsLedger, clock: LimitsClock): LimitsReport {
  const now = clock();
  return JSON.parse(native<ReportAddon>().limitsReport(plan, ledger, now.toISOString(), now.getTime(), Date.parse));
}
