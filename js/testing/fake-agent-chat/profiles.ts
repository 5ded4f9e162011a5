import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The keys that the broker requires of a profile. */
export interface Profile {
  model: string;
  allowedTools: string[];
  isolation: string;
  surface: string;
}

export const DEFAULT_PROFILE: Profile = {
  model: "sonnet",
  allowedTools: ["Read"],
  isolation: "worktree",
  surface: "headless",
};

export const SURFACES = ["headless", "iterm-pane", "iterm-tab", "iterm-window"];

const BUILT_IN = ["explorer", "reviewer", "implementer", "peer", "planner"];

export function isProfileName(name: string): boolean {
  return /^[^/\\\p{Cc}]{1,128}$/u.test(name) && !name.includes("..");
}

/** The profile of that name, or the broker's reason for refusing it. A file hides a built-in, even when it is broken. */
export function findProfile(folder: string, name: string): Profile | string {
  if (!isProfileName(name)) return `invalid profile name "${name}"`;
  const file = join(folder, `${name}.json`);
  if (!existsSync(file)) {
    if (BUILT_IN.includes(name)) return { ...DEFAULT_PROFILE, surface: "iterm-pane" };
    const installed = readdirSync(folder).flatMap((each) => (each.endsWith(".json") ? [each.slice(0, -5)] : []));
    return `no profile named "${name}"; known: ${[...new Set([...BUILT_IN, ...installed])].join(", ")}`;
  }
  try {
    const profile = JSON.parse(readFileSync(file, "utf8"));
    const missing = Object.keys(DEFAULT_PROFILE).find((key) => profile[key] === undefined);
    if (missing !== undefined) return `profile "${name}" at ${file} has no ${missing}`;
    return SURFACES.includes(profile.surface) ? profile : `profile "${name}" at ${file} has an unknown surface`;
  } catch {
    return `profile "${name}" at ${file} is not a JSON object`;
  }
}
