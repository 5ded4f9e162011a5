// Attachments, added instructions, approvals and in-process tools.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CODING, eventsOf, ofType, onBoth, PNG } from "./support.mjs";

onBoth(
  "attachments and appendSystem reach the model, and other files are refused by name",
  async ({ start, provider }) => {
    const { model, cwd, open, run } = await start("seen", { "dot.png": PNG, "notes.txt": "text" });
    const attachments = [{ path: join(cwd, "dot.png") }, { data: new Uint8Array(PNG), mediaType: "image/png" }];
    await run("Look.", { prompt: { attachments, appendSystem: ["Answer in French."] } });
    assert.deepEqual(model.requests[0].attachments, ["image/png", "image/png"]);
    assert.ok(model.requests[0].system.includes("Answer in French.") && model.requests[0].system.length > 1000);

    const session = await open();
    const send = (attachment) => session.send({ text: "Look.", attachments: [attachment] }).result;
    await assert.rejects(send({ path: join(cwd, "notes.txt") }), /attachments\[0\].*notes\.txt is not a PNG/);
    await assert.rejects(send({ data: PNG, mediaType: "image/svg+xml" }), /image\/svg\+xml/);
    const pdf = send({ data: Buffer.from("%PDF-1.4\n%%EOF\n"), mediaType: "application/pdf" });
    if (provider === "codex") await assert.rejects(pdf, /takes no PDF/);
    else assert.deepEqual([(await pdf).error, model.requests[1].attachments], [undefined, ["application/pdf"]]);
    assert.equal((await session.send("Plain.").result).result, "seen");
  },
);

onBoth("canUseTool can allow, refuse or rewrite a call, and the policy judges the rewrite", async ({ start }) => {
  const verdicts = {
    "touch allowed": { allow: true },
    "touch refused": { allow: false, reason: "Not today." },
    "touch original": { allow: true, input: { command: "touch rewritten" } },
    "touch pushed": { allow: true, input: { command: "git push" } },
    "touch other-key": { allow: true, updatedInput: { command: "true" } },
  };
  const { model, cwd, open } = await start([...Object.keys(verdicts).map((run) => ({ toolCalls: [{ run }] })), "done"]);
  const asked = [];
  const canUseTool = ({ id, input }) => asked.push(id) && verdicts[input.command];
  const events = await eventsOf((await open({ ...CODING, canUseTool })).send("Go."));
  assert.deepEqual(readdirSync(cwd).sort(), ["allowed", "rewritten"]);
  assert.deepEqual(
    ofType(events, "tool_use").map(({ id }) => id),
    asked,
  );
  assert.deepEqual(
    ofType(events, "permission_denied").map(({ id }) => asked.indexOf(id)),
    [1, 3, 4],
  );
  assert.match(model.requests[2].toolResults[0].text, /Not today/);
  assert.match(events.at(-1).result.warnings.join(), /updatedInput/);
});

onBoth("canUseTool's signal aborts when its answer is no longer wanted", async ({ start }) => {
  const { cwd, open } = await start([{ toolCalls: [{ run: "touch ran" }] }, "done"]);
  let withdrawn;
  const session = await open({
    ...CODING,
    async canUseTool(_, { signal }) {
      withdrawn = once(signal, "abort");
      void session.interrupt();
      await withdrawn;
      return { allow: true };
    },
  });
  assert.equal((await session.send("Go.").result).failure, "aborted");
  await withdrawn;
  assert.deepEqual([(await session.send("Again.").result).result, readdirSync(cwd)], ["done", []]);
});

onBoth("an in-process tool can answer with an image, and cannot pass on a secret", async ({ start }) => {
  const secret = "kq83Zx0pLm4Tn7Vb2Rc9";
  const calls = ["draw", "leak", "odd"].map((tool) => ({ toolCalls: [{ tool, input: {} }] }));
  const { model, run } = await start([...calls, "done"], { ".env": `API_TOKEN=${secret}\n` });
  const tool = (name, handler) => ({ name, description: name, inputSchema: { type: "object" }, handler });
  const unprintable = {
    get message() {
      throw new Error("no message");
    },
  };
  const tools = [
    tool("draw", () => ({ image: { data: PNG, mediaType: "image/png" } })),
    tool("leak", () => ({ found: `it is ${secret}` })),
    tool("odd", () => Promise.reject(unprintable)),
  ];
  assert.equal((await run("Go.", { toolIntents: ["mcp"], tools })).error, undefined);
  assert.deepEqual(model.requests[1].toolResults[0].images, ["image/png"]);
  assert.match(model.requests[2].toolResults[0].text, /it is /);
  assert.ok(!model.requests.at(-1).raw.includes(secret));
});

onBoth("allowCommands admits a command under readOnlyShell, which still cannot write", async ({ start }) => {
  const script = ["node -p 6*7", `node -e "fs.writeFileSync('made', '')"`].map((run) => ({ toolCalls: [{ run }] }));
  const { model, cwd, run } = await start([...script, "done"]);
  await run("Go.", { toolIntents: ["readOnlyShell"], allowCommands: ["node"] });
  assert.match(model.requests[1].toolResults[0].text, /42/);
  assert.deepEqual([model.requests[2].toolResults[0].isError, readdirSync(cwd)], [true, []]);
});

onBoth(
  "with no shell, files are deleted and moved inside the scope only",
  async ({ start }) => {
    const calls = [
      { tool: "move_file", input: { from: ".almanac/a.md", to: ".almanac/pages/a.md" } },
      { tool: "delete_file", input: { path: ".almanac/b.md" } },
      { tool: "delete_file", input: { path: "README.md" } },
      { tool: "move_file", input: { from: "README.md", to: ".almanac/README.md" } },
    ];
    const files = { ".almanac/a.md": "a", ".almanac/b.md": "b", "README.md": "kept" };
    const { cwd, run } = await start([...calls.map((call) => ({ toolCalls: [call] })), "done"], files);
    const { changes, permissionDenials } = await run("Garden.", { toolIntents: ["writeWiki"] });
    assert.deepEqual([changes.created, changes.deleted], [[".almanac/pages/a.md"], [".almanac/a.md", ".almanac/b.md"]]);
    assert.deepEqual(
      permissionDenials.map(({ tool }) => tool),
      ["delete_file", "move_file"],
    );
    assert.equal(readFileSync(join(cwd, "README.md"), "utf8"), "kept");
  },
  ["claude"],
);
