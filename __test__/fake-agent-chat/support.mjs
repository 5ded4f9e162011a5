import { execFile, spawnSync } from "node:child_process";
import { dirname } from "node:path";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";

export const ENV = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, AGENT_CHAT_NO_AUTOSTART: "1" };

/** A double, with `run` to call it and wait, and `start` to call it in the background. */
export function double(t, options) {
  const fake = fakeAgentChat({ profiles: ["worker"], ...options });
  t.after(fake.close);
  const words = (argv) => (typeof argv === "string" ? argv.split(" ") : argv);
  const run = (argv, more) => {
    const { stdout, stderr, status } = spawnSync(fake.binPath, words(argv), { env: ENV, encoding: "utf8", ...more });
    return { stdout, stderr, status };
  };
  const start = (argv) => {
    let child;
    const done = new Promise((resolve) => {
      child = execFile(fake.binPath, words(argv), { env: ENV }, (_, stdout) => resolve(stdout));
    });
    return { child, done };
  };
  return { fake, run, start };
}

export const ok = (stdout) => ({ stdout, stderr: "", status: 0 });
export const refused = (stdout) => ({ stdout, stderr: "", status: 1 });
export const failed = (line, status = 1) => ({ stdout: "", stderr: `${line}\n`, status });
