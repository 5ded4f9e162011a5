import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bootPacket, minimalEnv, nodeBootReaders } from "@titan-design/agent-dispatch";
import { executable, scratch } from "../support/index.mjs";
import { numbered } from "./support.mjs";

const gitBin = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();

function checkout(t) {
  const repoRoot = scratch(t);
  const env = { PATH: process.env.PATH, HOME: repoRoot };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args) =>
    execFileSync(gitBin, [...identity, ...args], { cwd: repoRoot, env, encoding: "utf8" }).trim();
  git("init", "--quiet");
  return {
    repoRoot,
    git,
    commit(subject) {
      git("commit", "--allow-empty", "--message", subject);
      return git("log", "--oneline", "--max-count=1");
    },
    readers: (options) => nodeBootReaders({ repoRoot, gitBin, readTask: () => null, ...options }),
  };
}

test("git state has the newest 20 commits ahead, and the base's commits that name the task literally", (t) => {
  const { git, commit, readers } = checkout(t);
  const landed = [commit("T.1 first part é")];
  commit("Tx1 is another task");
  git("update-ref", "refs/remotes/origin/main", "HEAD");
  const ahead = numbered(21, (index) => commit(`T.1 step ${index}`));
  assert.deepEqual(readers({ now: () => new Date(0), openPrs: (id) => [`#4 ${id}`] }).gitState("T.1"), {
    capturedAt: "1970-01-01T00:00:00.000Z",
    baseRef: "origin/main",
    baseSha: git("rev-parse", "origin/main"),
    headSha: git("rev-parse", "HEAD"),
    ahead: ahead.slice(1).reverse(),
    landed,
    openPrs: ["#4 T.1"],
  });
  assert.equal("openPrs" in readers().gitState("T.1"), false);
});

test("a folder with the base's name does not empty the logs", (t) => {
  const { repoRoot, git, commit, readers } = checkout(t);
  const landed = [commit("T-1")];
  git("branch", "release");
  mkdirSync(join(repoRoot, "release"));
  assert.deepEqual(readers({ baseRef: "release" }).gitState("T-1").landed, landed);
});

test("when git cannot tell, the packet goes without it", (t) => {
  const { repoRoot, commit, readers } = checkout(t);
  commit("first");
  const cases = [
    { baseRef: "HEAD", gitBin: join(repoRoot, "no-git") },
    { baseRef: "HEAD", repoRoot: join(repoRoot, "gone") },
    { baseRef: "no-such-branch" },
    { baseRef: "--output=written" },
  ];
  for (const options of cases) {
    const { omitted } = bootPacket({ task: { id: "T-1" }, repo: {}, readers: readers(options) });
    assert.deepEqual(omitted[0], { id: "git", reason: "git state unreadable" });
  }
  assert.equal(existsSync(join(repoRoot, "written")), false);
});

test("git gets the minimal environment, and a log that fails is empty", (t) => {
  const repoRoot = scratch(t);
  process.env.BRIEF_TEST_SECRET = "canary";
  const script = '#!/bin/sh\necho "$PATH $BRIEF_TEST_SECRET$(pwd -P)"\ntest "$1" = rev-parse';
  const state = nodeBootReaders({ repoRoot, gitBin: executable(repoRoot, "git", script) }).gitState("T-1");
  assert.deepEqual([state.headSha, state.ahead, state.landed], [`${minimalEnv().PATH} ${repoRoot}`, [], []]);
});

test("only regular files are read, so a FIFO cannot block", (t) => {
  const { repoRoot, readers } = checkout(t);
  writeFileSync(join(repoRoot, "latin1.txt"), Buffer.from([0x61, 0xe9]));
  execFileSync("mkfifo", [join(repoRoot, "fifo")]);
  const { readFile, exists } = readers();
  const paths = ["latin1.txt", "fifo", ".git", "missing", "nul\0"];
  assert.deepEqual(paths.map(readFile), ["a\ufffd", null, null, null, null]);
  assert.deepEqual(paths.map(exists), [true, true, true, false, false]);
});
