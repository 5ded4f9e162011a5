// The agent-chat that the examples drive: a real one if its path and a profile are given, and otherwise the double.
import { resolve } from "node:path";
import { installedProfilesDir } from "@titan-design/agent-dispatch";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";

const WORK_MS = 1000;

export function chooseAgentChat([path, profile = "headless-implementer"] = process.argv.slice(2)) {
  if (path !== undefined) {
    console.log(`Using ${path} with the profile ${profile}. This starts a real agent in ${process.cwd()}.\n`);
    const pollMs = Number(process.env.POLL_MS ?? 5000);
    return { binPath: resolve(path), profilesDir: installedProfilesDir(), profile, pollMs, letFinish() {} };
  }
  console.log("Using the agent-chat double, so no real agent starts. For a real one, give its path and a profile.\n");
  const fake = fakeAgentChat({ profiles: [profile] });
  process.once("exit", () => fake.close());
  // A real agent exits by itself.
  const letFinish = (name) => setTimeout(() => fake.exit(name), WORK_MS);
  return { binPath: fake.binPath, profilesDir: fake.profilesDir, profile, pollMs: 200, letFinish };
}
