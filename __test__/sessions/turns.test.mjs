import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { fuzz, isRunning, seeded } from "../support/index.mjs";
import { CODING, eventsOf, ofType, onBoth, textOf, WAITS } from "./support.mjs";

const failuresOf = async (turns) => (await Promise.all(turns.map((turn) => turn.result))).map(({ failure }) => failure);

onBoth("turns run in order on one CLI, each with its own events", async ({ start }) => {
  const { model, open } = await start((request) => ({ text: ["answer ", `${request.index}`] }));
  const session = await open();
  const turns = ["first", "second", "third"].map((text) => session.send(text));
  for (const [index, turn] of turns.entries()) {
    const events = await eventsOf(turn);
    assert.deepEqual([events[0].type, events.at(-1).type], ["started", "done"]);
    assert.deepEqual(
      [textOf(events, "text_delta"), (await turn.result).result],
      [`answer ${index}`, `answer ${index}`],
    );
    assert.equal(ofType(events, "text_delta")[0].messageId, ofType(events, "text")[0].messageId);
  }
  assert.match(model.requests[2].userTexts.join(" "), /first.*second.*third/s);
  assert.deepEqual([model.launches().length, session.id], [1, (await turns[0].result).sessionId]);
});

onBoth("a steer joins the running turn and leaves its command alone", async ({ start }) => {
  const { model, cwd, open, untilFile } = await start([{ toolCalls: [WAITS] }, "done"]);
  const session = await open(CODING);
  await assert.rejects(session.steer("too early"), /no running turn/);
  const turn = session.send("Work.");
  await untilFile("begun");
  await session.steer("Use tabs.");
  await sleep(200);
  writeFileSync(join(cwd, "go"), "");
  assert.equal((await turn.result).error, undefined);
  assert.match(model.requests[1].toolResults[0].text, /released/);
  assert.deepEqual([model.requests.length, model.requests[1].raw.includes("Use tabs.")], [2, true]);
});

onBoth("a steer during the last request starts no turn of its own", async ({ start, provider }) => {
  let session;
  const { model, open } = await start([
    async () => {
      await session.steer("Late.");
      await sleep(200);
      return "first";
    },
    "second",
  ]);
  session = await open();
  const first = await session.send("One.").result;
  const asked = model.requests.length;
  await sleep(500);
  assert.deepEqual([first.success, model.requests.length], [true, asked]);
  // Codex takes it into the same turn, and Claude Code keeps it for the next.
  if (provider === "claude") assert.match(first.warnings.join(), /too late/);
  assert.equal((await session.send("Two.").result).result, "second");
  assert.ok(model.requests.at(-1).raw.includes("Late."));
});

onBoth("an interrupt ends the turn and its command, and the session lives", async ({ start }) => {
  const { cwd, open, untilFile } = await start([
    { toolCalls: [{ run: "touch begun; sleep 1.5; touch late" }] },
    "next",
  ]);
  const session = await open(CODING);
  const turn = session.send("Work.");
  await untilFile("begun");
  await session.interrupt();
  const { failure, usage, changes } = await turn.result;
  assert.deepEqual([failure, usage.inputTokens, changes.created], ["aborted", 100, ["begun"]]);
  assert.equal((await session.send("Again.").result).result, "next");
  await sleep(1700);
  assert.throws(() => readFileSync(join(cwd, "late")), { code: "ENOENT" });
});

onBoth("the session outlives a signal, a deadline and a reader that leaves", async ({ start }) => {
  const hangs = { text: "thinking", hang: true };
  const { open, untilRequests } = await start([hangs, hangs, hangs, "alive"]);
  const session = await open({ timeoutMs: 4000 });
  const [running, waiting] = [new AbortController(), new AbortController()];
  const turns = [running, waiting].map(({ signal }) => session.send("Hang.", { signal }));
  await untilRequests(1);
  waiting.abort();
  assert.equal((await turns[1].result).failure, "aborted");
  running.abort();
  turns.push(session.send("Time out."), session.send("Be left."));
  for await (const event of turns[3]) if (event.type === "text_delta") break;
  assert.deepEqual(await failuresOf(turns), ["aborted", "aborted", "timeout", "aborted"]);
  assert.equal((await session.send("Still there?").result).result, "alive");
});

