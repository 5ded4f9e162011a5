// Generated from Rust by `npm run generate`. Do not edit.

export type Finding = {
  check: Check;
  ok: boolean;
  /**
   * What was seen.
   */
  detail: string;
  /**
   * What to do about a failure.
   */
  fix: string | null;
};

/**
 * What a finding is about.
 */
export type Check = "launcher" | "writes" | "sandbox" | "cleanUp";
