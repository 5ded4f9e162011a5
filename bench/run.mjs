// Runs the suites named on the command line, or all of them.
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { installRig, run } from "../scripts/support.mjs";

const known = readdirSync(new URL("suites", import.meta.url)).flatMap((file) => file.match(/^.*(?=\.mjs$)/) ?? []);
const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no suite named ${unknown}. The suites are: ${known.join(", ")}.`);
  process.exit(2);
}

installRig();
run(process.execPath, ["scripts/build.mjs"]);

console.log(
  `Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} × ${cpus()[0].model}`,
);
// Each in its own process, since memory that one suite leaves would slow Node's spawns in the next.
for (const name of chosen.length > 0 ? chosen : known) run(process.execPath, ["bench/print.mjs", name]);
