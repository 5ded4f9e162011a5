export * from "./generated/limits-schemas.js";
export * from "./limits/index.js";
