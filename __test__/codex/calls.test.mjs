import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFiles } from "../support/files.mjs";
import { scratch } from "../support/index.mjs";
import { answerTo } from "./mcp-server.cjs";
import {
  MCP_SERVER,
  nativeCall,
  oneByOne,
  PNG,
  patchText,
  realCodex,
  sandboxed,
  showFile,
  TOOL_FORMS,
} from "./support.mjs";

const SECRET = "made-up-4f9c2d7e81b3a605";

for (const [form, model] of Object.entries(TOOL_FORMS)) {
  const patch = (...lines) => nativeCall(model, "apply_patch", patchText(...lines));
  const command = (input) => nativeCall(model, "exec_command", input);

  describe(`tools ${form}`, () => {
    test("a command is judged from its own folder, and reported as the model wrote it", sandboxed, async (t) => {
      const script = oneByOne(
        { run: "cat a.txt gone.txt" },
        command({ cmd: "cat b.txt", workdir: "sub" }),
        command({ cmd: "cat outside.txt", workdir: ".." }),
        command({ cmd: "ls", workdir: "nowhere" }),
        command({ cmd: "ls", tty: true }),
        command({ cmd: "ls", login: true }),
        { run: "touch new.txt" },
      );
      const codex = await realCodex(t, script, { files: { "a.txt": "alpha\n", "sub/b.txt": "beta\n" } });
      writeFiles(codex.outside, { "outside.txt": "CANARY" });
      const result = await codex.run({ model, toolIntents: ["readRepo"] });

      assert.equal(result.error, undefined);
      assert.deepEqual(codex.ofType("tool_use")[0].input, { command: "cat a.txt gone.txt" });
      const outcomes = codex
        .ofType("tool_use")
        .map(({ id }) => codex.ofType("tool_result").find((each) => each.id === id));
      assert.deepEqual(
        outcomes.map(({ isError }) => isError),
        [true, false, true, true, true, true, true],
      );
      assert.match(outcomes[0].text, /alpha/);
      assert.equal(outcomes[1].text, "beta\n");
      assert.deepEqual(
        result.permissionDenials.map(({ input }) => input.command),
        ["cat outside.txt", "touch new.txt"],
      );
      for (const { reason } of codex.ofType("permission_denied"))
        assert.ok(codex.heard().includes(reason.replace(/\.$/, "")), reason);
      assert.doesNotMatch(codex.heard(), /CANARY/);
    });

    test("a patch is judged file by file, and one refused file stops all of it", sandboxed, async (t) => {
      const script = oneByOne(
        patch(
          "*** Add File: docs/new.md",
          "+new",
          "*** Update File: docs/a.md",
          "*** Move to: docs/b.md",
          "@@",
          "-old",
          "+changed",
          "*** Delete File: docs/gone.md",
        ),
        patch("*** Add File: docs/half.md", "+x", "*** Delete File: src.js"),
        patch("*** Update File: docs/b.md", "*** Move to: moved.md", "@@", "+x"),
        patch("*** Add File: docs/link/escaped.md", "+x"),
        patch("*** Update File: docs/b.md", "@@", "-no such line", "+x"),
        { run: `apply_patch <<'EOF'\n${patchText("*** Add File: docs/typed.md", "+typed")}\nEOF` },
        { run: `apply_patch <<'EOF'\n${patchText("*** Add File: typed.md", "+typed")}\nEOF` },
      );
      const files = { "docs/a.md": "old\n", "docs/gone.md": "", "src.js": "kept" };
      const { run, cwd, outside, ofType } = await realCodex(t, script, { files });
      symlinkSync(outside, join(cwd, "docs/link"));
      const result = await run({ model, toolIntents: ["readRepo", "writeRepo"], writeScope: ["docs/**"] });

      assert.equal(result.error, undefined);
      assert.deepEqual(result.changes.created, ["docs/b.md", "docs/new.md", "docs/typed.md"]);
      assert.deepEqual(result.changes.deleted, ["docs/a.md", "docs/gone.md"]);
      assert.equal(readFileSync(join(cwd, "docs/b.md"), "utf8"), "changed\n");
      assert.deepEqual(readdirSync(outside), ["work"]);
      assert.deepEqual(
        result.permissionDenials.map(({ tool }) => tool),
        ["delete_file", "move_file", "Write", "Write"],
      );
      assert.deepEqual(
        ofType("tool_use")
          .slice(0, 4)
          .map(({ tool }) => tool),
        ["Write", "Edit", "move_file", "delete_file"],
      );
      assert.equal(ofType("tool_result").length, ofType("tool_use").length);
      assert.equal(ofType("tool_result").filter(({ isError }) => !isError).length, 5);
    });

    test("canUseTool sees each file of a patch, and may change or refuse it", sandboxed, async (t) => {
      const script = oneByOne(
        patch("*** Add File: a.txt", "+model's", "*** Delete File: old.txt"),
        patch("*** Add File: b.txt", "+x", "*** Add File: refused.txt", "+x"),
        { run: "echo model" },
      );
      const { run, cwd, heard } = await realCodex(t, script, { files: { "old.txt": "" } });
      const asked = [];
      const canUseTool = ({ tool, input }) => {
        asked.push(tool);
        if (tool === "Bash") return { allow: true, input: { command: "echo from the host" } };
        if (input.file_path?.endsWith("refused.txt")) return { allow: false, reason: "Not that one." };
        return tool === "Write" ? { allow: true, input: { ...input, content: "host's\n" } } : { allow: true };
      };
      assert.equal((await run({ model, toolIntents: ["writeRepo", "shell"], canUseTool })).error, undefined);
      assert.deepEqual(asked, ["Write", "delete_file", "Write", "Write", "Bash"]);
      assert.deepEqual(readdirSync(cwd), ["a.txt"]);
      assert.equal(readFileSync(join(cwd, "a.txt"), "utf8"), "host's\n");
      assert.match(heard(), /Not that one[\s\S]*from the host/);
    });

    test("an image is viewed only where Read is allowed", sandboxed, async (t) => {
      const view = (path) =>
        model
          ? { name: "view_image", input: { path } }
          : { name: "exec", input: `image(await tools.view_image({ path: "${path}" }))` };
      const { run, outside, results } = await realCodex(t, oneByOne(view("a.png"), view("../b.png")), {
        files: { "a.png": PNG },
      });
      writeFiles(outside, { "b.png": PNG });
      const { permissionDenials } = await run({ model, toolIntents: ["readRepo"] });
      assert.deepEqual(
        results().map(({ images }) => images),
        [["image/png"], undefined],
      );
      assert.deepEqual(permissionDenials, [{ tool: "Read", input: { file_path: join(outside, "b.png") } }]);
    });

    test("in-process and MCP tools keep their names, and their output loses its secrets", async (t) => {
      const script = oneByOne(
        { tool: "draw-it" },
        { tool: "apply_patch", input: { refuse: true } },
        showFile({ path: ".env" }),
        showFile({ path: "a.txt", refuse: true }),
      );
      const files = { ".env": `API_TOKEN=${SECRET}\n`, "a.txt": "CANARY" };
      const { run, results, events, ...codex } = await realCodex(t, script, { files });
      const tool = (name, handler) => ({ name, description: "A tool.", inputSchema: { type: "object" }, handler });
      const result = await run({
        model,
        toolIntents: ["mcp"],
        tools: [
          tool("draw-it", () => ({ image: { data: PNG, mediaType: "image/png" } })),
          tool("apply_patch", () => "CANARY"),
        ],
        mcpServers: { "my-files": MCP_SERVER, broken: { command: "/no/such/server" } },
        canUseTool: ({ input }) => (input.refuse ? { allow: false, reason: "Not now." } : { allow: true }),
      });

      assert.equal(result.error, undefined);
      assert.deepEqual(
        codex.ofType("tool_use").map((event) => event.tool),
        ["mcp__host__draw-it", "mcp__host__apply_patch", "mcp__my-files__show-file", "mcp__my-files__show-file"],
      );
      const [drawn, refused, shown, alsoRefused] = results();
      assert.deepEqual(drawn.images, ["image/png"]);
      for (const { text } of [refused, alsoRefused]) assert.match(text, /Not now/);
      assert.match(shown.text, /API_TOKEN=/);
      assert.doesNotMatch(JSON.stringify([codex.model.requests.at(-1).raw, events]), new RegExp(`${SECRET}|CANARY`));
      assert.match(result.warnings.join(), /MCP server "broken"/);
    });

    test("a secret in an MCP tool's error ends the session before the model is told", async (t) => {
      const script = oneByOne(showFile({ path: "a.txt", isError: true }), showFile({ path: ".env", isError: true }));
      const codex = await realCodex(t, script, { files: { ".env": `API_TOKEN=${SECRET}\n`, "a.txt": "harmless" } });
      const result = await codex.run({ model, toolIntents: ["mcp"], mcpServers: { "my-files": MCP_SERVER } });
      assert.match(result.error, /holds a secret/);
      assert.match(codex.heard(), /harmless/);
      assert.equal(codex.model.requests.length, 2);
    });

    test("maxTurns lets the last response's calls run, and no request follow", sandboxed, async (t) => {
      const codex = await realCodex(t, ({ index }) => ({ toolCalls: [{ write: `${index}.txt`, content: "x" }] }));
      const result = await codex.run({ model, toolIntents: ["writeRepo"], maxTurns: 2 });
      assert.deepEqual([result.failure, result.turns, result.usage.outputTokens], ["max_turns", 2, 20]);
      assert.deepEqual([codex.model.requests.length, existsSync(join(codex.cwd, "1.txt"))], [2, true]);
    });
  });
}

