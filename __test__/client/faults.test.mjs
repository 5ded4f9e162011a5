import assert from "node:assert/strict";
import { test } from "node:test";
import { DispatchError, DispatchTimeoutError } from "@titan-design/agent-dispatch/client";
import { eventually, fuzz, seeded } from "../support/index.mjs";
import { connect, times } from "./support.mjs";

const FAULTS = [
  { kind: "down" },
  { kind: "restarting" },
  { kind: "lost-reply" },
  { kind: "silent", giveUpMs: 20 },
  { kind: "drop", giveUpMs: 20 },
  { kind: "late", ms: 300, giveUpMs: 20 },
  { kind: "slow-reply", ms: 100 },
  { kind: "slow-start", ms: 200 },
];
const DAEMONS = 20;
const AGENTS_EACH = 3;

async function storm(t, seed) {
  const { client, fake, job } = connect(t, { reconcileMs: 2500 });
  const calls = [];
  const resumesOf = (name) => fake.calls("resume").filter(({ argv }) => argv[2] === name).length;

  /** Makes one call, often into a fault, and notes what the caller was told. */
  async function attempt(random, verbs, name, text, call) {
    if (random.below(25) === 0) fake.inject(random.pick(FAULTS), { verb: "ls", times: 1 });
    const clear = random.below(5) < 2 && fake.inject(random.pick(FAULTS), { verb: verbs, name, times: 1 });
    const told = await call().then(
      () => "done",
      (error) => {
        assert.ok(error instanceof DispatchError, error.stack);
        return error instanceof DispatchTimeoutError ? "unknown" : "not done";
      },
    );
    if (clear) clear();
    calls.push({ verbs, name, text, told });
  }

  async function live(random, name) {
    await attempt(random, ["spawn"], name, name, () => client.dispatch(job(name, { brief: name })));
    for (const text of [`${name} one`, `${name} two`]) {
      const texts = random.below(4) === 0 ? [text, `${text} again`] : [text];
      if (fake.agent(name)?.state === "live" && random.below(2) === 0) fake.exit(name);
      const [stateBefore, resumesBefore] = [fake.agent(name)?.state, resumesOf(name)];
      const wake = (each) => attempt(random, ["send", "resume"], name, each, () => client.wake(name, each));
      await Promise.all(texts.map(wake));
      if (stateBefore !== "exited") assert.equal(resumesOf(name), resumesBefore, `${name} was ${stateBefore}`);
    }
    await attempt(random, ["retire"], name, undefined, () => client.retire(name, { force: true }));
  }

  await Promise.all(
    times(DAEMONS, async (daemon) => {
      const random = seeded(seed * 7919 + daemon * 104_729);
      for (let count = 0; count < AGENTS_EACH; count += 1) await live(random, `a${daemon}-${count}`);
    }),
  );
  const lastLateEffect = Date.now() + 300;
  await eventually(() => Date.now() > lastLateEffect);
  return { fake, calls };
}

test("under faults nothing happens twice, and every call tells the truth or says that it cannot", async (t) => {
  await fuzz(1, async (seed) => {
    const { fake, calls } = await storm(t, seed);
    const effects = fake.effects();
    const ALLOWED = { done: [1], "not done": [0], unknown: [0, 1] };
    for (const call of calls) {
      const isIts = ({ verb, name, text }) => call.verbs.includes(verb) && name === call.name && text === call.text;
      const count = effects.filter(isIts).length;
      assert.ok(ALLOWED[call.told].includes(count), `seed ${seed}: ${count} effects of ${JSON.stringify(call)}`);
    }
    const tally = Object.keys(ALLOWED).map((told) => calls.filter((call) => call.told === told).length);
    t.diagnostic(`${calls.length} calls: ${tally[0]} done, ${tally[1]} not done, ${tally[2]} unknown`);
    assert.ok(calls.length >= 240 && fake.effects("resume").length > 10 && tally.every((count) => count > 0));
  });
});
