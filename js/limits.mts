// The schemas are built with zod's ES module, which an importer's own schemas use. The rest is the CommonJS module's,
// so there is one set of classes. It is listed by name because `export *` would also pass on `__esModule`.
export * from "./generated/limits-schemas.mjs";
export type * from "./limits/index.js";
export {
  BOOKKEEPING_REASON,
  BRIEF_GATES,
  CAP_KINDS,
  checkLimits,
  grantFromAnswer,
  LIMIT_BOUNDS,
  LIMIT_DEFAULTS,
  LimitsConfigError,
  liftKey,
  liftQuestion,
  limitsReport,
  PACE_DEFAULTS,
  PACE_MODES,
  parseLimits,
  resolveCapacity,
  resolveLimits,
  resolvePace,
  resolveShepherd,
} from "./limits/index.js";
