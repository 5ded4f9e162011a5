// Facts about this process that native code cannot read for itself: under jest and in a Worker, `process.env` is a copy.
import { homedir, userInfo } from "node:os";

let account: { uid: number | undefined; name: string | undefined } | undefined;

/** The OS account's name, if it has one. The look-up can reach a directory server, so its answer is kept. */
export function accountName(): string | undefined {
  const uid = process.geteuid?.();
  if (account !== undefined && account.uid === uid) return account.name;
  try {
    account = { uid, name: userInfo().username };
  } catch (error) {
    // Only ENOENT means that there is no such account. After a shortage of descriptors, the next call looks again.
    if ((error as { info?: { code?: string } }).info?.code !== "ENOENT") return undefined;
    account = { uid, name: undefined };
  }
  return account.name;
}

/** The home folder, if there is one. */
export function homeFolder(): string | undefined {
  return process.env.HOME || unlessItThrows(homedir);
}

/** The working folder, or `""` if it has been deleted. That matters only to a relative path. */
export function hostFolder(): string {
  return unlessItThrows(() => process.cwd()) ?? "";
}

function unlessItThrows(lookUp: () => string): string | undefined {
  try {
    return lookUp();
  } catch {
    return undefined;
  }
}

/** What Rust needs to build a child's environment. */
export interface Host {
  execPath: string;
  home: string | undefined;
  user: string | undefined;
}

export function host(): Host {
  return { execPath: process.execPath, home: homeFolder(), user: accountName() };
}
