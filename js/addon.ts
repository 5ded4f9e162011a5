// Loads the addon, and rebuilds its failures in the caller's realm. Under jest and vitest's vm pools, objects made by
// native code fail `instanceof`.
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Addon } from "./generated/addon.js";
import * as errors from "./generated/errors.js";
import { messageOf } from "./options.js";
import { platformName } from "./platform.js";

export type { Addon, Callback, External } from "./generated/addon.js";

type NativeFunction = (...args: unknown[]) => unknown;

interface Failure {
  class: string;
  message: string;
  fields: [string, unknown][];
}

const SUPPORTED = /^(darwin|linux)-(arm64|x64)\b/;

let loaded: object | undefined;

/** The addon's functions, which throw this package's errors. The first call loads it. */
export function addon(): Addon {
  loaded ??= Object.fromEntries(Object.entries(load()).map(([name, call]) => [name, throwingOurErrors(call)]));
  return loaded as Addon;
}

function load(): Record<string, NativeFunction> {
  const platform = platformName();
  if (!SUPPORTED.test(platform)) {
    const advice = process.platform === "win32" ? " On Windows, run it under WSL." : "";
    throw new Error(
      `@titan-design/agent-dispatch runs on macOS and Linux, x64 and arm64, not on ${platform}.${advice}`,
    );
  }
  const bundled = join(__dirname, "..", "npm", platform, "agent-dispatch.node");
  const platformPackage = `@titan-design/agent-dispatch-${platform}`;
  try {
    return require(statSync(bundled, { throwIfNoEntry: false }) ? bundled : platformPackage);
  } catch (cause) {
    throw new Error(
      `@titan-design/agent-dispatch could not load its binary for ${platform}. Run \`npm install ${platformPackage}\`, ` +
        "or reinstall without --omit=optional and with a lockfile that lists it. A bundler must keep the package external.",
      { cause },
    );
  }
}

/** Node-API can throw only a message, so Rust puts its failure there as JSON. Anything else is the caller's own. */
function throwingOurErrors(call: NativeFunction): NativeFunction {
  return (...args) => {
    try {
      return call(...args);
    } catch (error) {
      const message = messageOf(error);
      throw message.startsWith('{"class":') ? errorFrom(message) : error;
    }
  };
}

/** The error that a native failure describes. */
export function errorFrom(failure: string): Error {
  const { class: name, message, fields }: Failure = JSON.parse(failure);
  const classes: Record<string, unknown> = { ...errors, Error, TypeError, RangeError, SyntaxError };
  const { cause, ...own } = Object.fromEntries(fields);
  const options =
    cause === undefined ? undefined : { cause: Object.assign(new Error((cause as Error).message), cause) };
  return Object.assign(new (classes[name] as ErrorConstructor)(message, options), own);
}
