// Reading the roster, beside a bare `JSON.parse` that checks nothing.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { listAgents, parseAgentRows } from "@titan-design/agent-dispatch";
import { createClient } from "@titan-design/agent-dispatch/client";
import { fakeAgentChat } from "@titan-design/agent-dispatch/testing";
import { executable } from "../../__test__/support/index.mjs";
import { busy, elapsed, interleave, rowsOf, withFolder } from "../support.mjs";

const PEER = "execFile + JSON.parse";
const execFileAsync = promisify(execFile);

function printedRoster(size) {
  const fake = fakeAgentChat({ agents: Array.from({ length: size }, (_, index) => ({ name: `item-${index}` })) });
  const printed = Buffer.from(JSON.stringify(fake.agents(), null, 2));
  fake.close();
  return printed;
}

/** Measures the longest time for which `work` keeps a timer waiting. */
const longestPause = (work) => async () => {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await work();
  await sleep(5);
  delays.disable();
  return delays.max / 1e6;
};

export default () =>
  withFolder(async (folder) => {
    const rows = [];
    const add = async (work, rounds, measures) => rows.push(...rowsOf(work, "ms", await interleave(rounds, measures)));
    const file = join(folder, "roster.json");
    const binPath = executable(folder, "agent-chat", `#!/bin/sh\nexec cat "${file}"\n`);
    const ours = () => listAgents(binPath, 0);
    const theirs = async () => JSON.parse((await execFileAsync(binPath, [], { maxBuffer: 2 ** 26 })).stdout);

    for (const size of [50, 6000, 60_000]) {
      const printed = printedRoster(size);
      writeFileSync(file, printed);
      const [text, what, rounds] = [printed.toString(), `${size.toLocaleString("en")} rows`, size > 6000 ? 5 : 21];
      const repeats = Math.ceil(6000 / size);
      await add(`\`listAgents\`, ${what}`, rounds, { ours: elapsed(ours), [PEER]: elapsed(theirs) });
      await add(`\`listAgents\`, ${what}, event-loop time`, rounds, { ours: busy(ours), [PEER]: busy(theirs) });
      await add(`\`parseAgentRows\`, ${what}`, rounds, {
        ours: elapsed(() => parseAgentRows(text), repeats),
        "JSON.parse": elapsed(() => JSON.parse(text), repeats),
      });
    }

    writeFileSync(file, printedRoster(500));
    const client = createClient({ binPath, allowedProfiles: [] });
    const lookUps = (lookUp) => elapsed(() => Promise.all(Array.from({ length: 200 }, (_, n) => lookUp(`item-${n}`))));
    await add("200 look-ups at once through `./client`, 500 rows", 5, {
      ours: lookUps((name) => client.agent(name, { maxAgeMs: 0 })),
      [`${PEER} each`]: lookUps(async (name) => (await theirs()).find((row) => row.name === name)),
    });

    writeFileSync(file, printedRoster(6000));
    const all = (read) => Promise.all(Array.from({ length: 200 }, read));
    await add("200 `client.agents()` at once, 6,000 rows, longest pause of the event loop", 5, {
      ours: longestPause(() => all(() => client.agents({ maxAgeMs: 0 }))),
      [`one ${PEER}, copied for each`]: longestPause(async () => {
        const roster = await theirs();
        await all(() => roster.map((row) => ({ ...row })));
      }),
    });
    return rows;
  });
