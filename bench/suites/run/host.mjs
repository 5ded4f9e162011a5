// One measurement in a process of its own, apart from the model server. Prints its figures as JSON.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { nextResult, sdkOptions, sdkUrl } from "../../sdk.mjs";

const { client, mode, binPath, workdir, streams, codes, launch } = JSON.parse(process.argv[2]);
const PROMPT = "Answer.";
const SCHEMA = { type: "object", properties: { answer: { type: "string" } }, required: ["answer"] };

const delays = [];
let characters = 0;
function onDelta(text) {
  characters += text.length;
  // The model stamps paced deltas with the monotonic clock, which all processes share.
  if (text[0] === "@") delays.push(Number(process.hrtime.bigint() - BigInt(text.slice(1, text.indexOf(" ")))) / 1e6);
}

/** Each client loads its code, and then can run at once or start ahead of the prompt. */
const clients = {
  async ours() {
    const { agentRun, prepareAgentRun } = await import("@titan-design/agent-dispatch/run");
    const onEvent = streams ? (event) => event.type === "text_delta" && onDelta(event.text) : undefined;
    const options = { binPath, workdir, onEvent };
    return {
      run: async () => (await agentRun(PROMPT, SCHEMA, options)).value,
      async prepare() {
        const prepared = await prepareAgentRun(SCHEMA, options);
        return async () => (await prepared.run(PROMPT)).value;
      },
    };
  },

  /** A run with a shell, which adds the launcher's trial and a checkpoint. */
  async harness() {
    const { createHarness } = await import("@titan-design/agent-dispatch/harness");
    const toolIntents = ["readRepo", "searchRepo", "writeRepo", "shell"];
    const options = {
      cwd: workdir,
      toolIntents,
      model: "sonnet",
      prompt: { userPrompt: PROMPT },
      outputSchema: SCHEMA,
    };
    return { run: async () => (await createHarness({ provider: "claude", binPath }).run(options)).output };
  },

  async sdk() {
    const { query, startup } = await import(sdkUrl);
    const options = {
      ...sdkOptions(binPath, workdir),
      model: "sonnet",
      tools: ["Read", "Glob", "Grep", ...(codes ? ["Write", "Edit", "NotebookEdit", "Bash"] : [])],
      permissionMode: "dontAsk",
      settingSources: [],
      persistSession: false,
      includePartialMessages: streams,
      outputFormat: { type: "json_schema", schema: SCHEMA },
    };
    const onMessage = ({ event }) => event?.delta?.text && onDelta(event.delta.text);
    const answerOf = async (messages) => (await nextResult(messages, onMessage)).structured_output;
    return {
      run: () => answerOf(query({ prompt: PROMPT, options })),
      async prepare() {
        const warm = await startup({ options });
        return () => answerOf(warm.query(PROMPT));
      },
    };
  },

  /** The floor: the CLI with our flags, and nothing but two lines in and one out. */
  async bare() {
    const start = () => {
      const child = spawn(binPath, launch.args, { cwd: workdir, env: launch.env, stdio: ["pipe", "pipe", "ignore"] });
      const send = (line) => child.stdin.write(`${JSON.stringify(line)}\n`);
      const lines = createInterface({ input: child.stdout });
      const result = new Promise((resolve) =>
        lines.on("line", (line) => line.includes('"type":"result"') && resolve(line)),
      );
      send({
        type: "control_request",
        request_id: "1",
        request: { subtype: "initialize", systemPrompt: [""], jsonSchema: SCHEMA, skills: [] },
      });
      const run = async () => {
        send({ type: "user", message: { role: "user", content: PROMPT } });
        return JSON.parse(await result).structured_output;
      };
      return { ready: once(lines, "line"), run };
    };
    return {
      run: () => start().run(),
      async prepare() {
        const { ready, run } = start();
        await ready;
        return run;
      },
    };
  },
};

/** Resident memory without mapped code, which processes share. Only Linux says. */
const privateBytes = () =>
  process.platform === "linux"
    ? 1024 * /RssAnon:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]
    : undefined;

const [privateBefore, rssBefore, started] = [privateBytes(), process.memoryUsage.rss(), performance.now()];
const loaded = await clients[client]();
const importMs = performance.now() - started;
const run = mode === "prepared" ? await loaded.prepare() : loaded.run;
if (mode === "prepared") await sleep(200);
const [cpuBefore, prompted] = [process.cpuUsage(), performance.now()];
const value = await run();
const [runMs, { user, system }] = [performance.now() - prompted, process.cpuUsage(cpuBefore)];
if (value?.answer !== "ok") throw new Error(`${client} gave no answer`);
const figures = {
  importMs,
  runMs,
  totalMs: importMs + runMs,
  cpuMs: (user + system) / 1000,
  addedMb: (process.memoryUsage.rss() - rssBefore) / 1e6,
  privateMb: (privateBytes() - privateBefore) / 1e6,
  delayMs: delays.toSorted((a, b) => a - b)[Math.floor(delays.length * 0.99)],
  longestDelayMs: Math.max(...delays),
  characters,
};
process.stdout.write(JSON.stringify(figures), () => process.exit());
