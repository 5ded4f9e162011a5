import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { test } from "node:test";
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { writeFiles } from "../support/files.mjs";
import { scratch, seeded } from "../support/index.mjs";
import { project } from "./fixture.mjs";

/** Checks `tool` with each value as its `key`. */
function assertVerdicts(options, tool, key, { allowed = [], denied = [] }) {
  const allows = (value) => judgeToolCall(options, { tool, input: { pattern: "x", [key]: value } }).allow;
  assert.deepEqual(
    { allowed: allowed.filter(allows), denied: denied.filter((value) => !allows(value)) },
    { allowed, denied },
  );
}

test("reads stay inside the work folder, by where a path leads", (t) => {
  const { cwd, outside } = project(t);
  const inside = [
    "README.md",
    join(cwd, "src/index.js"),
    "src/../README.md",
    "links/readme",
    "not/yet.md",
    ".git/HEAD",
  ];
  const escapes = [
    "..",
    "../outside/notes.txt",
    `${cwd}-twin/a`,
    "links/out/notes.txt",
    "links/dangling",
    "~/a",
    ` ${outside}`,
  ];
  const byDots = ["links/out/../outside/notes.txt", "links/lib/../../../outside", "missing/../links/out/notes.txt"];
  const unjudgeable = ["links/loop", "a\0b", "a/".repeat(3000), "/proc/self/cwd/README.md", 7, ["README.md"]];
  const cases = { allowed: inside, denied: [...escapes, ...byDots, ...unjudgeable] };
  const options = { cwd, toolIntents: ["readRepo", "searchRepo"] };
  assertVerdicts(options, "Read", "file_path", cases);
  assertVerdicts(options, "Grep", "path", cases);
  assertVerdicts(options, "Glob", "path", cases);
  assertVerdicts(options, "Glob", "pattern", {
    allowed: ["**/*.js", "src/**/*.{js,ts}", `${cwd}/docs/*`, "**/.env*"],
    denied: ["../*", "/*", `${outside}/*.txt`, "{src,../outside}/*", "*/../../*", "links/out/*", "~/*", ".ssh/*", null],
  });
});

test("secret files are denied at any depth, in any case, and through links", (t) => {
  const { cwd } = project(t);
  const names = [".env", ".env.production", ".envrc", ".Renviron", ".netrc", ".git-credentials", "tls.pem", "a.b.key"];
  const keys = ["id_rsa", "id_dsa", "id_ecdsa_sk", "id_ed25519", ".ssh/known_hosts", ".envs/local/db"];
  const credentials = [
    ".npmrc",
    ".aws/credentials",
    ".kube/config",
    "terraform.tfstate",
    "prod.env",
    ".codex/auth.json",
  ];
  const spellings = [...names, ...keys, ...credentials].flatMap((name) => [name, `a/.b/${name}`, name.toUpperCase()]);
  symlinkSync("README.md", join(cwd, ".env.link"));
  assertVerdicts({ cwd, toolIntents: ["readRepo"] }, "Read", "file_path", {
    allowed: ["env.js", "src/process.env", "keys.ts", "a.key.md", "pem", "docs/ssh/a", "grid_rsa"],
    denied: [
      ...spellings,
      "links/harmless.txt",
      ".env.link",
      ".env/",
      "a.pem\n",
      ".\u017fsh/config",
      "a.\u212aey",
      ".e\u200cnv",
    ],
  });
});

test("templates, public keys, certificates and virtualenvs are not secret, nor is what allowRead names", (t) => {
  const cwd = scratch(t);
  const pem = (label) => `\ufeff-----BEGIN ${label}-----\r\nQUJD\r\n-----END ${label}-----\r\n`;
  writeFiles(cwd, {
    "ca.pem": pem("CERTIFICATE"),
    "both.pem": pem("CERTIFICATE") + pem("PRIVATE KEY"),
    ".env/pyvenv.cfg": "",
  });
  assertVerdicts({ cwd, toolIntents: ["readRepo"], allowRead: ["fixtures/*.key"] }, "Read", "file_path", {
    allowed: [".env.example", "id_rsa.pub", ".environment.ts", "ca.pem", ".env/bin/activate", "test/fixtures/tls.key"],
    denied: ["both.pem", "missing.pem", "src/.env", "tls.key", "../fixtures/tls.key"],
  });
});

test("patterns match names with brackets, and in either Unicode form", (t) => {
  const cwd = scratch(t);
  const [composed, decomposed] = ["NFC", "NFD"].map((form) => "privé".normalize(form));
  writeFiles(cwd, { "app/[tenant]/billing.json": "", [`${decomposed}/a`]: "" });
  const denyRead = ["app/[tenant]/billing.json", `${composed}/`];
  assertVerdicts({ cwd, toolIntents: ["readRepo"], denyRead }, "Read", "file_path", {
    allowed: ["app/[tenant]/page.tsx", "prive/a"],
    denied: ["app/[tenant]/billing.json", `${decomposed}/a`, `${composed}/a`],
  });
  const writeScope = ["app/[tenant]/**", "docs/[[...slug]]", "pages/[user-id].tsx", "src/*.[ch]", composed];
  assertVerdicts({ cwd, toolIntents: ["writeRepo"], writeScope }, "Write", "file_path", {
    allowed: ["app/[tenant]/a.ts", "docs/[[...slug]]/a.ts", "pages/[user-id].tsx", "src/a.c", `${decomposed}/b`],
    denied: ["app/t/a.ts", "app/[other]/a.ts", "src/a.d"],
  });
});

