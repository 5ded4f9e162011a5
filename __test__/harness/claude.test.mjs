import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { liftQuestion, parseLimits, resolveLimits } from "@titan-design/agent-dispatch/limits/node";
import { z } from "zod";
import { writeFiles } from "../support/files.mjs";
import { eventually, executable, isRunning, pidFrom, scratch } from "../support/index.mjs";
import { CANARY, call, claudeModel, runOn, setEnv, workFolder } from "./support.mjs";

function pool(config_dir) {
  const main = {
    config_dir,
    ceiling_five_hour: 57,
    reserve_seven_day: 10,
    lift: { ceiling_five_hour: 100, ask: "owner" },
  };
  return resolveLimits(parseLimits({ version: 1, pools: { main } }), { pool: "main", now: new Date() }).limits;
}

test("a run streams its events in order, logs its lines and reports its cost", async (t) => {
  const cwd = workFolder(t, { "a.txt": "contents" });
  const logPath = join(scratch(t), "new/run.jsonl");
  const model = await claudeModel(t, [
    { toolCalls: [call("Read", { file_path: "a.txt" })] },
    { text: ["All ", "done", " 😀"] },
  ]);
  const prompt = { systemBlocks: ["First block.", "s".repeat(200_000)], userPrompt: "Read it." };
  const options = { cwd, prompt, toolIntents: ["readRepo"], model: "opus", effort: "low", logPath };
  const { result, events, ofType } = await runOn(model.binPath, options);

  const types = events.map(({ type }) => type).filter((type) => type !== "rate_limit");
  const order = ["started", "tool_input_delta", "tool_use", "usage", "tool_result", "text_delta", "text", "done"];
  assert.deepEqual([...new Set(types)], order);
  assert.equal(
    ofType("text_delta")
      .map(({ text }) => text)
      .join(""),
    "All done 😀",
  );
  assert.equal(ofType("tool_result")[0].id, ofType("tool_use")[0].id);
  assert.equal(events.at(-1).result, result);
  const { sessionId, sessionCostUsd, costUsd, durationMs, providerNativeUsage, models, ...rest } = result;
  assert.equal(sessionCostUsd, costUsd);
  const usage = { inputTokens: 200, outputTokens: 20, cacheReadTokens: 0, cacheWriteTokens: 0 };
  assert.deepEqual(rest, {
    success: true,
    result: "All done 😀",
    subtype: "success",
    provider: "claude",
    effort: "low",
    turns: 2,
    usage,
    permissionDenials: [],
    subagentCount: 0,
    logPath,
  });
  assert.ok(costUsd > 0 && durationMs > 0 && sessionId === events[0].sessionId);
  assert.deepEqual([models, Object.keys(providerNativeUsage)], [[model.requests[0].model], models]);

  const [request] = model.requests;
  assert.deepEqual([request.tools, request.body.output_config.effort], [["Read"], "low"]);
  assert.match(request.model, /opus/);
  assert.ok(prompt.systemBlocks.every((block) => request.system.includes(block)));
  assert.doesNotMatch(model.launches()[0].args.join(" "), /block|sss|Read it/);
  assert.equal(statSync(logPath).mode & 0o777, 0o600);
  const logged = readFileSync(logPath, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line).type);
  assert.ok(logged.includes("stream_event") && logged.includes("result"));
});

test("outputSchema gives a checked output, and its absence is a failure", async (t) => {
  const model = await claudeModel(t, [{ output: [1, 2] }, "prose"]);
  const options = { cwd: workFolder(t), outputSchema: z.array(z.number()) };
  assert.deepEqual((await runOn(model.binPath, options)).result.output, [1, 2]);
  const { result } = await runOn(model.binPath, options);
  assert.deepEqual([result.success, result.failure, result.result], [false, "no_output", "prose"]);
});

test("in-process tools get checked input, and a throw is a tool error", async (t) => {
  const calls = [
    ["find", { word: "a" }],
    ["find", { word: 1 }],
    ["find", { word: "boom" }],
    ["plain", {}],
  ];
  const model = await claudeModel(t, [
    { toolCalls: calls.map(([name, input]) => call(`mcp__host__${name}`, input)) },
    "done",
  ]);
  let signal;
  const find = async (input, context) => {
    signal = context.signal;
    if (input.word === "boom") throw new Error("no such page");
    return { ...input, at: new Date(0) };
  };
  const tools = [
    {
      name: "find",
      description: "Finds.",
      inputSchema: z.object({ word: z.string(), limit: z.number().default(5) }),
      handler: find,
    },
    { name: "plain", description: "Talks.", inputSchema: { type: "object" }, handler: () => "just text" },
  ];
  const { ofType } = await runOn(model.binPath, { cwd: workFolder(t), toolIntents: ["mcp"], tools });
  const [found, mistyped, thrown, plain] = ofType("tool_result");
  assert.deepEqual(JSON.parse(found.text), { word: "a", limit: 5, at: "1970-01-01T00:00:00.000Z" });
  assert.deepEqual(
    [found, mistyped, thrown, plain].map(({ isError }) => isError),
    [false, true, true, false],
  );
  assert.deepEqual([thrown.text, plain.text, signal.aborted], ["no such page", "just text", true]);
});

