import { addon } from "../addon.js";
import type { BootPacket, BootSectionId, GitState, ReadinessFacts, TaskCard, TouchPoint } from "../generated/brief.js";
import { host } from "../host.js";
import { checkObject } from "../options.js";

type Reader = (argument: string) => unknown;

/** How a boot packet reads the world. What a reader throws comes out of `bootPacket`. */
export interface BootReaders {
  /** A file's text, or null if it cannot be read. The path is relative to the repository. */
  readFile(path: string): string | null;
  /** Whether there is a file or folder at that path. */
  exists(path: string): boolean;
  /** The checkout's state, or null if git cannot tell. */
  gitState(taskId: string): GitState | null;
  /** The task's card, or null if there is no such task. */
  readTask(taskId: string): TaskCard | null;
}

/** Limits on the size of a boot packet. */
export interface BootPacketOptions {
  /** The most tokens for the whole packet. Default `BOOT_PACKET_BUDGET`. */
  budget?: number | undefined;
  /** The most tokens for a section. Defaults: git 600, task 800, plan 1500, touchPoints 2500, readiness 600. */
  caps?: { [Id in BootSectionId]?: number | undefined } | undefined;
  /** The sections to build, most important first. Default `DEFAULT_BOOT_PRIORITY`. */
  priority?: readonly BootSectionId[] | undefined;
  /** The most touch points to use. By default 8 are taken from the plan, or all that were passed in. */
  maxTouchPoints?: number | undefined;
  /** Counts tokens, and should never give more for the start of a text than for all of it. Default `estimateTokens`. */
  countTokens?: ((text: string) => number) | undefined;
}

/** What a boot packet is about. */
export interface BootPacketInput {
  /** The task that the agent is to do. */
  task: {
    /** Its id in the tracker. */
    id: string;
  };
  /** Where the task is planned. */
  plan?:
    | {
        /** The Markdown file. */
        path: string;
        /** The name of the task's slice in it, such as `S1`. */
        slice: string;
      }
    | undefined;
  /** What the caller knows about building the repository. */
  repo: ReadinessFacts;
  /** The places to show. By default, those that the plan's slice names. */
  touchPoints?: readonly TouchPoint[] | undefined;
  /** How to read files, git and the tracker. See {@link nodeBootReaders}. */
  readers: BootReaders;
  /** Limits on its size. */
  options?: BootPacketOptions | undefined;
}

/** Where {@link nodeBootReaders} reads from. */
export interface NodeBootReadersOptions {
  /** The checkout's folder. */
  repoRoot: string;
  /** The absolute path of git. */
  gitBin: string;
  /** The branch that the work will land on. Default `origin/main`. */
  baseRef?: string | undefined;
  /** Looks a task up in the tracker. */
  readTask: (taskId: string) => TaskCard | null;
  /** Lists the open pull requests that name a task. */
  openPrs?: ((taskId: string) => string[]) | undefined;
  /** The clock for `capturedAt`. */
  now?: (() => Date) | undefined;
}

/**
 * Gathers what an agent needs to start a task (git state, task card, plan slice, the code it will touch, how to build)
 * into Markdown within a token budget. What cannot be read, or does not fit, is listed in `omitted`.
 */
export function bootPacket(input: BootPacketInput): BootPacket {
  checkObject(input, TypeError, "input");
  const { readers, options } = input;
  // Node-API would turn a thrown value that is no Error into one.
  const thrown: unknown[] = [];
  const callback = (name: string, call: Reader) => (argument: string) => {
    try {
      const value = call(argument);
      if (!isPromise(value)) return value;
      throw new TypeError(`invalid ${name}(): expected a value, got a promise`);
    } catch (error) {
      thrown.push(error);
      throw new Error(`${name} failed`);
    }
  };
  const exists = callback("readers.exists", (path) => readers.exists(path));
  const callbacks = {
    readFile: callback("readers.readFile", (path) => readers.readFile(path)),
    exists: (path: string) => Boolean(exists(path)),
    gitState: callback("readers.gitState", (taskId) => readers.gitState(taskId)),
    readTask: callback("readers.readTask", (taskId) => readers.readTask(taskId)),
  };
  const countTokens = options?.countTokens;
  const count = countTokens ? callback("options.countTokens", (text) => countTokens(text)) : undefined;
  try {
    return JSON.parse(addon().bootPacket(input, callbacks, count));
  } catch (error) {
    throw thrown.length > 0 ? thrown[0] : error;
  }
}

const isPromise = (value: unknown): boolean => typeof (value as Promise<unknown> | null)?.then === "function";

/** Readers for a checkout on disk. `gitState` **blocks** while git runs, four times for up to 10 s each. */
export function nodeBootReaders(options: NodeBootReadersOptions): BootReaders {
  return {
    readFile: (path) => addon().checkoutFile(options, path),
    exists: (path) => addon().checkoutHas(options, path),
    gitState(taskId) {
      const now = (options.now?.() ?? new Date()).toISOString();
      const state: GitState | null = JSON.parse(addon().checkoutGitState(options, taskId, now, host()));
      return state && options.openPrs ? { ...state, openPrs: options.openPrs(taskId) } : state;
    },
    readTask: (taskId) => options.readTask(taskId),
  };
}
