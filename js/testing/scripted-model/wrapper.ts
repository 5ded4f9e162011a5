// The script that stands in for the CLI. It ends in `exec`, so signals and the process id reach the real one.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Dialect, quote } from "./dialect.js";
import type { CliLaunch, ScriptedModel, ScriptedModelOptions } from "./types.js";

const ALWAYS_KEPT = [
  "PATH",
  "SHELL",
  "SHLVL",
  "AGENT_DISPATCH_*",
  "AGENT_CHAT_NO_AUTOSTART",
  "GIT_*",
  "PAGER",
  "npm_config_yes",
];
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const EXIT_WAIT_MS = 3000;

export function writeWrapper(
  folder: string,
  url: string,
  dialect: Dialect,
  options: ScriptedModelOptions & { binPath: string },
): Pick<ScriptedModel, "binPath" | "home" | "launches"> {
  const provider = options.provider ?? "claude";
  const home = join(folder, "home");
  const temporary = join(folder, "tmp");
  const records = join(folder, "launches");
  for (const each of [join(home, `.${provider}`), temporary, records, join(folder, "bin")]) {
    mkdirSync(each, { recursive: true });
  }
  writeFileSync(join(records, "pids"), "");

  const { kept, env, script, args } = dialect.setUp(url, home, options);
  // The server is also the proxy for every other host, and refuses them all. So a CLI that ignores its settings, or
  // makes a request that they do not cover, still reaches nothing.
  const proxies = Object.fromEntries(PROXY_VARIABLES.map((name) => [name, url]));
  const direct = "127.0.0.1,localhost";
  const defaults = { HOME: home, TMPDIR: temporary, ...proxies, NO_PROXY: direct, no_proxy: direct, ...env };
  // Words are put in front one group at a time, and of two values for a variable `env` takes the later.
  const source = `#!/bin/sh
names=$(command -p awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }' </dev/null)
printf '%s\\0' "$names" "$@" >${quote(records)}/$$
echo $$ >>${quote(records)}/pids
set -- ${assignments(options.env ?? {})} ${quote(options.binPath)} "$@" ${args.map(quote).join(" ")}
for name in $names; do
  case $name in ${[...ALWAYS_KEPT, ...kept].join("|")}) eval "set -- \\"$name=\\$$name\\" \\"\\$@\\"" ;; esac
done
${script}
exec /usr/bin/env -i ${assignments(defaults)} "$@"
`;
  const binPath = join(folder, "bin", provider);
  writeFileSync(binPath, source, { mode: 0o755 });
  return { binPath, home, launches: () => readLaunches(records) };
}

/** A CLI may still be exiting when its run settles, and would make its home folder again if that went first. */
export async function briefWaitForExit(launches: CliLaunch[]): Promise<void> {
  const deadline = performance.now() + EXIT_WAIT_MS;
  while (launches.some(({ pid }) => exists(pid)) && performance.now() < deadline) await sleep(5);
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function readLaunches(records: string): CliLaunch[] {
  const pids = readFileSync(join(records, "pids"), "utf8").split("\n").slice(0, -1);
  return pids.map((pid) => {
    const [names = "", ...args] = readFileSync(join(records, pid), "utf8").split("\0").slice(0, -1);
    return { pid: Number(pid), args, envNames: names.split("\n").sort() };
  });
}

function assignments(variables: Record<string, string>): string {
  return Object.entries(variables)
    .map(([name, value]) => quote(`${name}=${value}`))
    .join(" ");
}
