// All of `./limits` that needs no zod.
export { LimitsConfigError } from "../generated/errors.js";
export * from "../generated/limits.js";
export type * from "../generated/limits-report.js";
export {
  type CheckOptions,
  checkLimits,
  parseLimits,
  type ResolveInput,
  resolveCapacity,
  resolveLimits,
  resolvePace,
  resolveShepherd,
} from "./block.js";
export * from "./gate.js";
export * from "./lift.js";
export * from "./report.js";
