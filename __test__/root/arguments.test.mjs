// Values that are odd, huge or hostile. One reader serves every entry.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import * as api from "@titan-design/agent-dispatch";
import { createClient } from "@titan-design/agent-dispatch/client";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { scratch } from "../support/index.mjs";
import { double, ENV, LONG, startHost } from "./support.mjs";

const judge = (input) => judgeToolCall({ cwd: "/", toolIntents: ["readRepo"] }, { tool: "Read", input });
const requestTo = (fake, fields) => {
  const { binPath: agentChatBinPath, profilesDir, home: cwd } = fake;
  return { agentChatBinPath, profilesDir, cwd, peerName: "a", name: "a", profile: "worker", brief: "Go.", ...fields };
};

test("a small value that stands for a huge one is refused, naming the limit", () => {
  let shared = 1;
  for (let level = 0; level < 40; level += 1) shared = [shared, shared];
  const cycle = {};
  cycle.self = cycle;
  const tooMany = { name: "AgentInvalidArgumentError", message: /limit is 1000000 elements/ };
  assert.throws(() => judge({ sparse: new Array(2 ** 32 - 1) }), tooMany);
  assert.throws(() => judge({ shared }), tooMany);
  assert.throws(() => judge(cycle), /more than 128 levels/);
  assert.throws(() => judge({ texts: Array(100).fill("x".repeat(2 ** 26)) }), /limit is 512 MiB of text/);
});

test("a Proxy, another realm and a prototype change nothing", () => {
  const wrappers = [
    (value) => new Proxy(value, {}),
    (value) => runInNewContext(`(${JSON.stringify(value)})`),
    (value) => (Array.isArray(value) ? value : Object.create(value)),
    (value) => (Array.isArray(value) ? value : Object.assign(Object.create(null), value)),
  ];
  for (const wrap of wrappers) {
    assert.equal(api.execSafe("/usr/bin/env", wrap(["B=2"]), wrap({ A: "1" }), LONG).stdout, "A=1\nB=2\n");
    assert.equal(api.stablePrefix(wrap([wrap({ name: "a", text: "b" })])).text, "## a\n\nb");
  }
});

test("an object whose data is not in its properties is refused by name, and never read as empty", async () => {
  const map = new Map([["A", "1"]]);
  const exotics = [map, new Proxy(map, {}), new Set(), new Date(), Promise.resolve(ENV), new URLSearchParams("A=1")];
  const client = createClient({ binPath: "/bin/true", allowedProfiles: [] });
  for (const value of exotics) {
    const message = RegExp(`got an? ${value.constructor.name}$`);
    assert.throws(() => api.execSafe("/usr/bin/env", [], value, LONG), { name: "ExecError", message });
    await assert.rejects(api.retire("/bin/true", "a", LONG, value), { name: "DispatchError", message });
    await assert.rejects(client.agents(value), { name: "DispatchError", message: /expected an object/ });
    assert.throws(() => api.callerEnv(value), api.DispatchError);
  }
});

test("no error quotes a huge value whole", async (t) => {
  const fake = double(t);
  const huge = "a".repeat(1 << 20);
  const calls = [
    () => api.retire(fake.binPath, huge, LONG),
    () => api.dispatchToAgentChat(requestTo(fake, { profile: huge }), LONG, []),
    () => api.dispatchToAgentChat(requestTo(fake, { profile: huge }), LONG, [huge]),
    () => api.dispatchToAgentChat(requestTo(fake, { profilesDir: huge }), LONG, ["worker"]),
    () => api.dispatchToAgentChat(requestTo(fake, { surface: huge }), LONG, ["worker"]),
    () => api.spawnAsCaller(requestTo(fake, { profile: `-${huge}` }), LONG),
    () => api.dismissAsk(fake.binPath, `-${huge}`, LONG),
    () => api.resumeArgs(`-${huge}`, "Go."),
    () => api.dataFence(`-${huge}`, ""),
    () => api.stablePrefix([{ name: huge, text: "" }], { agentName: huge }),
    () => api.execSafe("/bin/sh", [], { [huge]: {} }, LONG),
    () => createClient({ binPath: huge, allowedProfiles: [] }),
    () => createClient({ [huge]: 1 }),
  ];
  for (const call of calls)
    await assert.rejects(
      async () => call(),
      ({ message }) => message.length < 1000,
      `${call}`,
    );
});

