// All of `./limits` that needs no zod.
export { LimitsConfigError } from "../generated/errors.js";
export * from "../generated/limits.js";
export type * from "../generated/limits-report.js";
export * from "./block.js";
export * from "./lift.js";
export * from "./report.js";
