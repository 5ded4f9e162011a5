// Generated from Rust by `npm run generate`. Do not edit.

/** How many tokens a boot packet may take, unless `options.budget` says otherwise. */
export const BOOT_PACKET_BUDGET: number = 6000;

/** The sections of a boot packet, most important first. The last ones are dropped to fit the budget. */
export const DEFAULT_BOOT_PRIORITY: readonly BootSectionId[] = ["git", "task", "plan", "touchPoints", "readiness"];

/** The UTF-16 units that `estimateTokens` counts as one token. */
export const UNITS_PER_TOKEN: number = 4;

/**
 * One part of a stable prefix.
 */
export type PrefixSection = {
  /**
   * Its heading.
   */
  name: string;
  /**
   * Its body, which is trimmed.
   */
  text: string;
};

/**
 * Text in a prefix that would differ from one agent to the next.
 */
export type PrefixViolation = {
  /**
   * The section's name.
   */
  section: string;
  /**
   * `agent name`, `worktree path`, `ISO date`, `40-hex sha` or `<spawner> fill-in`.
   */
  rule: string;
  /**
   * The first text in the section that breaks the rule.
   */
  match: string;
};

/**
 * A prefix that passed the lint.
 */
export type StablePrefix = {
  /**
   * The sections, each under a `##` heading.
   */
  text: string;
  /**
   * The SHA-256 of `text` as UTF-8, in hex.
   */
  hash: string;
};

/**
 * What else to look for in a stable prefix.
 */
export type StablePrefixOptions = {
  /**
   * The agent's own name, which must not appear.
   */
  agentName?: string | undefined;
};

/**
 * What an agent would otherwise spend its first turns looking up.
 */
export type BootPacket = {
  /**
   * The Markdown to put in the brief.
   */
  text: string;
  /**
   * The size of `text`.
   */
  tokens: number;
  /**
   * The sections in `text`, in order.
   */
  sections: Array<BootSection>;
  /**
   * The sections that could not be read, then those dropped to fit the budget.
   */
  omitted: Array<{
    /**
     * The section that is not there.
     */
    id: BootSectionId;
    /**
     * Why not.
     */
    reason: string;
  }>;
};

/**
 * One section as it appears in the packet.
 */
export type BootSection = {
  /**
   * Which section this is.
   */
  id: BootSectionId;
  /**
   * Its heading, without the `##`.
   */
  title: string;
  /**
   * Its heading and body.
   */
  text: string;
  /**
   * The size of `text`.
   */
  tokens: number;
  /**
   * Whether its end was cut to fit its cap.
   */
  truncated: boolean;
};

/**
 * A section of a boot packet.
 */
export type BootSectionId = "git" | "task" | "plan" | "touchPoints" | "readiness";

/**
 * Where a checkout stood at one moment.
 */
export type GitState = {
  /**
   * When this was read, in ISO form.
   */
  capturedAt: string;
  /**
   * The branch that the work will land on.
   */
  baseRef: string;
  /**
   * The commit that `baseRef` names.
   */
  baseSha: string;
  /**
   * The commit that is checked out.
   */
  headSha: string;
  /**
   * One line for each commit that the base lacks.
   */
  ahead: Array<string>;
  /**
   * One line for each commit of the base that names the task.
   */
  landed: Array<string>;
  /**
   * Open pull requests that name the task, if they were looked up.
   */
  openPrs?: Array<string>;
};

/**
 * What the caller knows about building the repository.
 */
export type ReadinessFacts = {
  /**
   * The command that checks a change. Without it, the scripts in `package.json` are listed.
   */
  verify?: string | undefined;
};

/**
 * A task, as the caller's tracker has it.
 */
export type TaskCard = {
  /**
   * Its id in the tracker.
   */
  id: string;
  /**
   * Its one-line summary.
   */
  title?: string;
  /**
   * Its state, in the tracker's words.
   */
  status?: string;
  /**
   * Its size, in the tracker's units.
   */
  estimate?: string | number;
  /**
   * What must hold for it to be done.
   */
  doneWhen?: Array<string>;
  /**
   * Anything else the agent should know.
   */
  notes?: Array<string>;
};

/**
 * A place in the repository that a task is expected to change.
 */
export type TouchPoint = {
  /**
   * The file, relative to the repository.
   */
  path: string;
  /**
   * The line of interest, counted from 1.
   */
  line?: number;
};
