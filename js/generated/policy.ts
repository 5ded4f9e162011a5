// Generated from Rust by `npm run generate`. Do not edit.

/**
 * A kind of work an agent may do. Intents decide which tools exist; the policy decides each call.
 */
export type ToolIntent =
  "readRepo" | "searchRepo" | "writeWiki" | "writeRepo" | "readOnlyShell" | "shell" | "subagents" | "web" | "mcp";

/**
 * What an agent may read, write and run.
 */
export type PolicyOptions = {
  /**
   * The work folder.
   */
  cwd: string;
  /**
   * The kinds of work allowed, which decide the tools that exist.
   */
  toolIntents: readonly ToolIntent[];
  /**
   * Globs under `cwd` that may be written. By default `.almanac` for `writeWiki` and all of `cwd` for `writeRepo`.
   */
  writeScope?: readonly string[] | undefined;
  /**
   * Files or folders outside `cwd` that may be read. Secret files stay denied.
   */
  readPaths?: readonly string[] | undefined;
  /**
   * Globs for more secret files, matched at any depth and in any case.
   */
  denyRead?: readonly string[] | undefined;
  /**
   * Globs for files that are not secret after all, such as `"test/fixtures/*.pem"`.
   */
  allowRead?: readonly string[] | undefined;
  /**
   * Folders outside `cwd` that may be read and written.
   */
  writePaths?: readonly string[] | undefined;
  /**
   * Leading words, such as `"git commit"`, of commands that `shell` or `readOnlyShell` would otherwise deny.
   */
  allowCommands?: readonly string[] | undefined;
};

/**
 * A tool call, under Claude Code's names.
 */
export type ToolCall = {
  /**
   * The tool, such as `Bash` or `Write`.
   */
  tool: string;
  /**
   * Its input, such as `{ command }` or `{ file_path, content }`.
   */
  input: unknown;
};

/**
 * Whether a tool call may run. A denial's `reason` is shown to the model.
 */
export type Verdict = { allow: true } | { allow: false; reason: string };
