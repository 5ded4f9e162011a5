// Writes the API reference: an index, and a page for each entry.
import { readJson, root } from "../support.mjs";
import { reachableFrom, readSurface } from "./surface.mjs";

/** @typedef {import("./surface.mjs").Declaration} Declaration */

/** A declaration that several entries export is described on the first of their pages, and the others link to it. */
const PAGES = [
  { subpath: ".", file: "root.md", purpose: "Dispatch agents through agent-chat, write briefs and run programs" },
  { subpath: "./client", file: "client.md", purpose: "Dispatch from a daemon, with a shared roster and recovery" },
  { subpath: "./harness", file: "harness.md", purpose: "Run Claude Code or Codex under a policy" },
  { subpath: "./run", file: "run.md", purpose: "Get one typed answer from a read-only run" },
  { subpath: "./limits", file: "limits.md", purpose: "Parse and resolve spending limits, and gate work on them" },
  { subpath: "./limits/node", file: "limits-node.md", purpose: "Load limits and grants from files" },
  { subpath: "./testing", file: "testing.md", purpose: "Test with a fake agent-chat and a scripted model" },
];

const SECTIONS = { function: "Functions", class: "Classes", const: "Constants", type: "Types" };
const NOTICE = "<!-- Made from the declarations by `npm run generate`. To change it, edit their doc comments. -->";
const SEPARATOR = "\n// next\n";

const specifierOf = ({ subpath }) => readJson("package.json").name + subpath.slice(1);
const byName = (declarations) => [...declarations].sort((a, b) => a.name.localeCompare(b.name, "en"));
const markdown = (...blocks) => `${blocks.flat(Infinity).join("\n\n")}\n`;

/**
 * The text of each page, by its path in the project.
 * @param {(path: string, source: string) => string} format Formats TypeScript.
 */
export function referencePages(format) {
  const surface = readSurface(root);
  const unlisted = [...surface.keys()].find((subpath) => !PAGES.some((page) => page.subpath === subpath));
  if (unlisted) throw new Error(`The entry ${unlisted} needs a page in ${import.meta.url}`);
  const pages = PAGES.map((page) => ({ ...page, exported: surface.get(page.subpath) }));

  const all = reachableFrom(pages.flatMap((page) => page.exported));
  const homeOf = (declaration) =>
    pages.find((page) => page.exported.includes(declaration)) ??
    pages.find((page) => reachableFrom(page.exported).includes(declaration));
  const signatures = format("reference.d.ts", all.map(signatureOf).join(SEPARATOR)).split(SEPARATOR);
  const places = new Map(all.map((each, index) => [each, { home: homeOf(each), signature: signatures[index].trim() }]));

  return new Map([
    ["docs/api.md", indexPage(pages, places)],
    ...pages.map((page) => [`docs/api/${page.file}`, entryPage(page, places)]),
  ]);
}

/**
 * A declaration without what only a compiler needs.
 * @param {Declaration} declaration
 */
function signatureOf({ kind, sources }) {
  return (
    sources
      .map((source) => (kind === "const" ? `const ${source};` : source.replace(/^(export )?(declare )?/, "")))
      .join("\n")
      // A zod schema's type repeats, at length, the type that it parses.
      .replace(/^(const \w+: z\.\w+)<.*/s, "$1;")
      .replace(/(extends \w*Error \{)\n\s*name: string;/, "$1")
      .replace(/\/\*\*\n\s*\* (.*)\n\s*\*\//g, "/** $1 */")
      // After a bare `=>`, it is part of what the function returns.
      .replace(/^( +(?:readonly )?\w+\?: (?:[^=\n]*|\(.*\))) \| undefined;$/gm, "$1;")
  );
}

/** Makes the links for a page. `folder` leads from that page to the entries' pages. */
function linker(places, page, folder = "") {
  const link = (declaration) => {
    const { home } = places.get(declaration);
    const { kind, name } = declaration;
    return `[\`${name}\`](${home === page ? "" : folder + home.file}#${kind}-${name.toLowerCase()})`;
  };
  return (declarations) => byName(declarations).map(link).join(", ");
}

function indexPage(pages, places) {
  const links = linker(places, undefined, "api/");
  const rows = pages.map((page) => `| [\`${specifierOf(page)}\`](api/${page.file}) | ${page.purpose} |`);
  return markdown(
    NOTICE,
    "# API reference",
    "Every export, with its signature and doc comment. The [README](../README.md) lists the guides, which teach by example.",
    ["| Entry | Use it to |", "|---|---|", ...rows].join("\n"),
    "Each entry works with both `import` and `require`.\nFor brevity, a zod schema has no type arguments here, and most optional properties have no `| undefined`.",
    pages.map((page) => [`## \`${specifierOf(page)}\``, contents(page, links)]),
  );
}

function contents({ exported }, links) {
  return Object.entries(SECTIONS)
    .map(([kind, title]) => [title, links(exported.filter((each) => each.kind === kind))])
    .filter(([, list]) => list)
    .map(([title, list]) => `- **${title}:** ${list}`)
    .join("\n");
}

function entryPage(page, places) {
  const links = linker(places, page);
  const here = byName(places.keys()).filter((each) => places.get(each).home === page);
  const describe = (each) => [
    `### ${each.kind} \`${each.name}\``,
    each.comment || [],
    `\`\`\`ts\n${places.get(each).signature}\n\`\`\``,
    each.uses.size > 0 ? `See ${links(each.uses)}.` : [],
  ];
  const section = (opening, declarations) => (declarations.length > 0 ? [opening, declarations.map(describe)] : []);
  const exported = here.filter((each) => page.exported.includes(each));
  return markdown(
    NOTICE,
    `# \`${specifierOf(page)}\``,
    `${page.purpose}. The [index](../api.md) lists the other entries.`,
    contents(page, links),
    Object.entries(SECTIONS).map(([kind, title]) =>
      section(
        `## ${title}`,
        exported.filter((each) => each.kind === kind),
      ),
    ),
    section(
      ["## Supporting types", "The declarations above are built from these, which cannot be imported by name."],
      here.filter((each) => !exported.includes(each)),
    ),
  );
}
