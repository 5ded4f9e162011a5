import { join } from "node:path";
import { addon } from "../addon.js";
import { CALLER_IDENTITY_VARS } from "../generated/agent-chat.js";
import { DispatchError } from "../generated/errors.js";
import { type Host, host } from "../host.js";
import { checkObject } from "../options.js";

export interface ChatHost {
  host: Host;
  agentChatHome: string | undefined;
  preload: string;
}

type Variables = Readonly<Record<string, string | undefined>>;

const preload = join(__dirname, "preload.js");

export const chatHost = (): ChatHost => ({ host: host(), agentChatHome: process.env.AGENT_CHAT_HOME, preload });

export const identityIn = (source: Variables): unknown[] => CALLER_IDENTITY_VARS.map((name) => source[name]);

/** The environment that the verbs give the CLI: `minimalEnv()`, no broker autostart, and `AGENT_CHAT_HOME` if set. */
export function agentChatEnv(): Record<string, string> {
  return JSON.parse(addon().agentChatEnv(chatHost(), undefined));
}

/** `agentChatEnv()` and those of `CALLER_IDENTITY_VARS` that are set in `source`. */
export function callerEnv(source: Variables = process.env): Record<string, string> {
  checkObject(source, DispatchError, "source");
  return JSON.parse(addon().agentChatEnv(chatHost(), identityIn(source)));
}

/** Where the broker looks for profiles: `profiles` under `AGENT_CHAT_HOME`, or under `~/.agent-chat`. */
export function installedProfilesDir(): string {
  return addon().installedProfilesDir(chatHost());
}

/** Reads the installed profile afresh, and throws `DispatchError` unless its surface is `headless`. */
export function assertInstalledHeadless(profile: string, dir: string = installedProfilesDir()): void {
  addon().assertInstalledHeadless(profile, dir);
}
