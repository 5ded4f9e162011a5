import assert from "node:assert/strict";
import { onBoth } from "./support.mjs";

const inHours = (hours) => new Date(Math.round(Date.now() / 1000 + hours * 3600) * 1000);
const isAbout = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-9, `${actual} is not ${expected}`);

onBoth("usage and cost are each turn's own, also after a resume", async ({ start, provider }) => {
  const { open, run } = await start((request) => ({ text: "ok", usage: { inputTokens: 1000 * (request.index + 1) } }));
  const session = await open({ persistSession: true });
  const results = [await session.send("One.").result, await session.send("Two.").result];
  await session.close();
  results.push(await run("Three.", { resume: session.id }));
  assert.deepEqual(
    results.map(({ usage, turns }) => [usage.inputTokens, turns]),
    [
      [1000, 1],
      [2000, 1],
      [3000, 1],
    ],
  );
  if (provider === "codex") return;
  assert.ok(results[0].costUsd > 0);
  isAbout(results[0].costUsd + results[1].costUsd + results[2].costUsd, results[2].sessionCostUsd);
});

onBoth("a used-up week gives the weekly reset as retryAt", async ({ start }) => {
  const rateLimit = {
    fiveHour: { percent: 10, resetsAt: inHours(1) },
    sevenDay: { percent: 100, resetsAt: inHours(50) },
  };
  const { run } = await start({ error: { status: 429 }, rateLimit });
  const { failure, retryAt } = await run("Go.");
  assert.deepEqual([failure, retryAt], ["rate_limit", rateLimit.sevenDay.resetsAt]);
});

onBoth("with maxRetries 0, a 429 fails at once", async ({ start }) => {
  const { model, run } = await start({ error: { status: 429 } });
  assert.deepEqual([(await run("Go.", { maxRetries: 0 })).failure, model.requests.length], ["rate_limit", 1]);
});

onBoth("no turn starts past limits", async ({ start, provider }) => {
  const sevenDay = { percent: 95, resetsAt: inHours(50) };
  const { model, open } = await start({ text: "ok", rateLimit: { fiveHour: { percent: 10 }, sevenDay } });
  const limits = { config_dir: `${model.home}/.${provider}`, ceiling_five_hour: 90, reserve_seven_day: 10 };
  const session = await open({ limits });
  const before = new Date(Date.now() - 1);
  await session.send("One.").result;
  const { failure, retryAt, reading } = await session.send("Two.").result;
  assert.deepEqual([failure, retryAt, reading.sevenDay, model.requests.length], ["limit", sevenDay.resetsAt, 95, 1]);
  assert.ok(reading.at >= before);
});

onBoth(
  "no turn starts past maxBudgetUsd, which counts from open",
  async ({ start }) => {
    const { model, open } = await start({ text: "ok", usage: { inputTokens: 100_000 } });
    const session = await open({ model: "sonnet", maxBudgetUsd: 0.5 });
    const results = await Promise.all(Array.from({ length: 6 }, () => session.send("Spend.").result));
    const paid = results.filter(({ costUsd }) => costUsd > 0);
    assert.deepEqual([results.at(-1).failure, model.requests.length], ["max_budget", paid.length]);
    assert.ok(paid.at(-2).sessionCostUsd < 0.5 && paid.at(-1).sessionCostUsd >= 0.5);
  },
  ["claude"],
);

onBoth(
  "fallbackModel answers when the model is overloaded",
  async ({ start }) => {
    const overloaded = { error: { status: 529 }, headers: { "retry-after": "0" } };
    const { run } = await start(({ model }) => (model.includes("haiku") ? "from the fallback" : overloaded));
    const { result, models } = await run("Go.", { model: "sonnet", fallbackModel: "haiku" });
    assert.deepEqual([result, models.length], ["from the fallback", 1]);
    assert.match(models[0], /haiku/);
  },
  ["claude"],
);
