import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";
import { scratch } from "../support/index.mjs";
import { double, ENV, failed, ok, refused } from "./support.mjs";

test("an agent goes through its life, and each step is recorded", (t) => {
  const { fake, run } = double(t);
  const cwd = scratch(t);
  const spawned = run("agent spawn a worker --account work --brief-stdin", { input: "Fix it.\r\n", cwd });
  const { agentId, sessionId, transcriptPath } = fake.agent("a");
  assert.deepEqual(spawned, ok(`account: work\nSpawned a (${agentId}).\n`));
  assert.match(agentId, /^[0-9a-f]{8}$/);
  assert.match(sessionId, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  const { worktree, ...row } = fake.agent("a");
  assert.deepEqual([row.cwd, row.presence, row.surface, worktree], [cwd, "live", "headless", "on-disk"]);
  assert.deepEqual(run("agent ls --json"), ok(`${JSON.stringify([row], null, 2)}\n`));

  assert.match(run("debug send -- a -V two words").stdout, /^Delivered to a \(msg_id \w+\)\.\n$/);
  fake.exit("a");
  assert.deepEqual(run("agent park a"), ok("Parked a.\nBring it back with: agent-chat agent resume a\n"));
  assert.match(run("agent park a").stdout, /^Not parked: .* is not on disk; nothing to park\n$/);
  const resumed = "Resumed a on its existing conversation, keeping its name. Reach it with chat_send.";
  assert.deepEqual(
    run("agent resume a --message-stdin", { input: " again\n" }),
    ok(`${resumed}\ntranscript found: ${transcriptPath}\n`),
  );
  assert.deepEqual(run("agent retire a"), ok("Retired a.\n"));
  assert.deepEqual(run("agent ls --json"), ok("[]\n"));

  assert.deepEqual(
    fake.effects().map((effect) => [effect.verb, effect.agentId, effect.text]),
    [
      ["spawn", agentId, "Fix it."],
      ["send", agentId, "-V two words"],
      ["park", agentId, undefined],
      ["resume", agentId, " again\n"],
      ["retire", agentId, undefined],
    ],
  );
  const [call] = fake.calls("spawn");
  assert.deepEqual([call.stdin, call.cwd, call.env, call.status], ["Fix it.\r\n", cwd, ENV, 0]);
  assert.equal(fake.effects("spawn")[0].callId, call.id);
});

test("the broker refuses what the real one refuses", (t) => {
  const agents = [
    { name: "busy" },
    { name: "done", state: "exited", worktree: "none" },
    { name: "gone", state: "retired" },
  ];
  const { fake, run } = double(t, { agents });
  const held = 'Not spawned: the name "done" is held by a live agent; retire it or choose another\n';
  assert.deepEqual(run("agent spawn done worker x"), refused(held));
  assert.match(
    run("agent spawn b nope x").stdout,
    /^Not spawned: no profile named "nope"; known: explorer, .*worker\n$/,
  );
  assert.deepEqual(
    run("agent resume busy"),
    refused("Not resumed: busy is already live; message it instead\ntranscript: not looked up\n"),
  );
  assert.match(run("agent resume gone").stdout, /^Not resumed: gone was retired, which gave up its name\./);
  assert.match(run("agent park busy").stdout, /park takes only an agent whose process has exited/);
  assert.match(run("agent park done").stdout, /holds no worktree agent-chat allocated/);
  assert.deepEqual(run("agent retire gone"), refused('Not retired: no agent named "gone"\n'));
  assert.deepEqual(run("debug send done hi"), refused('Not delivered: no active session named "done"\n'));
  assert.deepEqual(run("agent spawn b worker --brief-stdin"), failed("--brief-stdin got an empty brief on stdin"));
  assert.deepEqual(run("ask --as me"), failed("the question is empty: pass words or --text-stdin", 2));
  assert.deepEqual(fake.effects(), []);
});

test("presence follows the name, and the roster can be filtered", (t) => {
  const agents = [{ name: "a", state: "retired" }, { name: "a" }, { name: "ab", state: "spawning" }, { name: "c" }];
  const { fake, run } = double(t, { agents });
  fake.update("c", { state: "exited", status: "failed", predecessor: null });
  const list = (flags) =>
    JSON.parse(run(`agent ls --json ${flags}`).stdout).map((row) => `${row.name} ${row.presence} ${row.status}`);
  assert.deepEqual(list("--include-retired --name a"), ["a live retired", "a live running"]);
  fake.detach("a");
  assert.deepEqual(list("--prefix a"), ["a detached detached", "ab detached starting"]);
  assert.deepEqual(list("--state exited --state live"), ["c exited failed"]);
  assert.deepEqual([fake.agent("a").generation, fake.agent("ab").sessionId], [2, ""]);
  assert.deepEqual(run("agent retire --finished"), ok("Retired c.\n"));
  fake.remove("a");
  assert.deepEqual(list("--include-retired"), ["ab detached starting", "c detached retired"]);
});

test("profiles are read on each spawn, and a file hides a built-in", (t) => {
  const { fake, run } = double(t, { profiles: { tab: { surface: "iterm-tab" } } });
  run("agent spawn a tab x");
  run("agent spawn b reviewer x");
  run("agent spawn c reviewer x --surface headless");
  assert.deepEqual(
    fake.agents().map((agent) => agent.surface),
    ["iterm-tab", "iterm-pane", "headless"],
  );
  writeFileSync(join(fake.profilesDir, "reviewer.json"), "{");
  assert.match(run("agent spawn d reviewer x").stdout, /^Not spawned: profile "reviewer"/);
});

test("questions are answered, dismissed and paged", (t) => {
  const { fake, run } = double(t, { agents: [{ name: "taken" }] });
  const first = JSON.parse(run("ask --as me --json --option yes --option no Merge?").stdout).msgId;
  const second = run("ask --as me --text-stdin", { input: "Ship?" }).stdout.trim();
  assert.deepEqual(fake.asks()[0], { msgId: first, as: "me", text: "Merge?", options: ["yes", "no"], state: "open" });
  assert.deepEqual(run("answers me --json"), ok('{"answers":[]}\n'));
  fake.answer(first, "yes");
  assert.deepEqual(run(`dismiss ${second}`), ok(`Dismissed ${second}.\n`));

  const page = (flags) => JSON.parse(run(`answers me --json ${flags}`).stdout);
  const one = page("--limit 1");
  const two = page(`--since ${one.next}`);
  assert.deepEqual(
    [...one.answers, ...two.answers].map((answer) => [answer.questionId, answer.outcome, answer.text, answer.by]),
    [
      [first, "answered", "yes", "human"],
      [second, "dismissed", "", "human"],
    ],
  );
  assert.deepEqual(page(`--since ${two.next}`), { answers: [] });
  assert.deepEqual(run("answers me --since nope"), failed("no message nope"));
  assert.match(run("ask --as taken x").stderr, /agent's name/);
  assert.match(run(`ask --as me ${"x".repeat(4001)}`).stderr, /longer than 4000/);
  assert.throws(() => fake.answer(first, "again"), /no open question/);
});

test("an older CLI refuses the flags and verbs that it lacks", (t) => {
  const { run } = double(t, { lacks: ["--include-retired", "ask"] });
  assert.match(run("agent ls --json --include-retired").stderr, /^error: unknown option '--include-retired'\n\nUsage/);
  assert.match(run("ask --as me x").stderr, /^error: unknown command 'ask'\n/);
});

test("a misspelt option or fault is refused, and close removes the folder", (t) => {
  const { fake } = double(t);
  assert.throws(() => fakeAgentChat({ profile: [] }), /invalid options\.profile: unknown key/);
  assert.throws(() => fakeAgentChat({ profiles: ["../x"] }), /invalid profile name/);
  assert.throws(() => fake.inject({ kind: "dowm" }), /invalid fault\.kind/);
  assert.throws(() => fake.inject({ kind: "late" }), /invalid fault\.ms: is required/);
  assert.throws(() => fake.inject({ kind: "down" }, { verb: "message" }), /invalid scope\.verb/);
  assert.throws(() => fake.exit("nobody"), /no agent named "nobody"/);
  fake.close();
  assert.equal(existsSync(fake.home), false);
});
