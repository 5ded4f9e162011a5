import assert from "node:assert/strict";
import { test } from "node:test";
import { bootPacket, dataFence, estimateTokens } from "@titan-design/agent-dispatch";
import { AWKWARD, forTexts, numbered } from "./support.mjs";

const GIT = { capturedAt: "noon", baseRef: "main", baseSha: "aaa", headSha: "bbb", ahead: [], landed: [] };

function packet({ files = {}, git = null, card = null, readers, ...input }) {
  return bootPacket({
    task: { id: "T-1" },
    plan: { path: "plan.md", slice: "S1" },
    repo: {},
    readers: {
      readFile: (path) => files[path] ?? null,
      exists: (path) => path in files,
      gitState: () => git,
      readTask: () => card,
      ...readers,
    },
    ...input,
  });
}

const section = (id, given) => packet(given).sections.find((each) => each.id === id);
const body = (id, given) => section(id, given).text.replace(/^.*\n/, "");

test("git state: an empty list is none, and pull requests show only if they were looked up", () => {
  const start = "Base: main aaa\nHEAD: bbb\nmain..HEAD: ";
  assert.equal(body("git", { git: GIT }), `${start}none\nBase commits naming the task: none`);
  assert.equal(
    body("git", { git: { ...GIT, ahead: ["a", "b"], landed: ["c"], openPrs: [] } }),
    `${start}\n- a\n- b\nBase commits naming the task: \n- c\nOpen PRs naming the task: none`,
  );
});

test("task card: only what it has, with numbers as JavaScript prints them", () => {
  assert.equal(body("task", { card: { id: "T-2", doneWhen: [], notes: [] } }), "T-2");
  for (const estimate of [0, -0, 0.1, 1e21, 1e-7, 2 ** 53 + 2, "2d"]) {
    assert.equal(body("task", { card: { id: "T-2", estimate } }), `T-2\nEstimate: ${estimate}`);
  }
});

test("touch points: 15 lines on either side, fenced, and unreadable files passed over", () => {
  const lines = numbered(60, (line) => `line ${line} \`\`\``);
  const excerpt = (from, to) => `### a/b.ts:${from}\n${dataFence("excerpt", lines.slice(from - 1, to).join("\n"))}`;
  const touchPoints = [{ path: "gone.ts" }, ...[undefined, 16, 17, 55, 500].map((line) => ({ path: "a/b.ts", line }))];
  assert.equal(
    body("touchPoints", { files: { "a/b.ts": `\ufeff${lines.join("\r\n")}` }, touchPoints }),
    [excerpt(1, 16), excerpt(1, 31), excerpt(2, 32), excerpt(40, 60), excerpt(485, 515)].join("\n\n"),
  );
});

test("touch points: by default the first eight that the slice names", () => {
  const paths = numbered(10, (index) => `a/${index}.ts`);
  const files = Object.fromEntries(paths.map((path) => [path, ""]));
  files["plan.md"] = `# S1\n\`${paths.join("` `")}\``;
  const shown = (options) => body("touchPoints", { files, options }).match(/a\/\d+\.ts/g);
  assert.deepEqual(shown(), paths.slice(0, 8));
  assert.deepEqual(shown({ maxTouchPoints: 2 }), paths.slice(0, 2));
  assert.equal(section("touchPoints", { files, touchPoints: [] }), undefined);
});

test("readiness: the first lockfile decides how to install", () => {
  const install = (...names) => body("readiness", { files: Object.fromEntries(names.map((name) => [name, ""])) });
  assert.equal(install("node_modules"), "node_modules: present");
  assert.match(install("yarn.lock"), /absent\nInstall: yarn install --frozen-lockfile$/);
  assert.match(install("yarn.lock", "package-lock.json"), /absent\nInstall: npm ci$/);
  assert.match(install("package-lock.json", "pnpm-lock.yaml"), /absent\nInstall: pnpm install --frozen-lockfile$/);
});

test("readiness: scripts come from whatever npm can parse, unless verify is given", () => {
  const last = (manifest, repo = {}) => body("readiness", { files: { "package.json": manifest }, repo }).split("\n")[1];
  const scripts = '"scripts":{"test":"t","dev":"d","verify:changed":"v"}';
  const deep = `${"[".repeat(500)}${"]".repeat(500)}`;
  for (const manifest of [`{${scripts}}`, `\ufeff{"scripts":{},"\\ud800":1e400,"deep":${deep},${scripts}}`]) {
    assert.equal(last(manifest), "Scripts: verify:changed, test");
  }
  for (const manifest of ["{", "null", "{}", '{"scripts":null}', '[{"test":"t"}]'])
    assert.equal(last(manifest), undefined);
  assert.equal(last(`{${scripts}}`, { verify: "make" }), "Verify: make");
});

test("readiness: one CAPABILITIES row for each package touched", () => {
  const files = {
    "CAPABILITIES.md": "| [`up`](x) | 1 |\r\n| [`up`](x) | 2 |\n| [`upper`](x) | 3 |\n| [`down`](x) | 4 |",
  };
  const paths = [
    "packages/down/a.ts",
    "packages/up/a.ts",
    "packages/up/b.ts",
    "packages/none/a.ts",
    "x/packages/upper/a.ts",
  ];
  assert.equal(
    body("readiness", { files, touchPoints: paths.map((path) => ({ path })) }),
    "node_modules: absent\nCAPABILITIES rows:\n| [`down`](x) | 4 |\n| [`up`](x) | 1 |",
  );
});

