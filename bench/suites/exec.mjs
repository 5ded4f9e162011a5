// Starting a small shell script, beside Node's own calls and the best-known libraries.
import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { execSafe, execSafeAsync, retire } from "@titan-design/agent-dispatch";
import { executable, projectRoot } from "../../__test__/support/index.mjs";
import { execa } from "../../rig/node_modules/execa/index.js";
import { x } from "../../rig/node_modules/tinyexec/dist/main.mjs";
import { busy, elapsed, interleave, rowsOf, withFolder } from "../support.mjs";

const env = { PATH: "/usr/bin:/bin" };
const timeout = 60_000;
const ARGS = ["agent", "retire", "a"];
const execFileAsync = promisify(execFile);

const asyncCalls = (bin) => ({
  ours: () => execSafeAsync(bin, ARGS, env, timeout),
  execFile: () => execFileAsync(bin, ARGS, { env, timeout, maxBuffer: 2 ** 26 }),
  tinyexec: async () => x(bin, ARGS, { timeout, nodeOptions: { env } }),
  execa: async () => execa(bin, ARGS, { env, extendEnv: false, timeout }),
});
const blockingCalls = (bin) => ({
  ours: () => execSafe(bin, ARGS, env, timeout),
  execFileSync: () => execFileSync(bin, ARGS, { env, timeout, encoding: "utf8" }),
});

const measured = (calls, measure) =>
  Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, measure(call)]));
const burstOf = (call) => () => Promise.all(Array.from({ length: 64 }, call));

export default () =>
  withFolder(async (folder) => {
    const script = executable(folder, "script", '#!/bin/sh\necho "Retired $3."\n');
    const nodeCli = executable(folder, "cli", `#!${process.execPath}\nconsole.log("Retired a.");\n`);
    const loud = executable(folder, "loud", `#!/bin/sh\nyes "a line of output" | head -c ${32 << 20}\n`);
    const floor = join(folder, "floor");
    execFileSync("rustc", ["-O", "--edition=2024", "-o", floor, join(projectRoot, "bench/floor.rs")]);

    const rows = [];
    const add = async (work, rounds, measures) => rows.push(...rowsOf(work, "ms", await interleave(rounds, measures)));
    const each = (repeats) => (call) => elapsed(call, repeats);
    const beside = (ours, bin) => ({ ours, execFile: asyncCalls(bin).execFile });

    await add("One call", 15, {
      ...measured(asyncCalls(script), each(40)),
      "posix_spawn alone (floor)": () => Number(execFileSync(floor, ["40", script, ...ARGS])),
    });
    await add("One blocking call", 15, measured(blockingCalls(script), each(40)));
    await add(
      "`retire`, with the script as the CLI",
      25,
      measured(
        beside(() => retire(script, "a", timeout), script),
        each(40),
      ),
    );
    await add(
      "`retire`, with a Node script as the CLI",
      15,
      measured(
        beside(() => retire(nodeCli, "a", timeout), nodeCli),
        each(2),
      ),
    );
    await add(
      "64 calls at once",
      11,
      measured(asyncCalls(script), (call) => elapsed(burstOf(call))),
    );
    await add(
      "64 calls at once, event-loop time",
      11,
      measured(asyncCalls(script), (call) => busy(burstOf(call))),
    );
    await add("Capturing 32 MiB", 7, measured(beside(asyncCalls(loud).ours, loud), each(1)));

    const ballast = Array.from({ length: 16 }, () => Buffer.alloc(64 << 20, 1));
    await add("One call, host holding 1 GiB", 11, measured(asyncCalls(script), each(3)));
    await add("One blocking call, host holding 1 GiB", 11, measured(blockingCalls(script), each(3)));
    ballast.length = 0;
    return rows;
  });
