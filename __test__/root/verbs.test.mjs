import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import * as api from "@titan-design/agent-dispatch";
import { eventually, executable, isRunning, scratch } from "../support/index.mjs";
import { double, LONG } from "./support.mjs";

const { BrokerUnavailableError, DispatchError, DispatchTimeoutError } = api;

const request = ({ binPath, profilesDir, home }, fields) => ({
  agentChatBinPath: binPath,
  profilesDir,
  cwd: home,
  peerName: "a",
  profile: "worker",
  brief: "Fix the build.",
  ...fields,
});
const dispatch = (fake, fields, allowed = ["worker"]) => api.dispatchToAgentChat(request(fake, fields), LONG, allowed);

/** Every verb, called as `(fake, timeoutMs, signal)`. */
const VERBS = {
  dispatch: (fake, ms, signal) => api.dispatchToAgentChat(request(fake), ms, ["worker"], signal),
  spawnAsCaller: (fake, ms, signal) => api.spawnAsCaller(request(fake, { name: "a" }), ms, signal),
  list: ({ binPath }, ms, signal) => api.listAgents(binPath, ms, {}, signal),
  lineage: ({ binPath }, ms, signal) => api.listAgentLineage(binPath, ms, signal),
  retire: ({ binPath }, ms, signal) => api.retire(binPath, "a", ms, {}, signal),
  park: ({ binPath }, ms, signal) => api.parkAgent(binPath, "a", ms, {}, signal),
  resume: ({ binPath }, ms, signal) => api.resumeAgent(binPath, "a", "SECRET", ms, {}, signal),
  message: ({ binPath }, ms, signal) => api.messageAgent(binPath, "a", "SECRET", ms, {}, signal),
  ask: ({ binPath }, ms, signal) => api.askHuman(binPath, { as: "ci", text: "SECRET" }, ms, signal),
  answers: ({ binPath }, ms, signal) => api.readAnswers(binPath, "ci", undefined, ms, signal),
  dismiss: ({ binPath }, ms, signal) => api.dismissAsk(binPath, "m1", ms, signal),
};

const rejectsAs = (call, type, message = /./) =>
  assert.rejects(call, (error) => {
    assert.equal(error.constructor, type, error.stack);
    assert.match(error.message, message);
    assert.doesNotMatch(error.stack, /SECRET/);
    return true;
  });
const eachVerb = (check) => Promise.all(Object.values(VERBS).map(check));

test("an agent goes through its whole life", async (t) => {
  const fake = double(t);
  const bin = fake.binPath;
  assert.deepEqual(await dispatch(fake), { peerName: "a" });
  assert.deepEqual((await api.listAgents(bin, LONG)).map(api.receivesMessages), [true]);
  await api.messageAgent(bin, "a", "Status?", LONG);
  fake.exit("a");
  await api.parkAgent(bin, "a", LONG);
  await api.resumeAgent(bin, "a", "Go on.", LONG);
  assert.equal((await api.retire(bin, "a", LONG, { force: true })).name, "a");
  assert.deepEqual(await api.listAgents(bin, LONG), []);
  assert.equal((await api.listAgentLineage(bin, LONG)).rows[0].retired, true);
  assert.deepEqual(
    fake.effects().map(({ verb, text }) => [verb, text]),
    [
      ["spawn", "Fix the build."],
      ["send", "Status?"],
      ["park", undefined],
      ["resume", "Go on."],
      ["retire", undefined],
    ],
  );
});

test("a question is asked, answered and withdrawn", async (t) => {
  const fake = double(t);
  const ask = () => api.askHuman(fake.binPath, { as: "ci", text: "Ship?", options: ["-Very", "no"] }, LONG);
  const [first, second] = [await ask(), await ask()];
  assert.deepEqual(fake.asks()[0].options, ["-Very", "no"]);
  fake.answer(first, "no");
  await api.dismissAsk(fake.binPath, second, LONG);
  const { answers } = await api.readAnswers(fake.binPath, "ci", undefined, LONG);
  assert.deepEqual(
    answers.map(({ questionId, outcome }) => [questionId, outcome]),
    [
      [first, "answered"],
      [second, "dismissed"],
    ],
  );
});

test("every verb tells a broker that got nothing from one that may have acted", async (t) => {
  const fake = double(t);
  for (const kind of ["down", "restarting"]) {
    const clear = fake.inject({ kind });
    await eachVerb((verb) => rejectsAs(verb(fake, LONG), BrokerUnavailableError));
    clear();
  }
  const { list, lineage, answers, ...changes } = VERBS;
  for (const fault of [{ kind: "lost-reply" }, { kind: "silent", giveUpMs: 1 }]) {
    const clear = fake.inject(fault);
    const calls = Object.values(changes).map((verb) => verb(fake, LONG));
    await Promise.all(calls.map((call) => rejectsAs(call, DispatchTimeoutError, /^agent-chat refused /)));
    clear();
  }
});

test("every verb keeps its deadline, can be aborted, and needs a timeout", async (t) => {
  const fake = double(t);
  fake.inject({ kind: "delay", ms: LONG });
  await eachVerb((verb) => rejectsAs(verb(fake, undefined), DispatchError, /timeoutMs/));
  await eachVerb((verb) => rejectsAs(verb(fake, LONG, AbortSignal.abort()), DispatchError, /not started: aborted/));
  assert.deepEqual(fake.calls(), []);

  const stop = new AbortController();
  const aborted = eachVerb((verb) => rejectsAs(verb(fake, LONG, stop.signal), DispatchError, /was aborted$/));
  await eventually(() => fake.calls().length === Object.keys(VERBS).length);
  stop.abort();
  await aborted;
  await eachVerb((verb) => rejectsAs(verb(fake, 200), DispatchTimeoutError, /agent-chat\S* timed out after 200ms$/));
  assert.ok(!fake.calls().some(({ pid }) => isRunning(pid)));
});

