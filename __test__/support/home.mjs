// Gives this test process a scratch home folder. A run looks there for secrets, and keeps its backups and caches there.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

export const home = realpathSync(mkdtempSync(join(tmpdir(), "dispatch-home-")));
process.once("exit", () => rmSync(home, { recursive: true, force: true }));

process.env.RUSTUP_HOME ??= join(homedir(), ".rustup");
process.env.HOME = home;
for (const name of ["XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"]) {
  delete process.env[name];
}
