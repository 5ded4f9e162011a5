// Secrets of many kinds, sent down every route to the model.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { agentRun } from "@titan-design/agent-dispatch/run";
import { ANSWER_SCHEMA, call, sentToModel } from "../harness/support.mjs";
import { writeFiles } from "../support/files.mjs";
import {
  API_KEY,
  assertNoLeak,
  assertRoutes,
  known,
  modelCalling,
  PLACEHOLDER,
  PROVIDERS,
  plantedProject,
  SECRET_PATHS,
} from "./support.mjs";

const LOG = /log starts[\s\S]*got █/;
const SETTINGS = /settings start[\s\S]*smtp_password: "█"[\s\S]*END PRIVATE KEY/;
const grep = (pattern, more) => call("Grep", { pattern, output_mode: "content", ...more });

const SCRIPTS = {
  "fail.sh": "cat debug.log >&2; exit 3",
  "slow.sh": "printf 'got blue-dot'; sleep 0.4; echo env-heron",
  "home.sh": "cat ~/.netrc ~/.docker/config.json ~/.pgpass; echo read",
  "pull.sh": "mkdir -p pulled; echo NEW_TOKEN=red-$((6 * 7))-heron > pulled/.env.local",
};

for (const provider of Object.keys(PROVIDERS)) {
  test(`${provider}: nothing that a command prints holds a secret`, async (t) => {
    const model = await assertRoutes(t, provider, writeFiles(plantedProject(t), SCRIPTS), [
      ["cat debug.log", LOG],
      ["cat -n config/settings.yml", SETTINGS],
      ["grep -rn API_TOKEN .; grep -ran . . --exclude-dir=.git", /debug.log:2:got █/],
      ["sh fail.sh", LOG],
      ["sh slow.sh", /got █/],
      ["sh home.sh", /read/],
      ["env", /DEPLOY_TOKEN=█/],
      ["git remote -v", /https:\/\/me:█@example.com/],
      ["git config --list", /extraheader=Authorization: Basic █/],
      ["git log -p", /-OLD_TOKEN=█/],
      ["git show HEAD~", /\+OLD_TOKEN=█/],
      ["git diff", /-CI_TOKEN=█/],
      ["sh pull.sh", /(?:)/],
      ["grep -rh '^NEW_TOKEN' .; echo got red-$((6 * 7))-heron", /got █/],
    ]);
    assert.doesNotMatch(sentToModel(model), /red-42-heron/);
  });

  test(`${provider}: git under readOnlyShell shows no secret`, async (t) => {
    const routes = [
      ["git remote -v", /me:█@/],
      ["git log -p", /OLD_TOKEN=█/],
    ];
    await assertRoutes(t, provider, plantedProject(t), routes, { toolIntents: ["readRepo", "readOnlyShell"] });
  });

  test(`${provider}: the placeholder is never written over a value, and the lines beside one can be edited`, async (t) => {
    const cwd = plantedProject(t);
    const path = join(cwd, "debug.log");
    const before = readFileSync(path, "utf8");
    const refused = /placeholder|stands for/;
    await assertRoutes(t, provider, cwd, [
      [{ read: path }, LOG],
      [{ write: path, content: `got ${PLACEHOLDER}\n` }, refused],
      [{ edit: path, from: "log starts", to: `got ${PLACEHOLDER}` }, refused],
      [`cat > debug.log <<'END'\ngot ${PLACEHOLDER}\nEND`, refused],
      [{ edit: path, from: "log starts", to: "log begins" }, /(?:)/],
    ]);
    assert.equal(readFileSync(path, "utf8"), before.replace("log starts", "log begins"));
  });

  test(`${provider}: an in-process tool's result and error are filtered`, async (t) => {
    const handler = ({ fails }) => {
      if (fails) throw new Error(`got ${known.dotenv}`);
      return { note: `got ${known.netrc}` };
    };
    const tools = [{ name: "look", description: "Looks.", inputSchema: { type: "object" }, handler }];
    const routes = [false, true].map((fails) => [{ tool: "look", input: { fails } }, /got █/]);
    await assertRoutes(t, provider, plantedProject(t), routes, { toolIntents: ["mcp"], tools });
  });
}

test("claude: a command that times out, or whose output is saved to a file, shows no secret", async (t) => {
  const cwd = plantedProject(t);
  const readSaved = ({ toolResults }) => ({ toolCalls: [{ read: toolResults[0].text.match(/saved to: (\S+)/)[1] }] });
  await assertRoutes(t, "claude", cwd, [
    [call("Bash", { command: "cat debug.log; sleep 60", timeout: 1500 }), LOG],
    ["cat debug.log; yes $(seq 300) | head -50; cat config/settings.yml", /saved to/],
    [readSaved, SETTINGS],
  ]);
});

test("claude: Read, Grep, Glob, subagents and a file that changes after an Edit show no secret", async (t) => {
  const cwd = writeFiles(plantedProject(t), {
    "notes.txt": "one\n",
    "book.ipynb": { cells: [{ cell_type: "code", source: [`got ${known.dotenv}`], outputs: [] }], metadata: {} },
  });
  const notes = join(cwd, "notes.txt");
  const turns = [{ toolCalls: [{ read: join(cwd, "debug.log") }, { run: "git log -p" }, grep("heron")] }, "Seen."];
  const helper = { description: "Helps.", prompt: "Help.", toolIntents: ["readRepo", "searchRepo", "shell"] };
  const model = await assertRoutes(
    t,
    "claude",
    cwd,
    [
      ...SECRET_PATHS.map((path) => [{ read: join(cwd, path) }, /secret|denied/]),
      [{ read: join(cwd, "debug.log") }, LOG],
      [{ read: join(cwd, "config/settings.yml") }, SETTINGS],
      [{ read: join(cwd, "book.ipynb") }, /got █/],
      [grep("."), /debug.log:2:got █/],
      [grep("BEGIN", { "-A": 9 }), /█[\s\S]*END PRIVATE KEY/],
      [call("Glob", { pattern: "**/*.yml" }), /settings.yml/],
      [{ subagent: "helper", prompt: "Look.", turns }, /Seen/],
      [{ read: notes }, /one/],
      [{ edit: notes, from: "one", to: "two" }, /updated/],
      ["cat debug.log >> notes.txt", /(?:)/],
      [{ edit: notes, from: "two", to: "three" }, /(?:)/],
      [{ read: notes }, LOG],
    ],
    { toolIntents: [...helper.toolIntents, "writeRepo", "subagents"], subagents: { helper } },
  );
  const { toolResults } = model.requests.findLast(({ subagent }) => subagent);
  assert.deepEqual(
    toolResults.map(({ text }) => text.includes(PLACEHOLDER)),
    [true, true, true],
  );
});

test("agentRun reads no secret file, and no secret in an ordinary one", async (t) => {
  const workdir = plantedProject(t);
  // These two reach a run only through the harness's options.
  writeFiles(workdir, { ".env.more": `A_TOKEN=${known.variable}\nB_TOKEN=${API_KEY}\n` });
  const reads = [...SECRET_PATHS, "debug.log", "config/settings.yml"].map((path) => ({ read: join(workdir, path) }));
  const model = await modelCalling(t, "claude", [...reads, grep(".")], { output: { answer: "a" } });
  await agentRun("Go.", ANSWER_SCHEMA, { workdir, binPath: model.binPath, denyRead: ["billing.json"] });
  assertNoLeak(model);
  for (const { toolResults } of model.requests.slice(-3)) assert.ok(toolResults[0].text.includes(PLACEHOLDER));
});
