// The text helpers beside the same rules in plain JavaScript, on a usual brief and on larger ones.
import * as api from "@titan-design/agent-dispatch";
import * as reference from "../../__test__/brief/reference.mjs";
import { elapsed, interleave } from "../support.mjs";

const [ours, theirs] = [{ ...api }, { ...reference }];

const USUAL_LINES = 150;
const ROUNDS = 15;

/** Read from bytes, as real input is, so that the string is flat. */
const linesOf = (count, line) =>
  Buffer.from(Array.from({ length: count }, (_, index) => line(index)).join("\n")).toString();

const logOf = (count) =>
  linesOf(count, (index) => `step ${index}: running \`npm test\` in packages/app, ${index % 2 ? "✓" : "✗"}`);

const planOf = (count) =>
  linesOf(count, (index) =>
    index % 10 === 0
      ? `\n## S${index / 10} uploads`
      : `Retry the upload in \`src/part-${index % 40}.ts:${index}\`, then test it.`,
  );

/** For each function, its arguments for a text of so many lines. */
const ARGUMENTS = {
  dataFence: (count) => ["CI log", logOf(count)],
  lastFencedJson: (count) => [Buffer.from(`${logOf(count)}\n\`\`\`json\n{ "ok": true }\n\`\`\`\n`).toString()],
  stablePrefix: (count) => [
    ["rules", "tools", "style"].map((name) => ({ name, text: logOf(count / 3) })),
    { agentName: "item-7" },
  ],
  planSliceExcerpt: (count) => [planOf(count), `S${count / 10 - 2}`],
  touchPointsIn: (count) => [planOf(count), 8],
};

function bootInput(count) {
  const files = { "plan.md": `# Task\n${planOf(count)}`, "package.json": '{ "scripts": { "test": "vitest" } }' };
  const source = logOf(USUAL_LINES);
  const readers = {
    readFile: (path) => files[path] ?? source,
    exists: () => true,
    gitState: () => null,
    readTask: (id) => ({ id }),
  };
  return { task: { id: "T-1" }, plan: { path: "plan.md", slice: "Task" }, repo: {}, readers };
}

const repeatsFor = (count) => Math.ceil(30_000 / count);

export default async function briefSuite() {
  const rows = [];
  for (const [name, argumentsFor] of Object.entries(ARGUMENTS)) {
    for (const count of [USUAL_LINES, USUAL_LINES * 10, USUAL_LINES * 100]) {
      const args = argumentsFor(count);
      const times = await interleave(ROUNDS, {
        ours: elapsed(() => ours[name](...args), repeatsFor(count)),
        theirs: elapsed(() => theirs[name](...args), repeatsFor(count)),
      });
      const work = `${name}, ${count.toLocaleString("en")} lines`;
      rows.push({ work, peer: "plain JavaScript", unit: "µs", ours: times.ours * 1000, theirs: times.theirs * 1000 });
    }
  }

  const [small, large] = [USUAL_LINES * 10, USUAL_LINES * 100].map(bootInput);
  const times = await interleave(ROUNDS, {
    large: elapsed(() => ours.bootPacket(large), 2),
    small: elapsed(() => ours.bootPacket(small), 20),
  });
  const work = "bootPacket, a slice of 15,000 lines";
  rows.push({ work, peer: "ten of 1,500 lines", unit: "µs", ours: times.large * 1000, theirs: times.small * 10_000 });
  return rows;
}