test("writePaths adds places to write, and to read", (t) => {
  const { cwd } = project(t);
  const options = { cwd, toolIntents: ["readRepo", "writeWiki"], writePaths: [".."] };
  assertVerdicts(options, "Read", "file_path", { allowed: ["../outside/notes.txt"], denied: ["../outside/.env"] });
  assertVerdicts(options, "Write", "file_path", {
    allowed: ["../outside/new.txt", "links/dangling"],
    denied: ["README.md", "../outside/.env", "../outside/.git/config", "../../a"],
  });
});

test("delete_file and move_file take single files, both of whose ends are in the scope", (t) => {
  const { cwd } = project(t);
  symlinkSync(".almanac/index.md", join(cwd, "wiki"));
  const options = { cwd, toolIntents: ["writeWiki"] };
  const cases = {
    allowed: [".almanac/pages/auth.md"],
    denied: ["README.md", "wiki", ".almanac/pages", ".almanac/code/index.js", ".almanac/.env", null],
  };
  assertVerdicts(options, "delete_file", "path", cases);
  const moves = (from, to) => judgeToolCall(options, { tool: "move_file", input: { from, to } }).allow;
  assert.ok(moves(".almanac/index.md", ".almanac/new/home.md"));
  assert.deepEqual(
    cases.denied.filter((path) => moves(path, ".almanac/a.md") || moves(".almanac/index.md", path)),
    [],
  );
  assertVerdicts({ cwd, toolIntents: ["writeWiki", "shell"] }, "delete_file", "path", { denied: cases.allowed });
});

test("WebFetch is denied addresses on this machine and its networks", (t) => {
  assertVerdicts({ cwd: scratch(t), toolIntents: ["web"] }, "WebFetch", "url", {
    allowed: ["https://example.com/localhost", "HTTP://example.com:8080"],
    denied: ["http://localhost:3000", "http://2130706433", "http://[::1]", "http://10.0.0.1", "http://169.254.1.1"],
  });
});

test("a work folder may itself lie under a secret name, a link or a relative path", (t) => {
  const root = scratch(t);
  writeFiles(root, { ".envs/app/a.txt": "" });
  symlinkSync(".envs/app", join(root, "link"));
  for (const cwd of [join(root, ".envs/app"), join(root, "link"), relative(process.cwd(), join(root, "link"))]) {
    assertVerdicts({ cwd, toolIntents: ["readRepo"] }, "Read", "file_path", {
      allowed: ["a.txt", join(root, "link/a.txt"), join(root, ".envs/app/a.txt")],
      denied: [".env", "../a.txt"],
    });
  }
});

test("readPaths adds places to read, and denyRead adds secrets", (t) => {
  const { cwd, outside } = project(t);
  const read = (options, cases) =>
    assertVerdicts({ cwd, toolIntents: ["readRepo"], ...options }, "Read", "file_path", cases);
  read(
    { readPaths: [join(outside, "session.jsonl")] },
    { allowed: ["../outside/session.jsonl"], denied: ["links/out/notes.txt"] },
  );
  read({ readPaths: ["../outside"] }, { allowed: ["links/out/notes.txt"], denied: ["links/out/.env", ".."] });
  read({ readPaths: ["~/notes", "~/.ssh"] }, { allowed: [join(homedir(), "notes/a")], denied: ["~/.ssh/config"] });
  read(
    { denyRead: ["*.{p12,pfx}", "vault/", "./config/app.json", "/docs", join(cwd, "src/lib/**")] },
    {
      allowed: ["app.json", "vaults/a", "src/docs/a", "src/index.js"],
      denied: ["a/b.P12", "x/vault/y/z", "config/app.json", "docs/a.md", "links/lib/deep.js"],
    },
  );
});

