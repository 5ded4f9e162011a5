// Loaded into the agent-chat CLI before its own code. It takes the arguments that hold private text from stdin, so
// that they never appear in the process table, and then removes every trace of itself.
import { readFileSync } from "node:fs";

const position = process.execArgv.lastIndexOf("--require");
if (position >= 0) process.execArgv.splice(position, 2);
else delete process.env.NODE_OPTIONS;

// Node loads this again in each Worker of the CLI, by which time stdin is empty.
const hidden = readFileSync(0, "utf8");
if (hidden !== "") process.argv.push(...JSON.parse(hidden));
