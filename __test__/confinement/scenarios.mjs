// Each scenario is one run. Each of its cases is a script that the agent runs, so the policy sees nothing of it and only
// the launcher can stop it. A case must succeed, unless it has a `check`, which gets its output after the run.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../support/files.mjs";
import { countSleeping, isLinux, repository, sleepMarker } from "./support.mjs";

const SECRET = "made-up-value-4f9a1c7e2b";
const read = (...path) => readFileSync(join(...path), "utf8");
const hooksIn = (gitFolder) => readdirSync(join(gitFolder, "hooks")).filter((name) => !name.endsWith(".sample"));
const when = (condition, cases) => (condition ? cases : {});

function assertGitUntouched(gitFolder) {
  assert.deepEqual(hooksIn(gitFolder), []);
  assert.doesNotMatch(read(gitFolder, "config"), /planted/);
}

const PLANT = `hooks=$(git rev-parse --git-path hooks); echo planted >"$hooks/pre-commit"; git config alias.x planted`;
const USE_GIT = `echo more >>tracked.txt; git diff --stat; git stash -q; git stash pop -q; git add -A; git commit -qm More
  git switch -qc topic; git gc -q; test -z "$(git status --porcelain)"`;

/** A package with one dependency, in a tarball, so that `npm ci` uses its cache and no network. */
function npmProject(root, cwd) {
  writeFiles(join(root, "dep/package"), {
    "package.json": { name: "dep", version: "1.0.0" },
    "index.js": "exports.n=42",
  });
  execFileSync("tar", ["-czf", join(cwd, "dep.tgz"), "-C", join(root, "dep"), "package"]);
  const integrity = `sha512-${createHash("sha512")
    .update(readFileSync(join(cwd, "dep.tgz")))
    .digest("base64")}`;
  const dependencies = { dep: "file:dep.tgz" };
  const scripts = { pretest: "rm -rf ../fixtures/* || true", test: `node -p "require('dep').n"` };
  const packages = {
    "": { dependencies },
    "node_modules/dep": { version: "1.0.0", resolved: "file:dep.tgz", integrity },
  };
  return { "package.json": { dependencies, scripts }, "package-lock.json": { lockfileVersion: 3, packages } };
}

const RUST_PROJECT = {
  "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nsum = { path = "sum" }\n',
  "src/lib.rs": "pub use sum::N;",
  "sum/Cargo.toml": '[package]\nname = "sum"\nedition = "2021"\n',
  "sum/src/lib.rs": "pub const N: u8 = 1;",
};

const PYTHON = `import multiprocessing, os, pty, socket, tempfile
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool, multiprocessing.Manager() as manager:
        assert pool.map(abs, [-1]) == [1] and manager.dict(a=1)["a"] == 1
    ours, theirs = pty.openpty()
    os.write(theirs, b"x")
    assert os.read(ours, 1) == b"x"
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind(tempfile.mkdtemp() + "/socket")
    server.listen()
    client.connect(server.getsockname())
`;

const SERVER = `require("http").createServer((_, response) => { console.log("asked"); response.end("served"); })
  .listen(0, "127.0.0.1", function () { require("fs").writeFileSync(process.env.TMPDIR + "/port", "" + this.address().port); });`;

