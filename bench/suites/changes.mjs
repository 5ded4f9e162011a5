// The two looks that `changes` takes, beside `git status`. The CLI is a prepared stand-in that answers at once, so the
// time before it gets its prompt is the first look, and the time after its answer is the second.
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { standIn, workFolder } from "../../__test__/harness/support.mjs";
import { git, writeFiles } from "../../__test__/support/files.mjs";
import { eventually } from "../../__test__/support/index.mjs";
import { elapsed, interleave } from "../support.mjs";

const FILES_PER_FOLDER = 20;

function repository(scope, count) {
  const cwd = workFolder(scope, { ".gitignore": "node_modules/\ndist/\n*.log\n" });
  for (let file = 0; file < count; file += 1) {
    const folder = Math.floor(file / FILES_PER_FOLDER);
    writeFiles(cwd, { [`packages/p${folder % 50}/src/m${folder}/file${file}.js`]: `export default ${file % 100};\n` });
  }
  git(cwd, "init", "-q");
  git(cwd, "add", ".");
  git(cwd, "commit", "-qm", "First");
  return cwd;
}

async function measure(scope, count) {
  const cwd = repository(scope, count);
  // Git reads every file again until its index is a second younger than they are.
  const built = Date.now();
  await eventually(() => Date.now() > built + 1100);
  git(cwd, "status");
  const cli = standIn(scope, (cli) => {
    const prompted = process.hrtime.bigint();
    require("node:fs").writeFileSync("page.md", String(prompted));
    cli.result({ result: String(prompted) });
    process.exit(0);
  });
  const harness = createHarness({ provider: "claude", binPath: cli.binPath });
  let after;
  const times = await interleave(9, {
    status: elapsed(() => git(cwd, "status", "--porcelain")),
    before: async () => {
      const prepared = await harness.prepare({ cwd, prompt: { systemBlocks: [] }, toolIntents: ["writeRepo"] });
      const start = process.hrtime.bigint();
      const { result, changes } = await prepared.run("Go.");
      after = Number(process.hrtime.bigint() - BigInt(result)) / 1e6;
      if (changes.created.length + changes.updated.length !== 1) throw new Error("the change was missed");
      return Number(BigInt(result) - start) / 1e6;
    },
    after: () => after,
  });
  return ["before", "after"].map((end) => ({
    work: `\`changes\` on ${count.toLocaleString("en")} files, ${end} the run`,
    peer: "git status",
    unit: "ms",
    ours: times[end],
    theirs: times.status,
  }));
}

export default async function changesSuite() {
  const cleanUps = [];
  const scope = { after: (cleanUp) => cleanUps.push(cleanUp) };
  try {
    return [...(await measure(scope, 5000)), ...(await measure(scope, 50_000))];
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}