test("a CLI that is killed leaves the outcome unknown, and its arguments unquoted", async (t) => {
  const binPath = executable(scratch(t), "cli", "#!/usr/bin/env node\nprocess.kill(process.pid, 'SIGKILL')");
  const fake = { ...double(t), binPath };
  await eachVerb((verb) => rejectsAs(verb(fake, LONG), DispatchTimeoutError, /killed by SIGKILL$/));
});

test("resumeArgs puts the session before the end of options", () => {
  assert.deepEqual(api.resumeArgs("id", "--hi"), ["-p", "--resume", "id", "--", "--hi"]);
  assert.throws(() => api.resumeArgs("--fork-session", "hi"), api.ResumeError);
});

test("only a value that the CLI would take for its version flag is joined to its option", () => {
  const flags = (briefing) => api.buildSpawnArgs({ peerName: "a", profile: "p", briefing }).slice(4, -1);
  assert.deepEqual(["-Very", "--version", "-v", "--versions"].map(flags), [
    ["--briefing=-Very"],
    ["--briefing=--version"],
    ["--briefing", "-v"],
    ["--briefing", "--versions"],
  ]);
});

test("input that would undo a guard or become a flag is refused before the CLI runs", async (t) => {
  const fake = double(t);
  await rejectsAs(dispatch(fake, { surface: "iterm-pane" }), DispatchError, /surface/);
  await rejectsAs(dispatch(fake, {}, "worker,other"), DispatchError, /allowedProfiles/);
  await rejectsAs(dispatch(fake, { brief: undefined }), DispatchError, /brief/);
  await rejectsAs(dispatch(fake, { cwd: join(fake.home, "gone") }), DispatchError, /gone' does not exist/);
  await rejectsAs(api.dispatchToAgentChat(null, LONG, []), DispatchError, /request/);
  for (const profile of ["--remote-control", ""]) {
    const spawn = api.spawnAsCaller(request(fake, { name: "a", profile }), LONG);
    await rejectsAs(spawn, DispatchError, /^invalid profile name/);
  }
  for (const name of [undefined, null, 7, ["a"]]) {
    await rejectsAs(api.retire(fake.binPath, name, LONG), DispatchError, /^invalid peer name/);
  }
  assert.deepEqual(fake.calls(), []);
  await dispatch(fake, { surface: "headless" });
});

test("an outage is seen from stdout at exit 69, and from a socket path with a space", async (t) => {
  const fake = double(t);
  fake.inject({ kind: "output", stdout: "no broker here\n", status: 69 }, { times: 1 });
  await rejectsAs(VERBS.retire(fake, LONG), BrokerUnavailableError, /broker: no broker here$/);
  fake.inject({ kind: "output", stderr: "Error: connect ENOENT /Users/A B/chat.sock\n", status: 1 });
  await rejectsAs(VERBS.list(fake, LONG), BrokerUnavailableError);
});

test("a profile that is a FIFO or a device is unreadable, not a hang", (t) => {
  const folder = scratch(t);
  execFileSync("mkfifo", [join(folder, "pipe.json")]);
  execFileSync("ln", ["-s", "/dev/zero", join(folder, "zero.json")]);
  for (const name of ["pipe", "zero"]) assert.throws(() => api.assertInstalledHeadless(name, folder), /is unreadable/);
});

test("a refusal's code is a field of the error, and stays in its message", async (t) => {
  const fake = double(t);
  fake.inject({ kind: "refuse", reason: "machine guard: busy", code: "machine_hold", retryable: true });
  const error = await dispatch(fake).catch((error) => error);
  assert.equal(
    error.message,
    "agent-chat refused the spawn: Not spawned: machine guard: busy\ncode: machine_hold retryable: true",
  );
  assert.deepEqual([error.code, error.retryable, "status" in error], ["machine_hold", true, false]);
});

test("observers hear of each run before it settles, on their own clock", async (t) => {
  const fake = double(t, { profiles: ["worker"], lacks: ["--include-retired"] });
  const heard = [];
  let clock = 0;
  const fail = () => assert.fail("ignored");
  t.after(api.observeAgentChatCalls(fail));
  t.after(api.observeAgentChatCalls(async () => fail()));
  t.after(api.observeAgentChatCalls(() => heard.push("no clock"), { now: fail }));
  const stop = api.observeAgentChatCalls((call) => heard.push(call), { now: () => (clock += 7) });
  const hear = async (call) => {
    await call.catch(() => {});
    return heard.splice(0).map(({ verb, outcome, ms }) => `${verb} ${outcome} ${ms}`);
  };

  assert.deepEqual(await hear(VERBS.dispatch(fake, LONG)), ["agent spawn ok 7"]);
  assert.deepEqual(await hear(VERBS.message(fake, LONG)), ["debug ok 7"]);
  assert.deepEqual(await hear(VERBS.lineage(fake, LONG)), ["agent ls refused 7", "agent ls ok 7"]);
  assert.deepEqual(await hear(VERBS.list(fake, 1)), ["agent ls timeout 7"]);
  assert.deepEqual(await hear(api.retire(fake.binPath, "Bad", LONG)), []);
  assert.deepEqual(await hear(VERBS.park({ binPath: "/missing" }, LONG)), ["agent park error 7"]);
  assert.deepEqual(await hear(VERBS.dispatch({ ...fake, binPath: "/missing" }, LONG)), []);

  const begunEarlier = VERBS.list(fake, LONG);
  stop();
  assert.deepEqual(await hear(begunEarlier), ["agent ls ok 7"]);
  assert.deepEqual(await hear(VERBS.list(fake, LONG)), []);
});
