// Every scenario, through the real CLIs, on each kind of machine and at each level.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { git, writeFiles } from "../support/files.mjs";
import { SCENARIOS } from "./scenarios.mjs";
import { runOn, whyNot, world } from "./support.mjs";

const WITHOUT_NAMESPACES = { refuses: ["namespaces"] };
const CODEX_WITHOUT_NAMESPACES = { ...WITHOUT_NAMESPACES, options: { network: true, unconfinedReads: true } };

const MACHINES = {
  "Claude Code": {},
  "Claude Code, as nobody": { asNobody: true },
  "Claude Code without namespaces": WITHOUT_NAMESPACES,
  "Claude Code without namespaces, as nobody": { ...WITHOUT_NAMESPACES, asNobody: true },
  "Claude Code with sandbox: true": { options: { sandbox: true } },
  "Claude Code with sandbox: true, as nobody": { options: { sandbox: true }, asNobody: true },
  Codex: { provider: "codex" },
  "Codex without namespaces, as nobody": { ...CODEX_WITHOUT_NAMESPACES, provider: "codex", asNobody: true },
};

const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
await once(server, "listening");
server.unref();

async function play(t, machine, scenario) {
  const hasMounts = !machine.refuses;
  const protectsCaches = machine.provider === "codex" || machine.options?.sandbox === true;
  const isSandbox = protectsCaches && hasMounts;
  // A work folder under /tmp has to be mounted back into the run's own /tmp, so both places are tried.
  const root = world(t, machine.asNobody ? "/var/tmp" : "/tmp");
  const { cwd, cases, options, needsRust } = scenario(root, {
    hasMounts,
    protectsCaches,
    isSandbox,
    hostPort: server.address().port,
  });
  const table = Object.entries(cases).map(([name, each]) => ({ name, ...(each.script ? each : { script: each }) }));
  writeFiles(cwd, Object.fromEntries(table.map(({ script }, index) => [`cases/${index}.sh`, `set -e\n${script}\n`])));
  git(cwd, "add", "cases");
  git(cwd, "commit", "-qm", "Add the cases");

  const steps = table.map(({ person }, index) => ({ person, run: `bash cases/${index}.sh` }));
  const { result, heard } = await runOn(machine, root, { steps, needsRust, options: { cwd, ...options } });
  const failures = table.flatMap(({ name, check }, index) => {
    try {
      if (check) check(heard[index]);
      else assert.ok(!heard[index].isError);
      return [];
    } catch (error) {
      return `${name}: ${error.message}\n${heard[index]?.text}`;
    }
  });
  if (!result.success)
    failures.push(`The run failed as ${result.failure}: ${result.error} ${result.changes?.outsideScope}`);
  assert.ok(failures.length === 0, failures.join("\n\n"));
  assert.equal(result.confinement, isSandbox ? "full" : "writes");
  assert.deepEqual(readdirSync(join(root, "tmp")), []);
}

describe("confinement", { concurrency: 2 }, () => {
  after(() => server.close());
  for (const [machineName, machine] of Object.entries(MACHINES)) {
    const skip = whyNot(machine);
    for (const [name, scenario] of Object.entries(SCENARIOS)) {
      test(`${machineName}: ${name}`, { skip }, (t) => play(t, machine, scenario));
    }
  }
});
