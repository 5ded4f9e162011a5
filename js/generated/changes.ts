// Generated from Rust by `npm run generate`. Do not edit.

/**
 * The files that changed during a turn, as sorted paths relative to `cwd`.
 */
export type Changes = {
  /**
   * Files that did not exist before.
   */
  created: Array<string>;
  /**
   * Files whose content, kind or executable bit changed.
   */
  updated: Array<string>;
  /**
   * Files that no longer exist.
   */
  deleted: Array<string>;
  /**
   * Those of the other three lists that lie outside the write scope.
   */
  outsideScope: Array<string>;
};
