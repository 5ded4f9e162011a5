import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { performance } from "node:perf_hooks";
import { Broker, callJournal, type Event } from "./fake-agent-chat/broker.js";
import { checkFault, checkKeys, checkState, toActiveFault } from "./fake-agent-chat/checks.js";
import { DEFAULT_PROFILE, isProfileName } from "./fake-agent-chat/profiles.js";
import type { FakeAgentChat, FakeAgentChatOptions, FakeCall } from "./fake-agent-chat/types.js";
import type { BrokerState } from "./fake-agent-chat/verbs.js";

export type * from "./fake-agent-chat/types.js";

/**
 * Makes a stand-in for the agent-chat CLI and its broker: a real executable in a temporary folder, with a roster,
 * a record of calls and effects, and faults to switch on. It starts no agent and leaves no process running.
 */
export function fakeAgentChat(options: FakeAgentChatOptions = {}): FakeAgentChat {
  checkKeys("options", options, ["profiles", "agents", "lacks"]);
  const { agents = [], lacks = [] } = options;
  const profiles = profileFiles(options.profiles ?? []);
  for (const agent of agents) checkState(agent);

  const home = realpathSync(mkdtempSync(join(tmpdir(), "fake-agent-chat-")));
  const binPath = join(home, "agent-chat");
  const profilesDir = join(home, "profiles");
  const cli = JSON.stringify(join(__dirname, "fake-agent-chat", "cli.js"));
  writeFileSync(binPath, `#!/usr/bin/env node\nrequire(${cli}).main(__dirname, ${JSON.stringify(lacks)});\n`, {
    mode: 0o755,
  });
  // The temporary folder may be inside a package whose scripts are ES modules.
  writeFileSync(join(home, "package.json"), '{ "type": "commonjs" }\n');
  mkdirSync(profilesDir);
  for (const [name, text] of profiles) writeFileSync(join(profilesDir, name), text);

  const broker = new Broker(home);
  const journal = callJournal(home);
  const calls = new Map<string, FakeCall>();
  let injected = 0;
  const submit = (event: Event): void => broker.submit(event, realTime());
  const brokerState = (): BrokerState => {
    broker.catchUp(realTime());
    return broker.brokerState;
  };

  const fake: FakeAgentChat = {
    binPath,
    profilesDir,
    home,
    agents: () => brokerState().roster.rows(),
    agent: (name) => fake.agents().findLast((agent) => agent.name === name),
    seed(agents) {
      for (const agent of agents) checkState(agent);
      submit({ type: "seed", agents });
    },
    update(name, changes) {
      if (!brokerState().roster.newest(name)) throw new RangeError(`the fake roster has no agent named "${name}"`);
      checkState({ ...changes, name });
      submit({ type: "update", name, changes });
    },
    exit: (name) => fake.update(name, { state: "exited" }),
    detach: (name) => fake.update(name, { state: "detached" }),
    remove: (name) => submit({ type: "remove", name }),
    asks: () => copy([...brokerState().asks.values()]),
    answer(msgId, text) {
      if (brokerState().asks.get(msgId)?.state !== "open")
        throw new RangeError(`no open question has the id "${msgId}"`);
      submit({ type: "answer", msgId, text });
    },
    calls(verb) {
      for (const entry of journal.readNew()) calls.set(entry.id, { ...calls.get(entry.id), ...entry } as FakeCall);
      return copy([...calls.values()].filter((call) => verb === undefined || call.verb === verb));
    },
    effects: (verb) => copy(brokerState().effects.filter((effect) => verb === undefined || effect.verb === verb)),
    inject(fault, scope = {}) {
      checkFault(fault);
      const id = ++injected;
      submit({ type: "inject", activeFault: toActiveFault(id, fault, scope) });
      return () => submit({ type: "clear", id });
    },
    clearFaults: () => submit({ type: "clear" }),
    close: () => rmSync(home, { recursive: true, force: true, maxRetries: 3 }),
  };
  fake.seed(agents);
  return fake;
}

function profileFiles(profiles: NonNullable<FakeAgentChatOptions["profiles"]>): [name: string, text: string][] {
  if (typeof profiles !== "object") throw new TypeError("invalid options.profiles: expected an array or an object");
  const entries = Array.isArray(profiles) ? profiles.map((name) => [name, {}] as const) : Object.entries(profiles);
  return entries.map(([name, fields]) => {
    if (typeof name !== "string" || !isProfileName(name)) throw new TypeError(`invalid profile name: '${name}'`);
    return [`${name}.json`, `${JSON.stringify({ ...DEFAULT_PROFILE, ...fields }, null, 2)}\n`];
  });
}

/** The time as the CLI's processes see it. Fake timers replace `Date` and the global `performance`, but not this one. */
const realTime = (): number => Math.floor(performance.timeOrigin + performance.now());

/** Unlike `structuredClone`, this makes objects of the test's own realm. */
const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));
