// Generated from Rust by `npm run generate`. Do not edit.

export type Finding = { check: Check; ok: boolean; detail: string; fix: string | null };

export type Check = "launcher" | "writes" | "sandbox" | "cleanUp";
