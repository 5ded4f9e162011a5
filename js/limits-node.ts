export { LimitsBlockMissingError } from "./generated/errors.js";
export * from "./limits/files.js";
export * from "./limits/index.js";
