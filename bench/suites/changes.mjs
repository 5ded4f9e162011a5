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

async function repository(scope, count) {
  const cwd = workFolder(scope, { ".gitignore": "node_modules/\ndist/\n*.log\n" });
  for (let file = 0; file < count; file += 1) {
    const folder = Math.floor(file / FILES_PER_FOLDER);
    writeFiles(cwd, { [`packages/p${folder % 50}/src/m${folder}/file${file}.js`]: `export default ${file};\n` });
  }
  git(cwd, "init", "-q");
  // Packs the objects, as a clone does.
  git(cwd, "-c", "core.bigFileThreshold=1", "add", ".");
  git(cwd, "commit", "-qm", "First");
  // Git reads every file again until its index is a second younger than they are.
  const built = Date.now();
  await eventually(() => Date.now() > built + 1100);
  git(cwd, "status");
  return cwd;
}

async function measure(scope, cwd, what) {
  const store = ownStore(scope);
  const answer = (cli) => {
    const prompted = process.hrtime.bigint();
    const fs = require("node:fs");
    fs.writeFileSync("page.md", "");
    const isEmpty = !fs.readdirSync(cli.data, { recursive: true }).some((path) => /^checkpoint-.*\//.test(path));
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
    work: `Checkpoint of ${what}, ${end} the turn`,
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
    const small = await measure(scope, await repository(scope, 5000), "5,000 files");
    const cwd = await repository(scope, 50_000);
    const large = await measure(scope, cwd, "50,000 files");
    writeFiles(cwd, { ".git/info/attributes": "* text=auto\n" });
    return [...small, ...large, ...(await measure(scope, cwd, "50,000 files with `text=auto`"))];
  } finally {
    for (const cleanUp of cleanUps.reverse()) cleanUp();
  }
}
