#!/usr/bin/env node
// The `agent-dispatch` command. Each verb asks the library, and gives a report that is printed here.
import { messageOf } from "../options.js";
import { doctor } from "./doctor.js";
import { limitsCheck, limitsShow } from "./limits.js";
import { printable } from "./terminal.js";
import { packageVersion, type Report, readArguments, UsageError, type Verb } from "./verb.js";

const HELP = `Usage: agent-dispatch <verb> [options]

Verbs:
  limits check <file>          List the errors and warnings in a limits file
  limits show <file> --pool P  Show a pool's limits, and which layer set each
  doctor                       Show what works on this machine, and how to fix
                               the rest. It calls no model

Options of both limits verbs:
  --key K             Read the block from this top-level key of the file

Options of limits show:
  --pool P            The pool that would pay
  --profile X         The agent's profile
  --seat S            The seat that starts it
  --five-hour N       The percentage used of each window. With both, the
  --seven-day N       gate's answer is shown too
  --started N         Dispatches that those figures do not show yet
  --spent-today N     Seven-day points spent today
  --spent-this-run N  Seven-day points spent in this run of the seat

Options of every verb:
  --json              Print JSON
  -h, --help          Print this
  -v, --version       Print the package's version

Exit status: 0 all is well, 1 a problem was found, 2 a usage error.`;

const VERBS: Verb[] = [limitsCheck, limitsShow, doctor];

async function run(argv: string[]): Promise<Report> {
  const [first] = argv;
  const flags = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  if (first === "help" || flags.includes("--help") || flags.includes("-h")) {
    return { ok: true, data: { help: HELP }, lines: [HELP] };
  }
  if (flags.includes("--version") || flags.includes("-v")) {
    return { ok: true, data: { version: packageVersion() }, lines: [packageVersion()] };
  }
  const verb = VERBS.find(({ words }) => words.every((word, index) => argv[index] === word));
  if (verb === undefined) {
    const known = VERBS.map(({ words }) => words.join(" ")).join(", ");
    throw new UsageError(`expected one of these verbs first: ${known}`);
  }
  return verb.run(readArguments(verb, argv.slice(verb.words.length)));
}

async function main(argv: string[]): Promise<number> {
  const printJson = (value: object) => console.log(JSON.stringify(value, null, 2));
  const wantsJson = argv.includes("--json");
  try {
    const { ok, data, lines } = await run(argv);
    if (wantsJson) printJson({ ok, ...data });
    else console.log(lines.join("\n"));
    return ok ? 0 : 1;
  } catch (error) {
    const hint = error instanceof UsageError ? "\nRun agent-dispatch --help for the usage." : "";
    if (wantsJson) printJson({ ok: false, error: messageOf(error) });
    else console.error(`agent-dispatch: ${printable(messageOf(error))}${hint}`);
    return error instanceof UsageError ? 2 : 1;
  }
}

// Setting the code, rather than exiting, lets a pipe drain.
void main(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
});
