import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const FENCED = /^( *)(`{3,})([^`\n]*)\n([\s\S]*?)^\1\2$/gm;

/** The Markdown file at `path` under `root`, as its prose and its code blocks. A mark follows a block's language. */
export function readPage(root, path) {
  const text = readFileSync(join(root, path), "utf8");
  const blocks = [...text.matchAll(FENCED)].map(({ 3: info, 4: code, index }) => {
    const [language, mark] = info.trim().split(" ");
    return { place: `${path}-${text.slice(0, index).split("\n").length}`, language, mark, code };
  });
  return { path, prose: text.replace(FENCED, ""), blocks };
}

/** The pages directly in each of `folders` under `root`. */
export const readPages = (root, folders) =>
  folders.flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((name) => name.endsWith(".md"))
      .map((name) => readPage(root, join(folder, name))),
  );

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = ({ prose }) =>
  [...prose.matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

/** The relative links in `pages` that lead to no file under `root`, or to no heading. */
export function brokenLinks(root, pages) {
  const anchors = new Map(pages.map((page) => [page.path, anchorsOf(page)]));
  function resolves(from, target) {
    const [file, anchor] = target.split("#");
    const path = file === "" ? from : join(dirname(from), file);
    if (anchor && anchors.has(path)) return anchors.get(path).includes(anchor);
    return !path.startsWith("..") && existsSync(join(root, path));
  }
  return pages.flatMap(({ path, prose }) =>
    [...prose.replace(/`[^`\n]*`/g, "").matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)]
      .filter(([, target]) => !resolves(path, target))
      .map(([, target]) => `${path}: ${target}`),
  );
}