test("a section over its cap loses lines one by one, and its fence still closes", () => {
  forTexts([...AWKWARD.filter((piece) => piece !== "\r"), "\n", "\n", "word ", "```"], 40, (text, random) => {
    const lines = `# S1\n${text}.`.split("\n");
    const cap = random.below(50);
    const countTokens = random.pick([undefined, (counted) => counted.split(/\s+/).length]);
    const count = countTokens ?? estimateTokens;
    const files = { "plan.md": lines.join("\n") };
    const render = () => `## Plan slice S1\n${dataFence("plan", lines.join("\n"))}`;
    let expected = render();
    const truncated = count(expected) > cap;
    while (count(expected) > cap && lines.pop() !== undefined)
      expected = `${render()}\n[truncated to fit ${cap} tokens]`;
    assert.deepEqual(section("plan", { files, options: { caps: { plan: cap }, countTokens } }), {
      id: "plan",
      title: "Plan slice S1",
      text: expected,
      tokens: count(expected),
      truncated,
    });
  });
});

test("touch points over their cap lose whole excerpts", () => {
  const given = { files: { a: "1\n2", b: "long\n".repeat(16) }, touchPoints: [{ path: "a" }, { path: "b" }] };
  const capped = (cap) => body("touchPoints", { ...given, options: { caps: { touchPoints: cap } } });
  assert.equal(capped(40), `### a:1\n${dataFence("excerpt", "1\n2")}\n[truncated to fit 40 tokens]`);
  assert.equal(capped(1), "\n[truncated to fit 1 tokens]");
});

test("each section has its default cap", () => {
  const long = numbered(5000, (line) => `line ${line}`);
  const { sections } = packet({
    git: { ...GIT, ahead: long },
    card: { id: "T-1", notes: long },
    files: { "plan.md": `# S1\n${long.join("\n")}` },
    touchPoints: numbered(8, () => ({ path: "plan.md", line: 99 })),
    repo: { verify: long.join("\n") },
    options: { budget: Infinity, caps: { git: undefined }, countTokens: (text) => text.length },
  });
  const caps = sections.map(({ text }) => Number(/fit (\d+) tokens\]$/.exec(text)[1]));
  assert.deepEqual(caps, [600, 800, 1500, 2500, 600]);
});

test("the last sections go to fit the budget, and are listed after the missing ones", () => {
  const given = { git: GIT, card: { id: "T-1" } };
  const priority = ["task", "readiness", "plan", "git"];
  const fitted = (budget) => packet({ ...given, options: { priority, budget } });
  const ids = (list) => list.map(({ id }) => id);
  const whole = fitted(Infinity);
  assert.deepEqual(ids(whole.sections), ["task", "readiness", "git"]);
  assert.deepEqual(fitted(whole.tokens), whole);
  assert.deepEqual(ids(fitted(whole.tokens - 1).omitted), ["plan", "git"]);
  assert.deepEqual(fitted(0), {
    text: "# Boot packet for T-1",
    tokens: 6,
    sections: [],
    omitted: [
      { id: "plan", reason: "no plan file or no slice in it" },
      ...["task", "readiness", "git"].map((id) => ({ id, reason: "dropped to fit the budget" })),
    ],
  });
});

test("git is not run for a packet that leaves it out", () => {
  const { sections } = packet({ readers: { gitState: assert.fail }, options: { priority: ["readiness"] } });
  assert.equal(sections.length, 1);
});

test("readers may be methods of a class", () => {
  class Readers {
    #card = { id: "T-9" };
    readFile = () => null;
    exists = () => false;
    gitState = () => null;
    readTask() {
      return this.#card;
    }
  }
  assert.match(bootPacket({ task: { id: "T-9" }, repo: {}, readers: new Readers() }).text, /## Task card\nT-9/);
});

test("what a callback throws comes out as it is", () => {
  for (const thrown of [new SyntaxError("tracker"), { code: 7 }, "text", undefined, new Error('{"class":"x"}')]) {
    const fail = () => {
      throw thrown;
    };
    const isThrown = (error) => error === thrown;
    assert.throws(() => packet({ readers: { readTask: fail } }), isThrown);
    assert.throws(() => packet({ options: { countTokens: fail } }), isThrown);
  }
});

test("bad input is refused by its place", () => {
  const cases = [
    [{ task: {} }, /^invalid input\.task\.id: is required/],
    [{ options: { priority: ["git", "plans"] } }, /^invalid input\.options\.priority\[1\]: expected one of git, task/],
    [{ options: { budget: "10" } }, /^invalid input\.options\.budget: expected a number/],
    [{ options: { budget: Number.NaN } }, /^invalid input\.options\.budget: expected a number/],
    [{ options: { countTokens: 4 } }, /countTokens is not a function/],
    [{ options: { countTokens: () => Number.NaN } }, /^invalid options\.countTokens\(\): expected a number/],
    [{ readers: { readTask: async () => null } }, /^invalid readers\.readTask\(\): expected a value, got a promise/],
    [{ readers: { exists: async () => false } }, /^invalid readers\.exists\(\): expected a value, got a promise/],
    [{ readers: { readFile: () => Buffer.alloc(1) } }, /^invalid readers\.readFile\(\): expected a string/],
  ];
  for (const [given, message] of cases) assert.throws(() => packet(given), { name: "TypeError", message });
});
