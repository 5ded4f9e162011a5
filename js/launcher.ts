import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { platformName } from "./platform.js";

const FILE = "agent-dispatch-launcher";

/** Where the launcher should be: beside the addon. A run that needs it reports it if it is missing. */
export function launcherPath(): string {
  const platform = platformName();
  const bundled = join(__dirname, "..", "npm", platform);
  if (existsSync(join(bundled, "agent-dispatch.node"))) return join(bundled, FILE);
  return join(dirname(require.resolve(`@titan-design/agent-dispatch-${platform}`)), FILE);
}