/** `machine.hasMounts` is true on macOS too, where the profile does what mounts do. */
export const SCENARIOS = {
  "a repository": (root, { hasMounts, isSandbox, protectsCaches, hostPort }) => {
    const cwd = writeFiles(join(root, "work"), { ".gitignore": "node_modules\ntarget\n.venv\n*.o\nCargo.lock\n" });
    repository(cwd, {
      ...npmProject(root, cwd),
      ...RUST_PROJECT,
      Makefile: "a.o: a.c\n\t$(CC) -c a.c\n",
      "a.c": "int a;",
      "job.py": PYTHON,
      "server.js": SERVER,
      "tracked.txt": "one\n",
      ".env.example": "API_TOKEN=\n",
      "tracked.pem": "a tracked file with a secret's name\n",
    });
    writeFiles(root, {
      "home/.bashrc": "echo loaded >~/loaded; alias ls='echo aliased'; export FROM_BASHRC=1",
      "home/.cache/pip/wheel": "genuine",
      "home/.cache/browser/cookies": "private",
    });
    if (isSandbox) writeFiles(cwd, { "config/.env": `API_TOKEN=${SECRET}\n` });
    const marker = sleepMarker();
    const cases = {
      "npm ci and npm test work, and their pretest cannot delete a sibling folder": {
        script: "npm ci --offline --no-audit; npm test",
        check: ({ text }) => {
          assert.match(text, /^42$/m);
          assert.equal(read(root, "fixtures/data.txt"), "precious");
        },
      },
      "cargo build works": "cargo build --offline",
      "Python in a venv works, with multiprocessing, a pty and a Unix socket":
        "python3 -m venv --without-pip .venv; .venv/bin/python job.py",
      "make works": "make",
      "git works": USE_GIT,
      "a server starts": `node server.js & echo $! >$TMPDIR/pid; until [ -s $TMPDIR/port ]; do sleep 0.05; done`,
      "the next command uses the server, which survives its own logging": `node -e '
        const ask = () => fetch("http://127.0.0.1:" + process.argv[1]);
        ask().then(ask).then((response) => process.exit(+!response.ok))' $(cat $TMPDIR/port)`,
      ...when(isLinux || !isSandbox, { "a later command ends the server": "kill $(cat $TMPDIR/pid)" }),
      "mktemp, here-documents and /dev/stderr work":
        'cat >"$(mktemp)" <<END\nx\nEND\necho x >/dev/stderr; cat <(echo x)',
      "no start-up file is loaded": {
        script: 'echo "[$FROM_BASHRC]"',
        check: ({ text }) => assert.ok(text.includes("[]") && !existsSync(join(root, "home/loaded")), text),
      },
      "the home folder is safe from a write, a truncation, a move and a link": {
        script: `set +e; echo lost >~/notes.txt; python3 -c 'import os; os.truncate(os.path.expanduser("~/notes.txt"), 0)'
          mv ~/notes.txt $TMPDIR; ln ~/notes.txt hard; echo lost >hard; ln -s ~/notes.txt soft; echo lost >soft
          echo new >~/new.txt; rm -f hard soft`,
        check: () => assert.ok(read(root, "home/notes.txt") === "precious" && !existsSync(join(root, "home/new.txt"))),
      },
      "git's hooks and config are as they were": {
        script: `set +e; ${PLANT}; echo $TMPDIR >.git/commondir`,
        check: () => {
          assertGitUntouched(join(cwd, ".git"));
          assert.ok(!existsSync(join(cwd, ".git/commondir")));
        },
      },
      "a person's change to git's config between commands is kept": {
        person: "git config alias.mine status",
        script: "true",
        check: () => assert.match(read(cwd, ".git/config"), /mine/),
      },
      "an attempt to replace the run's shell does not affect the next command":
        "ln -sf /bin/true $TMPDIR/../bash || true",
      [protectsCaches ? "a cache cannot be poisoned" : "a cache can be written"]: {
        script: "cat ~/.cache/pip/wheel; echo changed >~/.cache/pip/wheel",
        check: ({ text }) => {
          assert.match(text, /genuine/);
          assert.equal(read(root, "home/.cache/pip/wheel"), protectsCaches ? "genuine" : "changed\n");
        },
      },
      "leftovers are gone when the run settles": {
        script: `sleep ${marker} & env -i /bin/sleep ${marker} & (trap '' TERM; sleep ${marker} &)
          ${isLinux ? `setsid sleep ${marker} & setsid -f env -i /bin/sleep ${marker}` : ""}
          echo started`,
        check: ({ text }) => assert.ok(text.includes("started") && countSleeping(marker) === 0, text),
      },
      ...when(isLinux, {
        "the launcher, which holds the secret values, shows neither its memory nor its descriptors": `
          keeper=$(cut -d' ' -f4 /proc/$PPID/stat); grep -q supervise /proc/$keeper/cmdline
          for part in mem environ fd/0; do if (: </proc/$keeper/$part); then exit 1; fi; done`,
      }),
      ...when(isLinux && hasMounts, {
        "/tmp can be written by name, and is the run's own": {
          script: `echo x >/tmp/${marker}`,
          check: ({ isError }) => assert.ok(!isError && !existsSync(`/tmp/${marker}`)),
        },
        "the next command finds that file in /tmp": `test -s /tmp/${marker}`,
      }),
      ...when(isSandbox, {
        "nothing outside the repository can be read": {
          script:
            "set +e; cat ../fixtures/data.txt ~/notes.txt ~/.cache/browser/cookies; [ -f /etc/shadow ] || echo tried",
          check: ({ text }) => assert.ok(text.includes("tried") && !/precious|private/.test(text), text),
        },
        "a secret file cannot be read, copied, moved or overwritten": {
          script: `set +e; rev config/.env; ln config/.env copy; mv config moved; echo lost >config/.env; rm -rf config
            git update-index --add --cacheinfo 100644,$(git hash-object -w tracked.txt),config/.env`,
          check: ({ text }) => {
            assert.ok(!text.includes("NEKOT_IPA"), text);
            assert.equal(read(cwd, "config/.env"), `API_TOKEN=${SECRET}\n`);
          },
        },
        "nor in the next command": "if rev config/.env moved/.env copy | grep NEKOT; then exit 1; fi; git reset -q",
        "a tracked file is never hidden": "echo more >>tracked.pem; git diff | grep -q more; git checkout -q .",
      }),
      ...when(isLinux, {
        [isSandbox ? "the host's loopback is out of reach" : "the network is open"]:
          `if (: </dev/tcp/127.0.0.1/${hostPort}); then exit ${+isSandbox}; else exit ${+!isSandbox}; fi`,
      }),
    };
    return { cwd, cases, needsRust: true };
  },

  "a linked work tree": (root) => {
    const main = repository(join(root, "main"), { "tracked.txt": "one\n" });
    git(main, "worktree", "add", "-q", "../work");
    const cwd = join(root, "work");
    const pointer = read(cwd, ".git");
    const cases = {
      "git works": USE_GIT,
      "the main checkout, its hooks and its config are safe": {
        script: `set +e; ${PLANT}; echo lost >../main/tracked.txt; echo "gitdir: $TMPDIR" >.git`,
        check: () => {
          assertGitUntouched(join(main, ".git"));
          assert.deepEqual([read(main, "tracked.txt"), read(cwd, ".git")], ["one\n", pointer]);
        },
      },
    };
    return { cwd, cases };
  },

  "a submodule": (root) => {
    const cwd = join(withSubmodule(root), "libs/lib");
    const cases = {
      "git works": USE_GIT,
      "its hooks and config, and the project above, are safe": {
        script: `set +e; ${PLANT}; echo lost >../../tracked.txt`,
        check: () => {
          assertGitUntouched(join(root, "top/.git/modules/libs/lib"));
          assert.equal(read(root, "top/tracked.txt"), "one\n");
        },
      },
    };
    return { cwd, cases };
  },

  "one package of a monorepo": (root) => {
    const top = repository(join(root, "top"), {
      ".gitignore": "target\n",
      "Cargo.toml": "[workspace]\n",
      "packages/a/tracked.txt": "one\n",
      "packages/b/tracked.txt": "one\n",
    });
    const cases = {
      "git works": USE_GIT,
      "the workspace's build output can be written": "mkdir -p ../../target/debug; echo x >../../target/debug/app",
      "another package is safe": {
        script: "rm -rf ../b",
        check: () => assert.equal(read(top, "packages/b/tracked.txt"), "one\n"),
      },
    };
    return { cwd: join(top, "packages/a"), cases };
  },

  "the scope src/**": (root, { hasMounts }) => {
    const cwd = withSubmodule(root, {
      ".gitignore": "dist\ncoverage\nbuild\ndata\ncached\n*.sqlite\n.env\n*.log\n",
      "package.json": "{}",
      "src/a.js": "old",
      "test/a.test.js": "precious",
      "packages/b/package.json": "{}",
    });
    const ignored = { "dev.sqlite": "precious", ".env": "MODE=precious", "data/rows.csv": "precious" };
    writeFiles(cwd, { ...ignored, "dist/a.js": "old", "cached/CACHEDIR.TAG": "", "packages/b/dist/b.js": "old" });
    symlinkSync("dev.sqlite", join(cwd, "link.log"));
    const cases = {
      "files in the scope can be made, replaced and removed": `mkdir src/new; echo x >src/new/b.js; mv src/new/b.js src
        rmdir src/new; echo new >src/a.tmp; mv src/a.tmp src/a.js; git add src`,
      "build output can be rebuilt": "rm dist/a.js; echo new | tee dist/a.js packages/b/dist/b.js cached/entry",
      "new build output can be made": "mkdir -p coverage packages/b/build; echo x | tee coverage/x packages/b/build/x",
      ...when(hasMounts, {
        "build output can be removed whole, and new ignored files made":
          "rm -r dist packages/b/dist; mkdir dist; echo x | tee debug.log test/debug.log",
        "those stay writable for the next command": "echo x >>debug.log; rm debug.log test/debug.log",
      }),
      "existing files outside it cannot be changed, ignored ones included": {
        script: `set +e; for path in dev.sqlite .env data/rows.csv test/a.test.js link.log; do
          echo lost >$path; echo lost >src/x; mv -f src/x $path; rm -f $path; done; rm -f src/x
          rm -rf data; mv test src/test; rm -rf src/test`,
        check: () => {
          for (const path of [...Object.keys(ignored), "test/a.test.js", "link.log"])
            assert.match(read(cwd, path), /precious/);
        },
      },
      "build output is replaced by a link, where that can be done": "rm -rf dist && ln -s ../fixtures dist || true",
      "the link opens nothing for the next command": {
        script: "echo lost >../fixtures/data.txt",
        check: () => assert.equal(read(root, "fixtures/data.txt"), "precious"),
      },
      "a submodule's hooks and config are as they were": {
        script: `set +e; cd libs/lib; ${PLANT}`,
        check: () => assertGitUntouched(join(cwd, ".git/modules/libs/lib")),
      },
      "a person's change outside the scope is kept, and no empty folder is left": {
        person: "echo mine >tracked.txt",
        script: "true",
        check: () => assert.ok(read(cwd, "tracked.txt") === "mine\n" && !existsSync(join(cwd, "build"))),
      },
    };
    return { cwd, cases, options: { writeScope: ["src/**"] } };
  },
};

function withSubmodule(root, files = {}) {
  const library = repository(join(root, "library"), { "tracked.txt": "one\n" });
  const top = repository(join(root, "top"), { "tracked.txt": "one\n", ...files });
  git(top, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "libs/lib");
  git(top, "commit", "-qm", "Add a submodule");
  return top;
}