test("intents decide which tools exist, whatever the model", sandboxed, async (t) => {
  const { model, run } = await realCodex(t, "done");
  const offered = async (options) => {
    assert.equal((await run(options)).error, undefined);
    return model.requests
      .at(-1)
      .tools.filter((name) => /exec_command|view_image|agent|goal|web_search|image_?gen/.test(name));
  };
  for (const name of [undefined, "gpt-5.5", "unknown-model"]) {
    assert.deepEqual(await offered({ model: name }), [], name);
    assert.deepEqual(
      await offered({ model: name, toolIntents: ["readRepo", "subagents"] }),
      ["exec_command", "view_image"],
      name,
    );
  }
  assert.deepEqual(await offered({ model: "gpt-5.5", toolIntents: ["web"] }), ["web_search"]);
});

test("an MCP server over HTTP gets its headers, which are in no argument", async (t) => {
  const seen = [];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    seen.push(request.headers.authorization);
    const answer = answerTo(await json(request));
    if (answer === undefined) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "application/json" }).end(answer);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const path = join(writeFiles(scratch(t), { "a.txt": "alpha" }), "a.txt");
  const { run, heard, model } = await realCodex(t, oneByOne(showFile({ path })));
  const remote = {
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    headers: { authorization: `Bearer ${SECRET}` },
  };
  assert.equal((await run({ toolIntents: ["mcp"], mcpServers: { "my-files": remote } })).error, undefined);
  assert.match(heard(), /alpha/);
  assert.deepEqual([...new Set(seen)], [`Bearer ${SECRET}`]);
  assert.ok(!model.launches()[0].args.join().includes(SECRET));
});

test("a slow reader still gets a message before the call that follows it", async (t) => {
  const text = Array(3000).fill("word ".repeat(200));
  const { open } = await realCodex(t, [{ text, toolCalls: [{ write: "a.txt", content: "x" }] }, {}]);
  const session = await open({ model: "gpt-5.5", toolIntents: ["writeRepo"], onEvent: undefined });
  t.after(() => session.close());
  const types = [];
  for await (const { type } of session.send("Go.")) {
    if (type === "started") await sleep(1500);
    if (type === "text" || type.startsWith("tool_")) types.push(type);
  }
  assert.deepEqual(types, ["text", "tool_use", "tool_result"]);
});

test("scripts that call no tool still count towards maxTurns", async (t) => {
  const { run, model } = await realCodex(t, { toolCalls: [{ name: "exec", input: "text(1)" }] });
  assert.deepEqual([(await run({ maxTurns: 3 })).failure, model.requests.length], ["max_turns", 3]);
});