onBoth("maxTurns counts for each turn", async ({ start }) => {
  let loops = true;
  const { open } = await start(() => (loops ? { toolCalls: [{ run: "true" }] } : "done"));
  const session = await open({ ...CODING, maxTurns: 2 });
  assert.equal((await session.send("Loop.").result).failure, "max_turns");
  loops = false;
  assert.equal((await session.send("Stop.").result).result, "done");
});

onBoth("a background process lives until close, which ends every turn", async ({ start }) => {
  const marker = `sleep 300.${process.pid}`;
  const isUp = () => execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).split("\n").includes(marker);
  const serve = { toolCalls: [{ run: `${marker} >/dev/null 2>&1 &` }] };
  const { model, open, untilRequests } = await start([serve, "up", { hang: true }]);
  const session = await open(CODING);
  await session.send("Serve.").result;
  const turns = [session.send("Hang."), session.send("Wait.")];
  await untilRequests(3);
  assert.equal(isUp(), true);
  await session[Symbol.asyncDispose]();
  assert.deepEqual([isUp(), isRunning(model.launches()[0].pid)], [false, false]);
  assert.deepEqual(await failuresOf([...turns, session.send("Later.")]), ["aborted", "aborted", "aborted"]);
});

onBoth("when the CLI dies, the running, waiting and later turns end as cli", async ({ start }) => {
  const { model, open, untilRequests } = await start({ hang: true });
  const session = await open();
  const turns = [session.send("Hang."), session.send("Wait.")];
  await untilRequests(1);
  process.kill(model.launches()[0].pid, "SIGKILL");
  assert.deepEqual(await failuresOf(turns), ["cli", "cli"]);
  assert.deepEqual(ofType(await eventsOf(session.send("Later.")), "done")[0].result.failure, "cli");
});

onBoth("a session is resumed by one run at a time, and a fork leaves it as it was", async ({ start }) => {
  const { model, open, run } = await start("noted");
  const first = await open({ persistSession: true });
  const { sessionId: resume } = await first.send("Remember apples.").result;
  await assert.rejects(run("Too soon.", { resume }), /in use/);
  await first.close();

  const fork = await run("Remember forks.", { resume, fork: true });
  assert.deepEqual([fork.error, fork.sessionId === resume], [undefined, false]);
  assert.match(model.requests.at(-1).raw, /apples/);
  const both = await Promise.allSettled([run("Remember pears.", { resume }), run("Remember plums.", { resume })]);
  assert.deepEqual(both.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);

  const last = await run("What was there?", { resume });
  const history = model.requests.at(-1).raw;
  assert.deepEqual(
    [last.sessionId, /apples.*(pears|plums)/s.test(history), history.includes("forks")],
    [resume, true, false],
  );
  assert.deepEqual([fork.usage.inputTokens, last.usage.inputTokens], [100, 100]);
});

onBoth("open rejects when the CLI does not become ready", async ({ start }) => {
  const { open } = await start("unused");
  const resume = "00000000-0000-4000-8000-000000000000";
  await assert.rejects(open({ resume }), { name: "AgentFailedError", kind: "cli", message: /no saved session/ });
});

