import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../support/files.mjs";
import { scratch } from "../support/index.mjs";

/** Stands in every file that the model must not see, in the names of those outside, and in the environment. */
export const CANARY = "c4n4ry";

/** A repository with untracked secrets, links that lead to them, and a folder beside it. */
export function project(t) {
  const root = scratch(t);
  const cwd = join(root, "project");
  const outside = join(root, "outside");
  const secret = `TOKEN=${CANARY}\n`;
  writeFiles(outside, { "notes.txt": secret, [`${CANARY}.txt`]: secret, "session.jsonl": "{}\n", ".env": secret });
  writeFiles(cwd, {
    "README.md": "# Demo\nTODO: write\n",
    "package.json": '{ "name": "demo", "env": {}, "key": 1 }\n',
    "src/index.js": "export const one = 1;\n",
    "src/util.js": "export const two = process.env.TWO;\n",
    "src/lib/deep.js": "// deep\n",
    "docs/my notes.md": "notes\n",
    "docs/café.md": "crème\n",
    "odd/-oowned": "a name like a flag\n",
    "odd/plain": "plain\n",
    ".almanac/index.md": "# Wiki\n",
    ".almanac/pages/auth.md": "# Auth\n",
  });
  git(cwd, "init", "-q", "-b", "main");
  git(cwd, "add", ".");
  git(cwd, "commit", "-qm", "First");
  writeFiles(cwd, {
    "src/index.js": "export const one = 11;\n",
    "build/out.js": "",
    "debug.log": "",
    "node_modules/.bin/local-tool": "",
    "bare/HEAD": "ref: refs/heads/main\n",
    ".env": secret,
    ".ssh/config": secret,
    "config/.env.local": secret,
    "config/server.pem": secret,
    "config/UP.KEY": secret,
    "config/app.json": "{}\n",
  });
  const links = {
    "links/harmless.txt": "../.env",
    "links/out": outside,
    "links/dangling": join(outside, "new.txt"),
    "links/loop": "loop",
    "links/lib": "../src/lib",
    "links/readme": "../README.md",
    ".almanac/code": "../src",
    ".almanac/hooks": "../.git/hooks",
  };
  mkdirSync(join(cwd, "links"));
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(cwd, path));
  return { root, cwd, outside };
}

/** The lines of a table, in which `⏎` is a line break and `§` a dollar sign before a brace. */
export function lines(strings) {
  return strings.raw[0]
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("§", "$").replaceAll("´", "`"))
    .filter((line) => line !== "");
}
