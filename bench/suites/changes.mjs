// Each end of a turn on a clean repository, beside `git status`. The CLI is a prepared stand-in that answers at once, so
// the time before it gets its prompt is the checkpoint, and the time after its answer is the comparison.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { ownStore } from "../../__test__/changes/support.mjs";
import { standIn, workFolder } from "../../__test__/harness/support.mjs";
import { git, writeFiles } from "../../__test__/support/files.mjs";
import { eventually } from "../../__test__/support/index.mjs";
import { elapsed, interleave } from "../support.mjs";

const FILES_PER_FOLDER = 20;

function repository(scope, count, files) {
  const cwd = workFolder(scope, { ".gitignore": "node_modules/\ndist/\n*.log\n", ...files });
  for (let file = 0; file < count; file += 1) {
    const folder = Math.floor(file / FILES_PER_FOLDER);
    writeFiles(cwd, { [`packages/p${folder % 50}/src/m${folder}/file${file}.js`]: `export default ${file};\n` });
  }
  git(cwd, "init", "-q");
  // Packs the objects, as a clone does.
  git(cwd, "-c", "core.bigFileThreshold=1", "add", ".");
  git(cwd, "commit", "-qm", "First");
  return cwd;
}

async function measure(scope, count, attributes) {
  const cwd = repository(scope, count, attributes && { ".gitattributes": attributes });
  const store = ownStore(scope);
  // Git reads every file again until its index is a second younger than they are.
  const built = Date.now();
  await eventually(() => Date.now() > built + 1100);
  git(cwd, "status");
  const answer = (cli) => {
    const prompted = process.hrtime.bigint();
    const fs = require("node:fs");
    fs.writeFileSync("page.md", "");
    // The store holds the checkpoint's folder, and nothing in it.
    const isEmpty = fs.readdirSync(cli.data, { recursive: true }).length === 1;
    cli.result({ result: isEmpty ? String(prompted) : "" });
    process.exit(0);
  };
  const cli = standIn(scope, answer, { data: store });
  const harness = createHarness({ provider: "claude", binPath: cli.binPath });
  let after;
  const times = await interleave(9, {
    status: elapsed(() => git(cwd, "status", "--porcelain")),
    before: async () => {
      const prepared = await harness.prepare({ cwd, prompt: { systemBlocks: [] }, toolIntents: ["writeRepo"] });
      const start = process.hrtime.bigint();
      const { result, changes } = await prepared.run("Go.");
      if (result === "") throw new Error("something was copied");
      after = Number(process.hrtime.bigint() - BigInt(result)) / 1e6;
      if (changes.created.length !== 1) throw new Error("the change was missed");
      rmSync(join(cwd, "page.md"));
      return Number(BigInt(result) - start) / 1e6;
    },
    after: () => after,
  });
  return ["before", "after"].map((end) => ({
    work: `Checkpoint of ${count.toLocaleString("en")} files${attributes ? ` with \`${attributes}\`` : ""}, ${end} the turn`,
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
    return [
      ...(await measure(scope, 5000)),
      ...(await measure(scope, 50_000)),
      ...(await measure(scope, 50_000, "* text=auto")),
    ];
  } finally {
    for (const cleanUp of cleanUps.reverse()) cleanUp();
  }
}
