import assert from "node:assert/strict";
import { test } from "node:test";
import { dispatchToAgentChat } from "@titan-design/agent-dispatch";
import { double } from "./support.mjs";

/** The table of faults in docs/testing.md: each one, what the caller gets, and whether the broker acts. */
const FAULTS = [
  [{ kind: "refuse", reason: "busy" }, "DispatchError", false],
  [{ kind: "down" }, "BrokerUnavailableError", false],
  [{ kind: "restarting" }, "BrokerUnavailableError", false],
  [{ kind: "lost-reply" }, "DispatchTimeoutError", true],
  [{ kind: "silent", giveUpMs: 0 }, "DispatchTimeoutError", true],
  [{ kind: "drop", giveUpMs: 0 }, "DispatchTimeoutError", false],
  [{ kind: "late", ms: 1 }, "success", true],
  [{ kind: "slow-reply", ms: 1 }, "success", true],
  [{ kind: "delay", ms: 1 }, "success", true],
  [{ kind: "slow-start" }, "success", true],
  [{ kind: "output", status: 69 }, "BrokerUnavailableError", false],
];

for (const [fault, outcome, acts] of FAULTS) {
  test(`a dispatch that meets ${fault.kind} ends in ${outcome}`, async (t) => {
    const { fake } = double(t);
    fake.inject(fault);
    const place = { agentChatBinPath: fake.binPath, profilesDir: fake.profilesDir, cwd: fake.home };
    const ending = await dispatchToAgentChat({ ...place, peerName: "a", profile: "worker", brief: "Work." }, 60_000, [
      "worker",
    ]).then(
      () => "success",
      (error) => error.name,
    );
    assert.deepEqual([ending, fake.effects().length], [outcome, acts ? 1 : 0]);
  });
}
