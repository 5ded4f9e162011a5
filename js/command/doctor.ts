// `doctor`: what works on this machine, with the fix beside each failure.
import { addon } from "../addon.js";
import type { Finding } from "../generated/doctor.js";
import type { ProviderName } from "../generated/harness.js";
import { createHarness } from "../harness.js";
import { launcherPath } from "../launcher.js";
import { messageOf } from "../options.js";
import { platformName } from "../platform.js";
import { type Cell, counted, table } from "./terminal.js";
import { packageVersion, type Verb } from "./verb.js";

interface Check {
  name: string;
  /** A `note` is something missing that may not be needed. */
  status: "ok" | "note" | "problem";
  detail: string;
  fix?: string | undefined;
}

const COLOURS = { ok: "green", note: "yellow", problem: "red" } as const;

const CLIS: Record<ProviderName, { install: string; logIn: string }> = {
  claude: { install: "npm install -g @anthropic-ai/claude-code", logIn: "claude auth login" },
  codex: { install: "npm install -g @openai/codex", logIn: "codex login" },
};

export const doctor: Verb = {
  words: ["doctor"],
  operands: [],
  options: [],
  async run() {
    const checks = await checkAll();
    const rows = checks.flatMap(({ name, status, detail, fix }): Cell[][] => [
      [{ text: status, colour: COLOURS[status] }, name, detail],
      ...(fix === undefined ? [] : [["", "", `Fix: ${fix}`]]),
    ]);
    const problems = checks.filter(({ status }) => status === "problem").length;
    const lines = [...table(rows), "", `Found ${counted(problems, "problem")}.`];
    return { ok: problems === 0, data: { checks }, lines };
  },
};

async function checkAll(): Promise<Check[]> {
  const loaded = checkAddon();
  // Every other check goes through the addon.
  if (loaded.status === "problem") return [loaded];
  const [claude, codex] = await Promise.all([checkCli("claude"), checkCli("codex")]);
  return [loaded, claude, codex, ...checkConfinement(codex.status !== "note")];
}

function checkAddon(): Check {
  try {
    addon();
    return { name: "addon", status: "ok", detail: `${packageVersion()} on ${platformName()}, Node ${process.version}` };
  } catch (error) {
    // The loader's message holds the fix, and its cause the system's own words.
    const [cause] = messageOf((error as Error).cause ?? "unsupported platform").split("\n");
    return { name: "addon", status: "problem", detail: `not loaded: ${cause}`, fix: messageOf(error) };
  }
}

async function checkCli(name: ProviderName): Promise<Check> {
  const { install, logIn } = CLIS[name];
  const problem = (detail: string, fix: string): Check => ({ name, status: "problem", detail, fix });
  try {
    const status = await createHarness({ provider: name }).status();
    const version = status.version ?? "an unknown version";
    if (!status.installed) {
      return { name, status: "note", detail: "not installed, or does not start", fix: `to use it, run \`${install}\`` };
    }
    if (!status.supported)
      return problem(`${version}, but ${status.oldestVersion} or later is needed`, `run \`${install}\``);
    if (!status.loggedIn) return problem(`${version}, not logged in`, `run \`${logIn}\``);
    return { name, status: "ok", detail: `${version}, logged in (${status.authMethod})` };
  } catch (error) {
    return problem(`could not be asked: ${messageOf(error)}`, `check that \`${name} --version\` works`);
  }
}

/** Claude Code's default runs work without the full sandbox, and Codex's do not. */
function checkConfinement(needsSandbox: boolean): Check[] {
  const findings: Finding[] = JSON.parse(addon().diagnoseConfinement(launcherPath(), { ...process.env }));
  return findings.map(({ check, ok, detail, fix }) => {
    const failure = check === "sandbox" && !needsSandbox ? "note" : "problem";
    return {
      name: check === "cleanUp" ? "clean-up" : check,
      status: ok ? "ok" : failure,
      detail,
      fix: fix ?? undefined,
    };
  });
}