test("a bad signal is the entry's own error, and nothing starts", async (t) => {
  const fake = double(t);
  for (const signal of [new AbortController(), "abort", new EventTarget(), { aborted: false }]) {
    const message = "invalid signal: expected an AbortSignal";
    await assert.rejects(api.listAgents(fake.binPath, LONG, {}, signal), { name: "DispatchError", message });
    await assert.rejects(api.execSafeAsync(fake.binPath, [], ENV, LONG, "", "/", signal), {
      name: "ExecError",
      message,
    });
  }
  assert.deepEqual(fake.calls(), []);
});

test("config_dir is refused, since the default account would pay", async (t) => {
  const fake = double(t);
  const request = requestTo(fake, { config_dir: "/srv/claude/agents" });
  const refused = { name: "DispatchError", message: "invalid request.config_dir: the key is configDir" };
  await assert.rejects(api.dispatchToAgentChat(request, LONG, ["worker"]), refused);
  await assert.rejects(api.spawnAsCaller(request, LONG), refused);
  assert.deepEqual(fake.calls(), []);
});

test("nothing that an observer throws or returns kills the host", async (t) => {
  const fake = double(t);
  const host = startHost(
    t,
    `const hostile = new Proxy({}, { get() { throw hostile; } });
    const promise = Object.defineProperty(Promise.resolve(), "constructor", { get() { throw hostile; } });
    for (const report of [() => { throw hostile; }, async () => { throw hostile; }, () => hostile, () => promise]) {
      api.observeAgentChatCalls(report);
    }
    console.log(await api.listAgents(${JSON.stringify(fake.binPath)}, 0));`,
  );
  assert.deepEqual(await host.done, { status: 0, signal: null, stdout: "[]\n", stderr: "" });
});

test("a host whose folder was deleted can still dispatch, but not to a relative folder", async (t) => {
  const fake = double(t);
  const { binPath, profilesDir, home } = fake;
  const host = startHost(
    t,
    `import { rmdirSync } from "node:fs";
    import { createClient } from "@titan-design/agent-dispatch/client";
    const folder = ${JSON.stringify(scratch(t))};
    process.chdir(folder);
    rmdirSync(folder);
    const client = createClient(${JSON.stringify({ binPath, profilesDir, allowedProfiles: ["worker"] })});
    for (const [peerName, cwd] of [["a", ${JSON.stringify(home)}], ["b", "."]]) {
      const request = { peerName, cwd, profile: "worker", brief: "Go." };
      console.log(await client.dispatch(request).then(({ outcome }) => outcome, String));
    }`,
  );
  assert.match((await host.done).stdout, /^started\nDispatchError: .*is relative.*\n$/);
});

test("with no descriptors left, a message is not sent rather than sent on the command line", async (t) => {
  const fake = double(t, { agents: [{ name: "a" }] });
  const host = startHost(
    t,
    `import { openSync } from "node:fs";
    const send = () => api.messageAgent(${JSON.stringify(fake.binPath)}, "a", "private", 0);
    const readers = api.nodeBootReaders({ repoRoot: ".", gitBin: "/usr/bin/git" });
    await send();
    console.log("sent");
    try { for (;;) openSync("/dev/null"); } catch {}
    await send().catch((error) => console.log(error.name, error.retryable, /keep the text private/.test(error.message)));
    try { readers.readFile("package.json"); } catch (error) { console.log(error.message.split(":")[0]); }`,
    { limits: "ulimit -n 256" },
  );
  const stdout = "sent\nDispatchError true true\ncould not read 'package.json'\n";
  assert.deepEqual(await host.done, { status: 0, signal: null, stdout, stderr: "" });
});
