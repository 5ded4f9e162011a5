import { join } from "node:path";
import { addon } from "./addon.js";
import type { SubagentSpec } from "./generated/harness.js";
import type { AssemblePromptOptions, PromptBundle } from "./generated/prompts.js";
import { hostFolder } from "./host.js";

export type { AssemblePromptOptions, PromptBundle };

/**
 * Layers the modules for an operation and its source into `systemBlocks`, and describes the source in `userPrompt`.
 *
 * @throws `AgentInvalidArgumentError` for a bad option, or a module that cannot be read.
 */
export function assemblePrompt(options: AssemblePromptOptions): PromptBundle {
  return JSON.parse(addon().assemblePrompt(options, join(__dirname, "..", "prompts"), hostFolder()));
}

/** The name of a ready-made subagent. */
export type SubagentRole = "reviewer" | "researcher" | "scout";

/** Ready-made subagents for wiki work, none of which can write. Spread one to change it, say to give it a `model`. */
export const SUBAGENT_ROLES: Readonly<Record<SubagentRole, Readonly<SubagentSpec>>> = Object.freeze({
  reviewer: frozen({
    description: "Checks changed wiki pages against the code. Tell it which pages changed.",
    prompt:
      "You review changes to the wiki in .almanac/. Check each claim on the pages you are given against the code. " +
      "Report what is false, unsupported, already said on another page or not worth keeping, and any broken link or " +
      "leaked secret. Put the worst first, each with its page and your evidence. If the pages are sound, say so.",
    toolIntents: ["readRepo", "searchRepo"],
  }),
  researcher: frozen({
    description: "Answers one question about the code or a source in depth, with references.",
    prompt:
      "You answer one question about this repository. Follow the code, its tests and its history until you know. " +
      "Give the answer first, then the files and wiki pages that support it. Keep what you saw apart from what you " +
      "infer, and say what you could not find.",
    toolIntents: ["readRepo", "searchRepo", "readOnlyShell"],
  }),
  scout: frozen({
    description: "Surveys a wide area quickly, and says what deserves a closer look.",
    prompt:
      "You survey part of this repository quickly. List and search more than you read. Return a short map: the main " +
      "parts, the paths where each begins, and the few places that deserve a closer look, with a reason for each.",
    toolIntents: ["readRepo", "searchRepo", "readOnlyShell"],
    effort: "low",
  }),
});

function frozen(spec: SubagentSpec): Readonly<SubagentSpec> {
  Object.freeze(spec.toolIntents);
  return Object.freeze(spec);
}
