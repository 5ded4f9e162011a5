export * from "./policy.js";
export * from "./prompts.js";
