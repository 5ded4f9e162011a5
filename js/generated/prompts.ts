// Generated from Rust by `npm run generate`. Do not edit.
import type { OperationKind, ProviderName, SourceDescriptor } from "./harness.js";

/**
 * What to assemble a prompt for.
 */
export type AssemblePromptOptions = {
  /**
   * Picks `operations/<operation>.md`.
   */
  operation: OperationKind;
  /**
   * Picks `sources/<kind>.md`, and is described in `userPrompt`. Only `absorb` needs one.
   */
  source?: SourceDescriptor | undefined;
  /**
   * Adds `sources/<kind>-<provider>.md`, if there is one.
   */
  provider?: ProviderName | undefined;
  /**
   * A folder of your own modules, used instead of the package's.
   */
  dir?: string | undefined;
};

/**
 * A prompt, as `run` takes it.
 */
export type PromptBundle = {
  /**
   * The system prompt, from the most general block to the most specific.
   */
  systemBlocks: Array<string>;
  /**
   * The task for this run.
   */
  userPrompt: string;
};
