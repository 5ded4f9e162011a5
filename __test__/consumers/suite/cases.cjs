// A consumer's tests. `load` imports a module in the way that the test file under way does.
const { mkdirSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");

const PACKAGE = "@titan-design/agent-dispatch";
const TIMEOUT_MS = 30_000;

const BLOCK = {
  version: 1,
  pools: {
    main: {
      config_dir: "/c",
      ceiling_five_hour: 80,
      reserve_seven_day: 10,
      lift: { ceiling_five_hour: 95, ask: "owner" },
    },
  },
};

/** The same data, built here. `toStrictEqual` tells objects of another realm from it, and keys that are `undefined`. */
const rebuilt = (value) => JSON.parse(JSON.stringify(value));

module.exports = ({ test, expect, beforeEach, afterEach, mocks, load, stubEnv }) => {
  let api;
  let fake;
  const request = (peerName) => ({
    agentChatBinPath: fake.binPath,
    peerName,
    profile: "worker",
    brief: "Work.",
    cwd: fake.home,
  });

  beforeEach(async () => {
    api = await load(PACKAGE);
    fake = (await load(`${PACKAGE}/testing`)).fakeAgentChat({ profiles: ["worker"] });
    stubEnv("AGENT_CHAT_HOME", fake.home);
  });

  afterEach(() => {
    mocks.useRealTimers();
    fake.close();
  });

  function caught(fail) {
    try {
      return fail();
    } catch (error) {
      return error;
    }
  }

  test("what is thrown or rejected is an Error of its class", async () => {
    const [limits, run] = [await load(`${PACKAGE}/limits/node`), await load(`${PACKAGE}/run`)];
    fake.inject({ kind: "down" });
    const pending = api.listAgents(fake.binPath, TIMEOUT_MS);
    expect(pending).toBeInstanceOf(Promise);
    const missing = caught(() => limits.loadLimits(join(fake.home, "missing.json")));
    const cases = [
      [await pending.catch((error) => error), api.BrokerUnavailableError],
      [await api.retire(fake.binPath, "No Name", TIMEOUT_MS).catch((error) => error), api.DispatchError],
      [
        await run.agentRun("?", {}, { binPath: join(fake.home, "none") }).catch((error) => error),
        run.AgentCliMissingError,
      ],
      [caught(() => api.execSafe("sh", [], {}, TIMEOUT_MS)), api.ExecError],
      [caught(() => api.stablePrefix([{ name: "a", text: "2030-01-02" }])), api.PrefixLintError],
      [caught(() => api.dataFence("", "")), RangeError],
      [caught(() => api.dataFence("a")), TypeError],
      [caught(() => api.lastFencedJson("```json\n{\n```")), SyntaxError],
      [missing, limits.LimitsConfigError],
      [missing.cause, Error],
    ];
    for (const [error, errorClass] of cases) {
      expect(error).toBeInstanceOf(Error);
      expect(error).toBeInstanceOf(errorClass);
      expect(error.name).toBe(errorClass.name);
    }
  });

  test("error classes can be constructed and subclassed", () => {
    class Held extends api.DispatchTimeoutError {}
    const cause = new api.BrokerUnavailableError("down");
    const error = new Held("held", { cause });
    for (const each of [Held, api.DispatchTimeoutError, api.DispatchError, Error]) expect(error).toBeInstanceOf(each);
    expect(cause).not.toBeInstanceOf(api.DispatchTimeoutError);
    expect([error.message, error.cause]).toStrictEqual(["held", cause]);
  });

  test("the verbs and the client give plain objects", async () => {
    const client = (await load(`${PACKAGE}/client`)).createClient({
      binPath: fake.binPath,
      allowedProfiles: ["worker"],
    });
    const calls = [];
    const stop = api.observeAgentChatCalls((call) => calls.push(call), { now: () => 0 });
    expect(await api.dispatchToAgentChat(request("item-1"), TIMEOUT_MS, ["worker"])).toStrictEqual({
      peerName: "item-1",
    });
    stop();
    expect(calls).toStrictEqual([{ verb: "agent spawn", ms: 0, outcome: "ok" }]);
    const [lineage, rows] = await Promise.all([api.listAgentLineage(fake.binPath, TIMEOUT_MS), client.agents()]);
    expect(lineage).toStrictEqual({ rows: rebuilt(rows), complete: true });
    expect(rows).toStrictEqual(rebuilt(rows));
    expect(await client.wake("item-1", "Go on.")).toStrictEqual({ via: "message" });
    expect(await api.retire(fake.binPath, "item-1", TIMEOUT_MS)).toStrictEqual({ name: "item-1", caveats: [] });
    expect(fake.effects().map(({ text }) => text)).toStrictEqual(["Work.", "Go on.", undefined]);
  });

  test("the synchronous functions give plain objects", async () => {
    const [limits, harness] = [await load(`${PACKAGE}/limits`), await load(`${PACKAGE}/harness`)];
    const parsed = limits.parseLimits(BLOCK);
    const readers = { readFile: () => null, exists: () => true, gitState: () => null, readTask: (id) => ({ id }) };
    fake.seed([{ name: "a" }]);
    const results = [
      api.execSafe("/bin/sh", ["-c", "echo hello"], {}, TIMEOUT_MS),
      api.minimalEnv(),
      api.buildSpawnArgs(request("item-1")),
      api.parseAgentRows(JSON.stringify(fake.agents())),
      api.stablePrefix([{ name: "a", text: "b" }]),
      api.lintPrefixSections([{ name: "a", text: "<spawner>" }]),
      api.touchPointsIn("`a/b.ts` `a/c.ts:3`", 8),
      api.bootPacket({ task: { id: "T-1" }, repo: {}, readers }),
      parsed,
      limits.resolveLimits(parsed, { pool: "main", now: new Date() }),
      limits.checkLimits(parsed, { now: new Date(), knownConfigDirs: [] }),
      harness.judgeToolCall({ cwd: fake.home, toolIntents: [] }, { tool: "Read", input: {} }),
      harness.assemblePrompt({ operation: "garden" }),
    ];
    for (const result of results) {
      expect(Object.keys(result).length).toBeGreaterThan(0);
      expect(result).toStrictEqual(rebuilt(result));
    }
  });

  test("a run on the real CLI gives plain events, a typed answer and a Date", async () => {
    const [{ scriptedModel }, { createHarness }] = [await load(`${PACKAGE}/testing`), await load(`${PACKAGE}/harness`)];
    const { z } = await load("zod");
    const reply = {
      text: "Done.",
      output: { files: ["a"] },
      rateLimit: { fiveHour: { percent: 10 }, sevenDay: { percent: 20 } },
    };
    const model = await scriptedModel(reply, { binPath: process.env.CLAUDE_BIN });
    try {
      const events = [];
      const result = await createHarness({ provider: "claude", binPath: model.binPath }).run({
        cwd: fake.home,
        prompt: { userPrompt: "Which files?" },
        toolIntents: [],
        outputSchema: z.object({ files: z.array(z.string()) }),
        onEvent: (event) => events.push(event),
        signal: new AbortController().signal,
      });
      expect(result.output).toStrictEqual({ files: ["a"] });
      expect(result.reading.resetsAt).toBeInstanceOf(Date);
      expect(events[0]).toStrictEqual({ ...rebuilt(events[0]), type: "started" });
    } finally {
      await model.close();
    }
  });

  test("stubbed variables are read on each call", async () => {
    await api.listAgents(fake.binPath, TIMEOUT_MS);
    const home = join(fake.home, "person");
    mkdirSync(join(home, ".agent-chat/profiles"), { recursive: true });
    writeFileSync(join(home, ".agent-chat/profiles/worker.json"), '{"surface":"iterm-pane"}');
    const before = process.env.HOME;
    stubEnv("AGENT_CHAT_HOME", "");
    stubEnv("HOME", home);
    await expect(api.dispatchToAgentChat(request("item-1"), TIMEOUT_MS, ["worker"])).rejects.toThrow('"iterm-pane"');
    await api.listAgents(fake.binPath, TIMEOUT_MS);
    stubEnv("HOME", before);
    const seen = fake.calls().map(({ env }) => [env.HOME, env.AGENT_CHAT_HOME]);
    expect(seen).toStrictEqual([
      [before, fake.home],
      [home, undefined],
    ]);
  });

  test.each(["real", "fake"])("Date and Set arguments are understood, with %s timers", async (timers) => {
    const limits = await load(`${PACKAGE}/limits`);
    if (timers === "fake") mocks.useFakeTimers({ now: 1_900_000_000_000 });
    const [now, resetsAt] = [new Date(), new Date(Date.now() + 3_600_000)];
    const parsed = limits.parseLimits(BLOCK);
    const input = {
      limits: limits.resolveLimits(parsed, { pool: "main", now }).limits,
      reading: { fiveHour: 85, resetsAt },
    };
    const question = limits.liftQuestion({ ...input, asked: new Set() });
    expect(question.resetsAt).toStrictEqual(resetsAt);
    expect(limits.liftQuestion({ ...input, asked: new Set([question.key]) })).toBeNull();
    const grants = [limits.grantFromAnswer(question, { questionId: "q", answer: "yes" })];
    const ceiling = (...ids) =>
      limits.resolveLimits(parsed, { pool: "main", now, grants, answeredQuestions: new Set(ids) }).limits
        .ceiling_five_hour;
    expect([ceiling(), ceiling("q")]).toStrictEqual([80, 95]);
    expect(limits.CAP_KINDS).toBeInstanceOf(Set);
  });

  test("limitsSchema is a schema of the consumer's own zod", async () => {
    const [{ limitsSchema, parseLimits }, { z }] = [await load(`${PACKAGE}/limits`), await load("zod")];
    const config = z.object({ limits: limitsSchema });
    expect(Object.getPrototypeOf(limitsSchema)).toBe(Object.getPrototypeOf(config));
    expect(config.safeParse({ limits: { ...BLOCK, version: 2 } }).error.issues[0].path).toStrictEqual([
      "limits",
      "version",
    ]);
    const { LimitsConfigError } = await load(`${PACKAGE}/limits/node`);
    expect(() => parseLimits(null)).toThrow(LimitsConfigError);
  });

  test("deadlines and signals work under fake timers", async () => {
    mocks.useFakeTimers();
    const hang = (timeoutMs, signal) =>
      api.execSafeAsync("/bin/sleep", ["300"], {}, timeoutMs, undefined, undefined, signal);
    await expect(hang(20)).rejects.toBeInstanceOf(api.ExecTimeoutError);
    const controller = new AbortController();
    const pending = hang(0, controller.signal);
    controller.abort();
    await expect(pending).rejects.toBeInstanceOf(api.ExecAbortedError);
  });

  test("after resetModules, each copy throws its own classes", async () => {
    fake.inject({ kind: "down" });
    const pending = api.listAgents(fake.binPath, TIMEOUT_MS).catch((error) => error);
    mocks.resetModules();
    const again = await load(PACKAGE);
    await expect(again.listAgents(fake.binPath, TIMEOUT_MS)).rejects.toBeInstanceOf(again.BrokerUnavailableError);
    expect(await pending).toBeInstanceOf(api.BrokerUnavailableError);
  });
};
