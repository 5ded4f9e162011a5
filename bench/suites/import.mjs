// Importing an entry in a fresh process, beside importing zod, as the TypeScript package did.
import { execFileSync } from "node:child_process";
import { projectRoot } from "../../__test__/support/index.mjs";
import { interleave } from "../support.mjs";

const NAME = "@titan-design/agent-dispatch";

// The first import starts Node's module loader, which any program pays for.
const timed = (specifier, use = "") => `await import("./bench/support.mjs");
  const start = performance.now();
  const api = await import("${specifier}");
  ${use};
  console.log(performance.now() - start);`;
const inFreshProcess = (source) => () =>
  Number(execFileSync(process.execPath, ["--input-type=module", "-e", source], { cwd: projectRoot }));

export default async function importSuite() {
  const { zod, ...entries } = await interleave(21, {
    zod: inFreshProcess(timed("zod")),
    "Import the root": inFreshProcess(timed(NAME)),
    "Import the root and make a first call": inFreshProcess(timed(NAME, "api.minimalEnv()")),
    "Import `./client`": inFreshProcess(timed(`${NAME}/client`)),
    "Import `./limits/node`": inFreshProcess(timed(`${NAME}/limits/node`)),
    "Import `./limits`, which loads zod": inFreshProcess(timed(`${NAME}/limits`)),
  });
  return Object.entries(entries).map(([work, ours]) => ({
    work,
    peer: "importing zod",
    unit: "ms",
    ours,
    theirs: zod,
  }));
}
