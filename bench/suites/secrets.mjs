// Finding a run's secrets, beside `git status`. Ours is the whole of `prepare`, on a CLI that is ready at once.
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { setEnv, workFolder } from "../../__test__/harness/support.mjs";
import { git, writeFiles } from "../../__test__/support/files.mjs";
import { eventually, executable, scratch } from "../../__test__/support/index.mjs";
import { elapsed, interleave, rowsOf } from "../support.mjs";

const FILES = 100_000;
const FILES_PER_FOLDER = 20;

const CONFIRMED = '{"hooks_applied":true,"hook_on_failure_supported":true}';
const INSTANT_CLI = `#!/bin/sh
read -r request
id=\${request#*'"request_id":"'}
echo '{"type":"control_response","response":{"subtype":"success","request_id":"'"\${id%%'"'*}"'","response":${CONFIRMED}}}'
exec cat >/dev/null
`;

async function repository(scope) {
  const cwd = workFolder(scope, { ".env": "API_TOKEN=blue-heron\n" });
  for (let file = 0; file < FILES; file += 1) {
    const folder = Math.floor(file / FILES_PER_FOLDER);
    writeFiles(cwd, { [`packages/p${folder % 50}/src/m${folder}/file${file}.js`]: `export default ${file % 100};\n` });
  }
  git(cwd, "init", "-q");
  git(cwd, "add", ".");
  git(cwd, "commit", "-qm", "First");
  // Git reads every file again until its index is a second younger than they are.
  const built = Date.now();
  await eventually(() => Date.now() > built + 1100);
  git(cwd, "status");
  return cwd;
}

async function measure(scope) {
  setEnv(scope, { HOME: scratch(scope), XDG_STATE_HOME: undefined });
  const cwd = await repository(scope);
  const harness = createHarness({ provider: "claude", binPath: executable(scratch(scope), "claude", INSTANT_CLI) });
  const prepare = async () => {
    const start = performance.now();
    const prepared = await harness.prepare({ cwd, toolIntents: ["readRepo"] });
    const time = performance.now() - start;
    await prepared.close();
    return time;
  };
  const status = elapsed(() => git(cwd, "status", "--porcelain"));
  // The warm-up lists the history, as the first run in a repository does.
  return rowsOf("Finding secrets in 100,000 files", "ms", await interleave(9, { ours: prepare, "git status": status }));
}

export default async function secretsSuite() {
  const cleanUps = [];
  try {
    return await measure({ after: (cleanUp) => cleanUps.push(cleanUp) });
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}
