// A program that follows the manual of a release keeps working. Each file in released/ holds the programs of one
// release's manual: add one for each release, and never edit them.
import { describe } from "node:test";
import { fileURLToPath } from "node:url";
import { testPrograms } from "../consumers/programs.mjs";
import { readPages } from "../support/markdown.mjs";

for (const { path, blocks } of readPages(fileURLToPath(new URL(".", import.meta.url)), ["released"])) {
  describe(path, () => testPrograms(blocks));
}
