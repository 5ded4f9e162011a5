import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { claude } from "./scripted-model/claude.js";
import { codex } from "./scripted-model/codex.js";
import { Player } from "./scripted-model/player.js";
import type { ModelScript, ScriptedModel, ScriptedModelOptions } from "./scripted-model/types.js";
import { briefWaitForExit, writeWrapper } from "./scripted-model/wrapper.js";

export type * from "./scripted-model/types.js";

const OPTION_KEYS = ["provider", "binPath", "loggedIn", "retries", "env"];

/**
 * Starts a model server on loopback that plays `turns`, and makes a `binPath` that runs the real CLI against it, with
 * a scratch home folder and a dummy credential. It needs no account and no network. Tool calls really run.
 */
export async function scriptedModel(turns: ModelScript, options: ScriptedModelOptions): Promise<ScriptedModel> {
  check(options);
  const dialect = options.provider === "codex" ? codex : claude;
  const player = new Player(dialect, turns);
  const { createServer }: typeof import("node:http") = require("node:http");
  const server = createServer((request, response) => void player.serve(request, response));
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(0, "127.0.0.1", resolve));
  server.unref();

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "scripted-model-")));
  const wrapper = writeWrapper(folder, url, dialect, options);
  return {
    ...wrapper,
    url,
    requests: player.requests,
    async close() {
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
      if (existsSync(folder)) await briefWaitForExit(wrapper.launches());
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
      if (player.faults.length > 0) throw player.faults[0];
    },
  };
}

function check(options: ScriptedModelOptions): void {
  const { provider = "claude", binPath } = options ?? {};
  if (typeof binPath !== "string" || !isAbsolute(binPath) || !existsSync(binPath)) {
    throw new TypeError("invalid options.binPath: expected the absolute path of the real CLI");
  }
  if (provider !== "claude" && provider !== "codex") {
    throw new TypeError("invalid options.provider: expected one of claude, codex");
  }
  const { loggedIn = true, retries = 0, env = {} } = options;
  if (typeof loggedIn !== "boolean") throw new TypeError("invalid options.loggedIn: expected true or false");
  if (!Number.isSafeInteger(retries) || retries < 0) {
    throw new TypeError("invalid options.retries: expected a whole number from 0");
  }
  const isVariable = ([name, value]: [string, unknown]) => /^[A-Za-z_]\w*$/.test(name) && typeof value === "string";
  if (typeof env !== "object" || env === null || !Object.entries(env).every(isVariable)) {
    throw new TypeError("invalid options.env: expected strings by variable name");
  }
  const unknown = Object.keys(options).find((key) => !OPTION_KEYS.includes(key));
  if (unknown) throw new TypeError(`invalid options.${unknown}: unknown key; the keys are ${OPTION_KEYS.join(", ")}`);
}
