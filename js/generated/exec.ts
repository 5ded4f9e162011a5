// Generated from Rust by `npm run generate`. Do not edit.

/**
 * What a program printed, and how it exited.
 */
export type SafeExecResult = {
  /**
   * All of stdout, decoded as UTF-8.
   */
  stdout: string;
  /**
   * All of stderr, decoded as UTF-8.
   */
  stderr: string;
  /**
   * The exit status.
   */
  status: number;
};