test("an MCP server is started from a private file, and both are gone afterwards", async (t) => {
  const folder = writeFiles(scratch(t), {
    "server.cjs": `require("node:fs").writeFileSync(__dirname + "/pid", String(process.pid));
      setInterval(() => {}, 1000);
      require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
        const { id, method, params } = JSON.parse(line);
        const result = {
          initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
          "tools/list": { tools: [{ name: "token", inputSchema: { type: "object" } }] },
          "tools/call": { content: [{ type: "text", text: process.env.TOKEN }] },
        }[method];
        const reply = result ? { result } : { error: { code: -32601, message: "unknown" } };
        if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
      });`,
  });
  const model = await claudeModel(t, [{ toolCalls: [call("mcp__wiki__token", {})] }, "done"]);
  const TMPDIR = scratch(t);
  const mcpServers = {
    wiki: { command: process.execPath, args: [join(folder, "server.cjs")], env: { TOKEN: CANARY } },
    broken: { command: join(folder, "absent") },
  };
  const { ofType } = await runOn(model.binPath, {
    config: { env: { TMPDIR } },
    cwd: workFolder(t),
    toolIntents: ["mcp"],
    mcpServers,
  });
  // The server answers with its token, which the model must not see.
  assert.match(ofType("tool_result")[0].text, /^\[secret hidden/);
  assert.match(ofType("warning")[0].message, /broken/);
  const args = model.launches()[0].args.join(" ");
  assert.ok(args.includes(TMPDIR) && !args.includes(CANARY));
  assert.deepEqual([readdirSync(TMPDIR), isRunning(await pidFrom(join(folder, "pid")))], [[], false]);
});

test("a kept session can be resumed, and no other can", async (t) => {
  const model = await claudeModel(t, ["first answer", "second answer"]);
  const cwd = workFolder(t);
  const first = (await runOn(model.binPath, { cwd, persistSession: true })).result;
  const prompt = { systemBlocks: ["New rules."], userPrompt: "And then?" };
  const second = (await runOn(model.binPath, { cwd, resume: first.sessionId, prompt })).result;
  assert.deepEqual(
    [second.sessionId, second.result, second.usage.inputTokens],
    [first.sessionId, "second answer", 100],
  );
  assert.match(model.requests[1].raw, /first answer/);
  assert.match(model.requests[1].system, /New rules/);
  const unkept = (await runOn(model.binPath, { cwd })).result;
  const { result } = await runOn(model.binPath, { cwd, resume: unkept.sessionId });
  assert.equal(result.failure, "cli");
  assert.match(result.error, /no saved session/);
});

for (const [name, fiveHour, sevenDay] of [
  ["ceiling", 57, 20],
  ["reserve", 20, 90],
]) {
  test(`a reading at the ${name} stops the run`, async (t) => {
    const resetsAt = new Date(Math.floor(Date.now() / 1000 + 3600) * 1000);
    const turn = (file_path, five, seven) => ({
      toolCalls: [call("Write", { file_path, content: "" })],
      rateLimit: { fiveHour: { percent: five, resetsAt }, sevenDay: { percent: seven } },
    });
    const model = await claudeModel(t, [
      turn("before", 56, 89),
      turn("with", fiveHour, sevenDay),
      turn("after", fiveHour, sevenDay),
    ]);
    const limits = pool(scratch(t));
    const { result, ofType } = await runOn(model.binPath, {
      cwd: workFolder(t),
      toolIntents: ["writeRepo"],
      limits,
    });
    assert.deepEqual(
      [result.failure, result.reading],
      ["limit", { fiveHour, sevenDay, resetsAt, at: result.reading.at }],
    );
    const { at, ...first } = ofType("rate_limit")[0].reading;
    assert.deepEqual([first, at <= result.reading.at], [{ fiveHour: 56, sevenDay: 89, resetsAt }, true]);
    // The CLI may start a call before it reports the reading that came with it.
    assert.deepEqual(
      result.changes.created.filter((name) => name !== "with"),
      ["before"],
    );
    const question = liftQuestion({ limits, reading: result.reading, asked: new Set() });
    assert.equal(question?.liftTo, name === "ceiling" ? 100 : undefined);
  });
}

test("limits on an account that gives no readings fail before any request", async (t) => {
  const subscription = { accessToken: "dummy", expiresAt: Date.now() + 1e9, scopes: ["user:inference"] };
  const logins = [
    [undefined, { ".credentials.json": { claudeAiOauth: { ...subscription, subscriptionType: "max" } } }],
    ["auth", { ".claude.json": { primaryApiKey: "dummy" } }],
    ["auth", {}, { ANTHROPIC_AUTH_TOKEN: "dummy" }],
  ];
  for (const [failure, files, env] of logins) {
    const model = await claudeModel(t, "done", { loggedIn: false, env });
    writeFiles(join(model.home, ".claude"), files);
    const { result, ofType } = await runOn(model.binPath, { cwd: workFolder(t), limits: pool(scratch(t)) });
    assert.deepEqual([result.failure, model.requests.length], [failure, failure ? 0 : 1]);
    if (failure) assert.match(result.error, /limits cannot be enforced/);
    else assert.match(ofType("warning")[0].message, /no reading/);
  }
});

test("a bad API key fails at once, and other errors are retried", async (t) => {
  const bad = await claudeModel(t, { error: { status: 401 } });
  const options = { config: { apiKey: "dummy" }, cwd: workFolder(t), timeoutMs: 60_000 };
  assert.equal((await runOn(bad.binPath, options)).result.failure, "auth");
  assert.ok(bad.requests.length <= 3 && "x-api-key" in bad.requests[0].headers);
  const busy = await claudeModel(t, [{ error: { status: 529 } }, "done"]);
  const { result, ofType } = await runOn(busy.binPath, options);
  assert.deepEqual(
    [result.success, ofType("retry").map(({ attempt, status }) => [attempt, status])],
    [true, [[1, 529]]],
  );
});

test("a silent model stalls the run, which still reports what it spent", async (t) => {
  const model = await claudeModel(t, [
    { text: "Looking.", toolCalls: [call("Bash", { command: "sleep 3" })] },
    { hang: true },
  ]);
  const prepared = await createHarness({ provider: "claude", binPath: model.binPath }).prepare({
    cwd: workFolder(t),
    toolIntents: ["shell"],
    idleTimeoutMs: 2000,
  });
  const result = await prepared.run("Go.");
  assert.deepEqual([result.failure, result.result, model.requests.length], ["stalled", "Looking.", 2]);
  assert.equal(model.requests[1].toolResults[0].isError, false);
  assert.equal(result.usage.inputTokens, 100);
});

for (const ending of ["success", "aborted"]) {
  test(`what a tool left in the background is gone after ${ending}`, async (t) => {
    const cwd = workFolder(t);
    const pidFile = join(cwd, "pid");
    executable(cwd, "start.sh", `#!/bin/sh\ntrap '' TERM\nsleep 300 >/dev/null 2>&1 &\necho $! > ${pidFile}\n`);
    const controller = new AbortController();
    let pid;
    const last = async () => {
      pid = await pidFrom(pidFile);
      assert.ok(isRunning(pid));
      if (ending === "aborted") controller.abort();
      return { text: "done", hang: ending === "aborted" };
    };
    const model = await claudeModel(t, [{ toolCalls: [call("Bash", { command: "./start.sh" })] }, last]);
    const { result } = await runOn(model.binPath, {
      cwd,
      toolIntents: ["shell", "writeRepo"],
      signal: controller.signal,
    });
    assert.deepEqual([result.failure ?? "success", isRunning(pid)], [ending, false]);
  });
}

test("a prepared run counts changes from its prompt on, and close aborts it", async (t) => {
  const model = await claudeModel(t, [
    { toolCalls: [call("Write", { file_path: "new.txt", content: "" })] },
    { hang: true },
  ]);
  const cwd = workFolder(t);
  const harness = createHarness({ provider: "claude", binPath: model.binPath });
  const prepared = await harness.prepare({
    cwd,
    prompt: { systemBlocks: ["Prepared rules."] },
    toolIntents: ["writeRepo"],
  });
  writeFiles(cwd, { "meanwhile.txt": "" });
  const running = prepared.run("Go.");
  await eventually(() => model.requests.length === 2);
  await prepared.close();
  const result = await running;
  assert.deepEqual([result.failure, result.changes.created], ["aborted", ["new.txt"]]);
  assert.match(model.requests[0].system, /Prepared rules/);
});

test("status tells installed from logged in", async (t) => {
  const statusOf = (binPath) => createHarness({ provider: "claude", binPath }).status();
  const [loggedIn, loggedOut] = [await claudeModel(t, ""), await claudeModel(t, "", { loggedIn: false })];
  const { version, ...rest } = await statusOf(loggedIn.binPath);
  assert.match(version, /^\d+\.\d+\.\d+$/);
  const usable = { installed: true, supported: true, oldestVersion: "2.1.317" };
  assert.deepEqual(rest, { ...usable, loggedIn: true, authMethod: "oauth_token" });
  assert.deepEqual(await statusOf(loggedOut.binPath), { ...usable, version, loggedIn: false });
  const empty = scratch(t);
  setEnv(t, { PATH: empty });
  assert.ok(!existsSync(join(empty, "claude")));
  assert.deepEqual(await statusOf(undefined), { ...usable, installed: false, supported: false, loggedIn: false });
  assert.equal((await statusOf(executable(scratch(t), "claude", "#!/bin/sh\necho 2.1.99\n"))).supported, false);
});