test("writes stay inside the scope, and off git's and the CLIs' own files", (t) => {
  const { cwd } = project(t);
  const never = [
    ".git/config",
    ".GIT/hooks/x",
    "a/.git",
    ".claude/settings.json",
    ".codex/config.toml",
    ".mcp.json",
    ".env",
  ];
  const byLinks = ["links/dangling", "links/out/a", ".almanac/hooks/pre-commit", "../a", ".almanac/.git/config"];
  for (const tool of ["Write", "Edit"]) {
    const write = (options, allowed, denied) =>
      assertVerdicts({ cwd, ...options }, tool, "file_path", { allowed, denied: [...denied, ...never, ...byLinks] });
    const besideWiki = [
      "README.md",
      ".almanac",
      ".almanac2/a",
      ".almanac/../a",
      ".almanac/code/a.js",
      "src/.almanac/a",
    ];
    write({ toolIntents: ["writeWiki"] }, [".almanac/a.md", join(cwd, ".almanac/new/deep/a.md")], besideWiki);
    write({ toolIntents: ["writeRepo"] }, ["README.md", ".gitignore", ".github/ci.yml", "links/lib/a.js"], []);
    write(
      { toolIntents: ["writeRepo"], writeScope: ["./docs", "*.md", "src/**/*.{js,ts}", ".git/**"] },
      ["docs/a/b.png", "NEW.md", "src/a.ts", "src/lib/a.js"],
      ["config/a.md", "src/a.rs", "docs2/a", "NEW.md/a.js"],
    );
    write({ toolIntents: ["writeRepo"], writeScope: [] }, [], ["README.md"]);
  }
  assertVerdicts({ cwd, toolIntents: ["writeRepo"] }, "NotebookEdit", "notebook_path", {
    allowed: ["a.ipynb"],
    denied: byLinks,
  });
});

test("a tool exists only under its intent", (t) => {
  const cwd = scratch(t);
  const input = {
    file_path: ".almanac/a",
    notebook_path: "a",
    pattern: "a",
    command: "ls",
    url: "https://example.com",
  };
  const toolsByIntent = {
    readRepo: ["Read"],
    searchRepo: ["Glob", "Grep"],
    writeWiki: ["Write", "Edit"],
    writeRepo: ["Write", "Edit", "NotebookEdit"],
    readOnlyShell: ["Bash"],
    shell: ["Bash"],
    subagents: ["Agent", "Task"],
    web: ["WebFetch", "WebSearch"],
    mcp: ["mcp__wiki__find"],
  };
  const every = [...new Set(Object.values(toolsByIntent).flat()), "Monitor", "read", ""];
  for (const [intent, tools] of Object.entries(toolsByIntent)) {
    const allowed = every.filter((tool) => judgeToolCall({ cwd, toolIntents: [intent] }, { tool, input }).allow);
    assert.deepEqual(allowed, tools, intent);
  }
  assert.deepEqual(judgeToolCall({ cwd, toolIntents: [] }, { tool: "StructuredOutput", input: {} }), { allow: true });
  assert.deepEqual(judgeToolCall({ cwd, toolIntents: ["readRepo"] }, { tool: "Edit", input }), {
    allow: false,
    reason: "The tool `Edit` is not available in this run. Use Read.",
  });
});

test("inputs that would step around the policy are denied", (t) => {
  const options = { cwd: scratch(t), toolIntents: ["shell", "subagents", "web"] };
  for (const [tool, input] of [
    ["Bash", { command: "ls", dangerouslyDisableSandbox: true }],
    ["Bash", { command: ["ls"] }],
    ["Bash", null],
    ["Agent", { prompt: "a", isolation: "remote" }],
    ["WebFetch", { url: "file:///etc/hosts" }],
  ]) {
    assert.equal(judgeToolCall(options, { tool, input }).allow, false, JSON.stringify(input));
  }
});

test("a bad option is an error that names it", (t) => {
  const cwd = scratch(t);
  for (const [key, ...values] of [
    ["cwd", join(cwd, "missing"), 1, undefined],
    ["toolIntents", ["write"], "readRepo", undefined],
    ["writeScope", ["a[b"], ["../a"], ["/a"], ["!a"], [""], "docs"],
    ["denyRead", ["a[b"], ["!a"], [""], ["{a,b"]],
    ["allowRead", ["a[b"], ["!a"], [""]],
    ["readPaths", [""], ["a\0"]],
    ["writePaths", [""], ["src"]],
    ["allowCommands", [" "], ["git *"]],
    ["writescope", []],
  ]) {
    for (const value of values) {
      assert.throws(() => judgeToolCall({ cwd, toolIntents: [], [key]: value }, { tool: "Read", input: {} }), {
        name: "AgentInvalidArgumentError",
        message: new RegExp(key),
      });
    }
  }
});

test("any path or pattern gives a verdict or an argument error", (t) => {
  const { cwd } = project(t);
  const random = seeded(3);
  const pieces = [..."/.*?[]{},\\!~ \0é", "..", "**", "links/", "out", "loop", ".env", "\ud800", cwd];
  const text = () => random.list(7, () => random.pick(pieces)).join("");
  for (let count = 0; count < 3000; count += 1) {
    const patterns =
      count % 4 ? {} : { [random.pick(["writeScope", "denyRead", "allowRead", "readPaths", "writePaths"])]: [text()] };
    const options = { cwd, toolIntents: ["readRepo", "searchRepo", "writeRepo"], ...patterns };
    const call = { tool: random.pick(["Read", "Glob", "Write"]), input: { file_path: text(), pattern: text() } };
    try {
      assert.equal(typeof judgeToolCall(options, call).allow, "boolean");
    } catch (error) {
      assert.equal(error.name, "AgentInvalidArgumentError", error.message);
    }
  }
});
