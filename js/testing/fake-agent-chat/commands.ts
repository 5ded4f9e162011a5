// The CLI's command tree, parsed the way commander parses it.
import type { FakeVerb } from "./types.js";

/** How a run of the CLI ends. */
export interface Output {
  stdout: string;
  stderr: string;
  status: number;
}

/** A command line that parsed. A flag maps to each value it was given, so a switch to an empty list. */
export interface Command {
  verb: FakeVerb;
  operands: string[];
  flags: Record<string, string[]>;
}

interface Syntax {
  words: string;
  operands: string;
  switches: string;
  valued: string;
}

const SYNTAX: Record<FakeVerb, Syntax> = {
  spawn: {
    words: "agent spawn",
    operands: "<name> <profile> [brief...]",
    switches: "--brief-stdin --remote-control",
    valued:
      "--briefing --config-dir --account --task --role --slice --route-override --worktree --surface --spawned-as " +
      "--launched-by --launch-reason --host",
  },
  ls: {
    words: "agent ls",
    operands: "",
    switches: "--json --include-retired --all --mine",
    valued: "--name --prefix --spawner --state --format",
  },
  retire: {
    words: "agent retire",
    operands: "[name]",
    switches: "--force --finished --dry-run",
    valued: "--spawner --prefix",
  },
  park: { words: "agent park", operands: "<name>", switches: "--no-fix-round-check", valued: "" },
  resume: {
    words: "agent resume",
    operands: "<name>",
    switches: "--message-stdin",
    valued: "--message --surface --launched-by --launch-reason",
  },
  send: { words: "debug send", operands: "<to> <text...>", switches: "", valued: "--source" },
  ask: {
    words: "ask",
    operands: "[text...]",
    switches: "--text-stdin --json",
    valued: "--as --task --option --recommended --kind --on-no-answer --header --default --option-description",
  },
  answers: { words: "answers", operands: "<label>", switches: "--json", valued: "--since --limit" },
  dismiss: { words: "dismiss", operands: "<id>", switches: "", valued: "" },
};

export const VERBS = Object.keys(SYNTAX) as FakeVerb[];

const NEGATIVE_NUMBER = /^-(\d+|\d*\.\d+)(e[+-]?\d+)?$/;

export const printed = (lines: string[], status = 0): Output => ({ stdout: text(lines), stderr: "", status });
export const failed = (line: string, status = 1): Output => ({ stdout: "", stderr: text([line]), status });
export const lastValue = (command: Command, flag: string): string | undefined => command.flags[flag]?.at(-1);

const text = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");
const listed = (words: string): string[] => words.split(" ").filter(Boolean);

/** The command that `argv` asks for, or what the parser prints instead. */
export function parse(argv: string[], lacks: readonly string[]): Command | Output {
  // The root's options are recognised anywhere before `--`, even where a value was meant, and `-Very` starts with `-V`.
  const beforeDashes = argv.slice(0, argv.includes("--") ? argv.indexOf("--") : undefined);
  if (beforeDashes.some((word) => word === "--version" || word.startsWith("-V"))) return printed(["0.1.0"]);

  const known = VERBS.filter((verb) => !lacks.includes(verb));
  const words = argv[0] === "agent" && (argv[1] ?? "-").startsWith("-") ? argv.toSpliced(1, 0, "ls") : argv;
  const verb = known.find((each) => listed(SYNTAX[each].words).every((word, index) => words[index] === word));
  if (verb !== undefined) return parseVerb(verb, words.slice(listed(SYNTAX[verb].words).length), lacks);

  const usage = text(["Usage: agent-chat <command>", "", ...known.map((each) => `  ${SYNTAX[each].words}`)]).trimEnd();
  const word = argv[0] === "agent" || argv[0] === "debug" ? argv[1] : argv[0];
  if (word === undefined) return failed(usage);
  if (word === "--help" || word === "-h") return printed([usage]);
  return failed(`error: unknown ${word.startsWith("-") ? "option" : "command"} '${word}'\n\n${usage}`);
}

function parseVerb(verb: FakeVerb, words: string[], lacks: readonly string[]): Command | Output {
  const syntax = SYNTAX[verb];
  const switches = listed(syntax.switches).filter((flag) => !lacks.includes(flag));
  const valued = listed(syntax.valued).filter((flag) => !lacks.includes(flag));
  const options = [...switches, ...valued.map((flag) => `${flag} <value>`)].map((option) => `\n  ${option}`).join("");
  const usage = `Usage: agent-chat ${syntax.words} [options] ${syntax.operands}\n\nOptions:${options}`;
  const refuse = (why: string) => failed(`error: ${why}\n\n${usage}`, verb === "ask" || verb === "answers" ? 2 : 1);

  const operands: string[] = [];
  const flags: Record<string, string[]> = {};
  const unknown: string[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const flag = valued.find((each) => word === each || word.startsWith(`${each}=`));
    if (word === "--") (unknown.length > 0 ? unknown : operands).push(...words.splice(0));
    else if (switches.includes(word)) flags[word] = [];
    else if (flag !== undefined) {
      const value = word === flag ? words.shift() : word.slice(flag.length + 1);
      if (value === undefined) return refuse(`option '${flag} <value>' argument missing`);
      flags[flag] = [...(flags[flag] ?? []), value];
    } else if (word.length > 1 && word.startsWith("-") && !NEGATIVE_NUMBER.test(word)) unknown.push(word);
    else operands.push(word);
  }

  if (unknown.includes("--help") || unknown.includes("-h")) return printed([usage]);
  if (verb === "ask" && !flags["--as"]) return refuse("required option '--as <value>' not specified");
  if (flags["--account"] && flags["--config-dir"]) {
    return refuse("option '--account <value>' cannot be used with option '--config-dir <value>'");
  }
  if (unknown.length > 0) return refuse(`unknown option '${unknown[0]}'`);
  const expected = listed(syntax.operands);
  const missing = expected[operands.length];
  if (missing?.startsWith("<")) return refuse(`missing required argument '${missing.replace(/\W/g, "")}'`);
  if (operands.length > expected.length && !syntax.operands.includes("...")) {
    const counts = `Expected ${expected.length} argument${expected.length === 1 ? "" : "s"} but got ${operands.length}`;
    return refuse(`too many arguments for '${verb}'. ${counts}.`);
  }
  return { verb, operands, flags };
}
