// Runs the suites named on the command line, or all of them, and prints their rows as a Markdown table.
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

const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const ratio = (value) => `${value.toLocaleString("en", { maximumSignificantDigits: 2 })}x`;

console.log(
  `Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} × ${cpus()[0].model}`,
);
for (const name of chosen.length > 0 ? chosen : known) {
  const { default: suite } = await import(`./suites/${name}.mjs`);
  console.log(`\n### ${name}\n\n| Work | Ours | Peer | Theirs | Ratio |\n|---|--:|---|--:|--:|`);
  for (const { work, peer, unit, ours, theirs } of await suite()) {
    const beside = theirs === undefined ? "| | |" : `| ${peer} | ${figure(theirs)} ${unit} | ${ratio(theirs / ours)}`;
    console.log(`| ${work} | ${figure(ours)} ${unit} ${beside} |`);
  }
}
