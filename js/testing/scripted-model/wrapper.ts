// The script that stands in for the CLI. It ends in `exec`, so signals and the process id reach the real one.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Dialect } from "./dialect.js";
import type { CliLaunch, ScriptedModel, ScriptedModelOptions } from "./types.js";

const ALWAYS_KEPT = ["PATH", "AGENT_DISPATCH_RUN", "AGENT_CHAT_NO_AUTOSTART", "GIT_*", "PAGER", "npm_config_yes"];
const EXIT_WAIT_MS = 3000;

export function writeWrapper(
  folder: string,
  url: string,
  dialect: Dialect,
  options: ScriptedModelOptions,
): Pick<ScriptedModel, "binPath" | "home" | "launches"> {
  const provider = options.provider ?? "claude";
  const home = join(folder, "home");
  const temporary = join(folder, "tmp");
  const records = join(folder, "launches");
  for (const each of [join(home, `.${provider}`), temporary, records, join(folder, "bin")]) {
    mkdirSync(each, { recursive: true });
  }
  writeFileSync(join(records, "pids"), "");

  const { switches, env, credential, args } = dialect.setUp(url, home, options);
  const variables = Object.entries({ HOME: home, TMPDIR: temporary, ...env, ...options.env });
  const words = [...variables.map(([name, value]) => `${name}=${value}`), options.binPath, ...args];
  const source = `#!/bin/sh
names=$(command -p awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }' </dev/null)
printf '%s\\0' "$names" "$@" >${quote(records)}/$$
echo $$ >>${quote(records)}/pids
set -- ${words.map(quote).join(" ")} "$@"
for name in $names; do
  case $name in ${[...ALWAYS_KEPT, ...switches].join("|")}) eval "set -- \\"$name=\\$$name\\" \\"\\$@\\"" ;; esac
done
${options.loggedIn === false ? "" : credential}
exec /usr/bin/env -i "$@"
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

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
