// `limits check` and `limits show`.
import type { ResolvedLimits } from "../generated/limits.js";
import { checkLimits, resolveLimits } from "../limits/block.js";
import { loadLimits } from "../limits/files.js";
import { type AdmitResult, admit, type PoolUsage } from "../limits/gate.js";
import { type Cell, counted, printable, table } from "./terminal.js";
import { type Arguments, UsageError, type Verb } from "./verb.js";

const USAGE_OPTIONS = ["five-hour", "seven-day", "started", "spent-today", "spent-this-run"];

const load = (given: Arguments) => loadLimits(given.get("file") as string, { key: given.get("key") });

export const limitsCheck: Verb = {
  words: ["limits", "check"],
  operands: ["file"],
  options: ["key"],
  run(given) {
    const findings = checkLimits(load(given), { now: new Date(), strict: true });
    const errors = findings.filter(({ severity }) => severity === "error");
    const warnings = findings.filter(({ severity }) => severity === "warning");
    const rows = [...errors, ...warnings].map(({ severity, message }): Cell[] => [
      { text: severity, colour: severity === "error" ? "red" : "yellow" },
      message,
    ]);
    const total = `${given.get("file")}: ${counted(errors.length, "error")}, ${counted(warnings.length, "warning")}`;
    const lines = rows.length > 0 ? [...table(rows), "", printable(total)] : [printable(total)];
    return { ok: errors.length === 0, data: { findings }, lines };
  },
};

export const limitsShow: Verb = {
  words: ["limits", "show"],
  operands: ["file"],
  options: ["key", "pool", "profile", "seat", ...USAGE_OPTIONS],
  run(given) {
    const pool = given.get("pool");
    if (pool === undefined) throw new UsageError("limits show needs --pool");
    const spawn = { pool, profile: given.get("profile"), seat: given.get("seat"), now: new Date() };
    const usage = usageFrom(given, spawn.now);
    const parsed = load(given);
    const resolved = resolveLimits(parsed, spawn);
    const answer = admit(parsed, { ...spawn, ...usage });
    // With no figures, the gate's answer is news only if no figures could open it.
    const verdict = usage === undefined && !answer.open && answer.code === "no_reading" ? undefined : answer;
    const limits = resolved.open ? resolved.limits : undefined;

    const lines = limits ? describeLimits(limits) : [];
    if (limits && verdict) lines.push("");
    if (verdict) lines.push(...table([describeVerdict(verdict)]));
    return { ok: verdict?.open ?? true, data: { limits, verdict }, lines };
  },
};

function usageFrom(given: Arguments, at: Date): PoolUsage | undefined {
  const figures = USAGE_OPTIONS.map((name) => figure(name, given.get(name)));
  if (figures.every((each) => each === undefined)) return undefined;
  const [fiveHour, sevenDay, started, spentToday, spentThisRun] = figures;
  if (fiveHour === undefined || sevenDay === undefined) {
    throw new UsageError("the gate needs both --five-hour and --seven-day");
  }
  return { reading: { fiveHour, sevenDay, at }, started, spentToday, spentThisRun };
}

function figure(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^(\d+\.?\d*|\.\d+)%?$/.test(text)) throw new UsageError(`--${name} takes a number such as 42.5, not "${text}"`);
  return Number.parseFloat(text);
}

function describeLimits(limits: ResolvedLimits): string[] {
  const { pool, config_dir, lift, band_fallback, context_tokens, applied, clamped, sources } = limits;
  const facts = { pool, config_dir, lift: lift && `up to ${lift.ceiling_five_hour}`, band_fallback, context_tokens };
  const about = Object.entries({ ...facts, applied: applied.join(", ") || null }).flatMap(([name, value]) =>
    value === null ? [] : [[name, String(value)]],
  );
  const heading = ["LIMIT", "VALUE", "SET BY"].map((text): Cell => ({ text, colour: "bold" }));
  const rows = (Object.keys(sources) as (keyof typeof sources)[]).map((field) => [
    field,
    String(limits[field] ?? "none"),
    sources[field] + (clamped.includes(field) ? ", clamped" : ""),
  ]);
  return [...table(about), "", ...table([heading, ...rows])];
}

function describeVerdict(verdict: AdmitResult): Cell[] {
  if (!verdict.open) {
    const { code, reason } = verdict;
    return [{ text: "closed", colour: "red" }, code === "closed" ? reason : `${code}: ${reason}`];
  }
  const { headroom, inBand, limits } = verdict;
  const [fiveHour, sevenDay] = [headroom.fiveHour, headroom.sevenDay].map((points) => Number(points.toFixed(3)));
  const fallback = limits.band_fallback === null ? "a cheaper model" : `the profile ${limits.band_fallback}`;
  const band = inBand ? `, which is in the band: use ${fallback}` : "";
  return [{ text: "open", colour: "green" }, `${fiveHour} five-hour and ${sevenDay} seven-day points are left${band}`];
}
