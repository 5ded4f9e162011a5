// Seeded streams, played by a stand-in CLI.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { fuzz, seeded } from "../support/index.mjs";
import { standIn } from "./support.mjs";

const PLAYER = fileURLToPath(new URL("stand-in.cjs", import.meta.url));
const PIECES = ["CANARY", " ", "\n", "\r", "\0", '"', "\\", "\\u", "é", "😀", "\ud83d", "\u2028", "\x1b[2J", "```"];
const NOISE = [
  "Welcome",
  "",
  "7",
  "null",
  "[]",
  "{}",
  '{"method":"news"}',
  '{"id":"x","method":"ask"}',
  "[".repeat(5000),
];
const ODD_VALUES = [undefined, null, true, -1, 1.5, 1e300, 2 ** 63, "", "turn", [], [null], {}, { type: "fileChange" }];

/** The messages of a sound turn, and the texts in it. */
function soundTurn(random) {
  const texts = random.list(4, () => `.${random.list(6, () => random.pick(PIECES)).join("")}`);
  const responses = texts.flatMap((text, index) => {
    const tokenUsage = { total: { outputTokens: index + 1 }, last: { outputTokens: 1 } };
    return [
      { method: "item/agentMessage/delta", params: { itemId: `m${index}`, delta: text } },
      { method: "item/completed", params: { item: { type: "agentMessage", id: `m${index}`, text } } },
      { method: "item/completed", params: { item: { type: "aNewKind", id: 1 } } },
      { method: "thread/tokenUsage/updated", params: { turnId: "turn", tokenUsage } },
    ];
  });
  const turn = (method, status) => ({ method, params: { turn: { id: "turn", status } } });
  const messages = [turn("turn/started", "inProgress"), ...responses, turn("turn/completed", "completed")];
  return { messages, texts: texts.map((text) => text.toWellFormed()) };
}

test("fuzz: a noisy stream is read exactly, and a damaged one still ends in a sound result", async (t) => {
  const { run, cwd, events, ofType } = standIn(t, `#!/bin/sh\nexec '${process.execPath}' '${PLAYER}'\n`);
  const play = (lines) => {
    events.length = 0;
    writeFileSync(join(cwd, "lines.txt"), `${lines.join("\n")}\n`);
    return run();
  };
  await fuzz(12, async (seed) => {
    const random = seeded(seed * 7919);
    const { messages, texts } = soundTurn(random);
    const noisy = await play(
      messages.flatMap((each) => [...random.list(1, () => random.pick(NOISE)), JSON.stringify(each)]),
    );
    assert.deepEqual([noisy.error, noisy.usage?.outputTokens ?? 0], [undefined, texts.length], `seed ${seed}`);
    assert.deepEqual(
      ofType("text").map(({ text }) => text),
      texts,
      `seed ${seed}`,
    );

    const damage = (key, value) => (key !== "" && random.below(15) === 0 ? random.pick(ODD_VALUES) : value);
    const damaged = await play(messages.map((each) => JSON.stringify(each, damage)));
    assert.ok([undefined, "cli"].includes(damaged.failure), `seed ${seed}: ${damaged.error}`);
    assert.doesNotMatch(damaged.error ?? "", /CANARY|panic|internal/, `seed ${seed}`);
    assert.equal(events.at(-1).type, "done");
  });
});
