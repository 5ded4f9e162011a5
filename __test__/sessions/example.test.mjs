import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { projectRoot } from "../support/index.mjs";
import { onBoth } from "./support.mjs";

onBoth("the chat example streams, and asks before each command", async ({ t, start, provider }) => {
  const example = join(projectRoot, "examples/chat.mjs");
  assert.ok(readFileSync(example, "utf8").split("\n").length < 80);
  const script = [{ toolCalls: [{ run: "touch yes" }] }, { toolCalls: [{ run: "touch no" }] }, "Made one.", "Bye."];
  const { model, cwd } = await start(script);
  const child = spawn(process.execPath, [example, cwd, provider, model.binPath], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [url] = await once(createInterface({ input: child.stdout }), "line");
  const post = (path, body) => fetch(`${url}${path}`, { method: "POST", body });
  async function say(message) {
    let answer = "";
    for await (const line of createInterface({ input: Readable.fromWeb((await post("/chats/main", message)).body) })) {
      const { ask, command, text = "", error } = JSON.parse(line);
      assert.equal(error, undefined);
      if (ask) await post(`/asks/${ask}`, command.split(" ")[1]);
      answer += text;
    }
    return answer;
  }
  t.after(() => child.kill());
  assert.deepEqual([await say("Make files."), await say("Thanks."), readdirSync(cwd)], ["Made one.", "Bye.", ["yes"]]);
  assert.equal(model.launches().length, 1);
  child.kill();
});
