// `judgeToolCall`, which has no peer.
import { judgeToolCall } from "@titan-design/agent-dispatch/harness";
import { project } from "../../__test__/policy/fixture.mjs";
import * as readOnly from "../../__test__/policy/read-only-cases.mjs";
import * as shell from "../../__test__/policy/shell-cases.mjs";
import { writeFiles } from "../../__test__/support/files.mjs";
import { elapsed, interleave, median } from "../support.mjs";

export default async function policySuite() {
  const cleanUps = [];
  const { cwd } = project({ after: (cleanUp) => cleanUps.push(cleanUp) });
  const microseconds = async (intent, tool, input, repeats = 20) => {
    const options = { cwd, toolIntents: ["readRepo", "writeRepo", intent] };
    return 1000 * (await interleave(5, { ours: elapsed(() => judgeToolCall(options, { tool, input }), repeats) })).ours;
  };
  const table = async (intent, cases) => {
    const times = [];
    for (const command of Object.values(cases.allowed).flat())
      times.push(await microseconds(intent, "Bash", { command }));
    return times.sort((a, b) => a - b);
  };
  const script = (commands) =>
    microseconds("shell", "Bash", { command: "git diff src | head;".repeat(commands / 2) }, 2);

  try {
    const [inspections, work] = [await table("readOnlyShell", readOnly), await table("shell", shell)];
    const [short, long] = [await script(200), await script(2000)];
    writeFiles(cwd, Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`many/${n % 100}/${n}.js`, ""])));
    const typical = [
      ["Read", await microseconds("shell", "Read", { file_path: `${cwd}/src/lib/deep.js` }, 1000)],
      [
        "Write of 10 KB",
        await microseconds("shell", "Write", { file_path: "src/a.js", content: "a".repeat(1e4) }, 1000),
      ],
      ["`grep -r` of 5,000 files", await microseconds("readOnlyShell", "Bash", { command: "grep -r a many" }, 2)],
      ["median everyday `readOnlyShell` command", median(inspections)],
      ["median everyday `shell` command", median(work)],
      ["`shell` command at the 90th percentile", work[Math.floor(work.length * 0.9)]],
    ];
    return [
      ...typical.map(([call, ours]) => [`\`judgeToolCall\`: ${call}`, undefined, ours]),
      ["`judgeToolCall`: a script of 2,000 commands", "ten scripts of 200", long, 10 * short],
    ].map(([work, peer, ours, theirs]) => ({ work, peer, unit: "µs", ours, theirs }));
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}
