import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { execSafe, execSafeAsync } from "@titan-design/agent-dispatch";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";
import { projectRoot } from "../support/index.mjs";

export const ENV = { PATH: "/usr/bin:/bin" };
/** A deadline that only a hang can reach. */
export const LONG = 60_000;

/** Both forms of exec, behind one signature. */
export const FORMS = {
  execSafe: async (bin, args, { env = ENV, timeoutMs = LONG, cwd, input } = {}) =>
    execSafe(bin, args, env, timeoutMs, cwd, input),
  execSafeAsync: (bin, args, { env = ENV, timeoutMs = LONG, cwd, input } = {}) =>
    execSafeAsync(bin, args, env, timeoutMs, input, cwd),
};

export function double(t, options = { profiles: ["worker"] }) {
  const fake = fakeAgentChat(options);
  t.after(() => fake.close());
  return fake;
}

/**
 * Starts a Node process that runs `source` with the root entry as `api`, after the shell commands in `limits`.
 * `done` gives its exit and what it printed.
 */
export function startHost(t, source, { limits = ":", ...options } = {}) {
  const script = `import * as api from "@titan-design/agent-dispatch";\n${source}`;
  const args = ["-c", `${limits}; exec "$@"`, "sh", process.execPath, "--input-type=module", "-e", script];
  const host = spawn("/bin/sh", args, { cwd: projectRoot, ...options });
  t.after(() => host.kill("SIGKILL"));
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) host[stream].on("data", (chunk) => (printed[stream] += chunk));
  return Object.assign(host, {
    done: once(host, "close").then(([status, signal]) => ({ status, signal, ...printed })),
  });
}

/** The children of `parent`, but for the `ps` that lists them. */
export function childrenOf(parent) {
  const { stdout, pid: lister } = spawnSync("ps", ["-Aww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" });
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +(\S+) +(.*)$/gm)]
    .filter(([, pid, ppid]) => Number(ppid) === parent && Number(pid) !== lister)
    .map(([, pid, , state, args]) => ({ pid: Number(pid), state, args }));
}

export const isGuardian = ({ args }) => args.includes("agent-dispatch-guardian");

export const openDescriptors = () => readdirSync("/dev/fd").length;
