import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratch } from "../support/index.mjs";

/** Stands in every file that the model must not see, in the names of those outside, and in the environment. */
export const CANARY = "c4n4ry";

export function writeFiles(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

export function git(cwd, ...args) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" };
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" });
}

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