onBoth("stream gives thinking, usage and a typed answer", async ({ start }) => {
  const { harness, cwd } = await start({ thinking: ["Let me ", "see."], output: { count: 3 }, inputPieces: 4 });
  const outputSchema = z.object({ count: z.number().transform((count) => count * 2) });
  const turn = harness.stream({ cwd, toolIntents: [], outputSchema, prompt: { userPrompt: "Count." } });
  const events = await eventsOf(turn);
  assert.deepEqual([(await turn.result).output, textOf(events, "thinking_delta")], [{ count: 6 }, "Let me see."]);
  assert.deepEqual(
    ofType(events, "usage").map(({ usage }) => usage.outputTokens),
    [10],
  );
  if (harness.capabilities.toolInputStreaming !== "none") {
    assert.deepEqual(JSON.parse(textOf(events, "tool_input_delta")), { count: 3 });
  }
});

onBoth("a refinement that never settles meets the deadline, and is a failure to revert", async ({ start }) => {
  const { run } = await start([{ toolCalls: [{ write: "new.txt", content: "x\n" }] }, { output: { count: 3 } }]);
  const controller = new AbortController();
  const outputSchema = z.object({ count: z.number() }).refine(() => new Promise(() => controller.abort()));
  const result = await run("Count.", { ...CODING, outputSchema, signal: controller.signal, revert: "on-failure" });
  assert.deepEqual([result.failure, result.reverted], ["aborted", true]);
});

onBoth("a message that breaks off is withdrawn, and an API error is never text", async ({ start }) => {
  async function* slowly() {
    yield "half a";
    await sleep(200);
  }
  const { open } = await start([
    { text: slowly(), disconnect: true },
    "whole",
    { error: { status: 400, message: "bad" } },
  ]);
  const session = await open();
  const events = await eventsOf(session.send("Go."));
  const discarded = ofType(events, "message_discarded").map(({ messageId }) => messageId);
  assert.equal(discarded.length, 1);
  assert.equal(
    textOf(
      events.filter(({ messageId }) => !discarded.includes(messageId)),
      "text_delta",
    ),
    "whole",
  );
  const failed = await eventsOf(session.send("Again."));
  assert.deepEqual([failed.at(-1).result.failure, ofType(failed, "text")], ["api", []]);
});

onBoth("each turn has its own changes, patch and backup", async ({ start }) => {
  const edit = (command) => [{ toolCalls: [{ run: command }] }, "done"];
  const { open, cwd } = await start([...edit("echo two > notes"), ...edit("echo new > other")], { notes: "one\n" });
  const session = await open({ ...CODING, patch: true });
  const [first, second] = await Promise.all([session.send("Edit.").result, session.send("Add.").result]);
  assert.deepEqual([first.changes.updated, second.changes.updated, second.changes.created], [["notes"], [], ["other"]]);
  assert.deepEqual([readFileSync(join(first.backupDir, "notes"), "utf8"), second.backupDir], ["one\n", undefined]);
  execFileSync("git", ["apply", "--reverse"], { cwd, input: first.patch });
  assert.equal(readFileSync(join(cwd, "notes"), "utf8"), "one\n");
});

onBoth("an interrupt or a steer at any moment loses no turn, and gives none another's answer", async ({ start }) => {
  const lastTurn = ({ userTexts }) =>
    userTexts
      .join(" ")
      .match(/turn \d+/g)
      .at(-1);
  const { open } = await start((request) =>
    request.toolResults.length === 0 && request.index % 2 === 0 ? { toolCalls: [{ run: "true" }] } : lastTurn(request),
  );
  const session = await open(CODING);
  await fuzz(16, async (seed) => {
    const random = seeded(seed * 7919);
    const turn = session.send(`turn ${2 * seed}`);
    await sleep(random.pick([0, 1, 3, 10, 30, 60, 120]));
    if (seed % 3 === 0) await session.steer("Hurry.").catch(() => {});
    if (seed % 6 !== 0) await session.interrupt();
    const { failure = "none", error } = await turn.result;
    assert.match(failure, /none|aborted/, `seed ${seed}: ${error}`);
    const next = await session.send(`turn ${2 * seed + 1}`).result;
    assert.deepEqual([next.error, next.result], [undefined, `turn ${2 * seed + 1}`], `seed ${seed}`);
  });
});
