import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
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
export async function scriptedModel(turns: ModelScript, options: ScriptedModelOptions = {}): Promise<ScriptedModel> {
  check(options);
  const binPath = options.binPath ?? findOnPath(options.provider ?? "claude");
  const dialect = options.provider === "codex" ? codex : claude;
  const player = new Player(dialect, turns);
  const { createServer }: typeof import("node:http") = require("node:http");
  const server = createServer((request, response) => void player.serve(request, response));
  server.on("connect", (request, socket) => player.refuseTunnel(request, socket));
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(0, "127.0.0.1", resolve));
  server.unref();

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "scripted-model-")));
  const wrapper = writeWrapper(folder, url, dialect, { ...options, binPath });
  return {
    ...wrapper,
    url,
    requests: player.requests,
    refusedHosts: player.refusedHosts,
    async close() {
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
      if (existsSync(folder)) await briefWaitForExit(wrapper.launches());
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
      if (player.faults.length > 0) throw player.faults[0];
    },
  };
}

function findOnPath(program: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const found = folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
  if (found === undefined) throw new TypeError(`${program} is not on PATH. Install it, or pass options.binPath`);
  return found;
}

function check(options: ScriptedModelOptions): void {
  if (typeof options !== "object" || options === null) throw new TypeError("invalid options: expected an object");
  const { provider = "claude", binPath } = options;
  if (binPath !== undefined && (typeof binPath !== "string" || !isAbsolute(binPath) || !existsSync(binPath))) {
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
