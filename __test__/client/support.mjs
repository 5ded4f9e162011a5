import { createClient } from "@titan-design/agent-dispatch/client";
import { double } from "../root/support.mjs";

/** A client on a new double, with short pauses. */
export function connect(t, { agents, ...options } = {}) {
  const fake = double(t, { profiles: ["worker", "other"], agents });
  const { binPath, profilesDir } = fake;
  const settings = { binPath, profilesDir, allowedProfiles: ["worker", "other"], pollMs: 10, ...options };
  const job = (peerName, fields) => ({ peerName, profile: "worker", brief: "Work.", cwd: fake.home, ...fields });
  return { fake, settings, job, client: createClient(settings) };
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
