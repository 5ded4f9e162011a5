// Runs the suite named on the command line, and prints its rows as a Markdown table.
const name = process.argv[2];

const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const ratio = (value) => `${value.toLocaleString("en", { maximumSignificantDigits: 2 })}x`;

const { default: suite } = await import(`./suites/${name}.mjs`);
console.log(`\n### ${name}\n\n| Work | Ours | Peer | Theirs | Ratio |\n|---|--:|---|--:|--:|`);
for (const { work, peer, unit, ours, theirs } of await suite()) {
  const beside = theirs === undefined ? "| | |" : `| ${peer} | ${figure(theirs)} ${unit} | ${ratio(theirs / ours)}`;
  console.log(`| ${work} | ${figure(ours)} ${unit} ${beside} |`);
}
