import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot } from "../support/index.mjs";

const FENCED = /^( *)(`{3,})([^`\n]*)\n([\s\S]*?)^\1\2$/gm;

const markdownIn = (folder) =>
  readdirSync(join(projectRoot, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

/** Each page of the manual, as its prose and its code blocks. A block marked "run" or "scripted" is run as well as compiled. */
export const PAGES = [...markdownIn("."), ...markdownIn("docs")].map((path) => {
  const text = readFileSync(join(projectRoot, path), "utf8");
  const blocks = [...text.matchAll(FENCED)].map(({ 3: info, 4: code, index }) => {
    const [language, mark] = info.trim().split(" ");
    return { place: `${path}-${text.slice(0, index).split("\n").length}`, language, mark, code };
  });
  return { path, prose: text.replace(FENCED, ""), blocks };
});
