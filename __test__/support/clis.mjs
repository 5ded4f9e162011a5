// The pinned agent CLIs. Run them only through `scriptedModel`, which keeps them off real accounts.
import { join } from "node:path";
import { platformName } from "../../dist/platform.js";
import "./home.mjs";
import { projectRoot } from "./index.mjs";

const { platform, arch } = process;
const installed = join(projectRoot, "rig/node_modules");
const libc = platformName().endsWith("-musl") ? "-musl" : "";
const triple = `${arch === "arm64" ? "aarch64" : "x86_64"}-${platform === "darwin" ? "apple-darwin" : "unknown-linux-musl"}`;

export const claudeBin = join(installed, `@anthropic-ai/claude-code-${platform}-${arch}${libc}/claude`);
export const codexBin = join(installed, `@openai/codex-${platform}-${arch}/vendor/${triple}/bin/codex`);

/** The oldest versions that work. */
export const oldestClaudeBin = claudeBin.replace(installed, join(installed, "claude-code-oldest/node_modules"));
export const oldestCodexBin = codexBin.replace(installed, join(installed, "codex-oldest/node_modules"));
