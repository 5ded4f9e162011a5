// Reads a built package's declarations as an editor does, for the API reference and for the tests of the exports.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SyntaxKind } from "typescript/ast";
import { API, SymbolFlags } from "typescript/sync";
import { readJson } from "../support.mjs";

const MEMBERS = new Set([
  SyntaxKind.PropertySignature,
  SyntaxKind.MethodSignature,
  SyntaxKind.PropertyDeclaration,
  SyntaxKind.MethodDeclaration,
]);

/** The keyword that a reader knows each kind of declaration by. */
const KINDS = new Map([
  [SyntaxKind.FunctionDeclaration, "function"],
  [SyntaxKind.ClassDeclaration, "class"],
  [SyntaxKind.VariableDeclaration, "const"],
  [SyntaxKind.InterfaceDeclaration, "type"],
  [SyntaxKind.TypeAliasDeclaration, "type"],
]);

/**
 * @typedef {object} Declaration
 * @property {string} name
 * @property {"function" | "class" | "const" | "type"} kind
 * @property {string} comment Its doc comment.
 * @property {string[]} sources Its text, once for each overload.
 * @property {Set<Declaration>} uses The package's other declarations that it names.
 * @property {string[]} untyped Its parts that are typed `any`.
 * @property {string[]} undocumented Its members that have no doc comment.
 */

/**
 * What each entry of the package in `folder` exports, by subpath. A declaration that several share is one object.
 * @param {string} folder
 * @param {"import" | "require"} condition
 * @returns {Map<string, Declaration[]>}
 */
export function readSurface(folder, condition = "import") {
  const entries = Object.entries(readJson(join(folder, "package.json")).exports)
    .filter(([, target]) => target[condition])
    .map(([subpath, target]) => [subpath, join(folder, target[condition].types)]);
  const scratch = mkdtempSync(join(tmpdir(), "surface-"));
  const config = join(scratch, "tsconfig.json");
  const files = entries.map(([, file]) => file);
  writeFileSync(config, JSON.stringify({ files, compilerOptions: { module: "nodenext", types: [] } }));
  const api = new API({ cwd: folder });
  try {
    const { program, checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
    const reader = new Reader(checker, join(folder, "dist/"));
    return new Map(entries.map(([subpath, file]) => [subpath, reader.exportsOf(program.getSourceFile(file))]));
  } finally {
    api.close();
    rmSync(scratch, { recursive: true });
  }
}

/**
 * `declarations` and all that they lead to.
 * @param {Iterable<Declaration>} declarations
 */
export function reachableFrom(declarations) {
  const found = new Set(declarations);
  for (const { uses } of found) for (const used of uses) found.add(used);
  return [...found];
}

class Reader {
  #bySymbol = new Map();
  #checker;
  #dist;

  constructor(checker, dist) {
    this.#checker = checker;
    this.#dist = dist;
  }

  exportsOf(file) {
    const symbols = this.#checker.getExportsOfModule(this.#checker.getSymbolAtLocation(file));
    return symbols.map((symbol) => this.#declarationOf(symbol));
  }

  /** Gives nothing for a type parameter, a member, or a name from outside the package. */
  #declarationOf(named) {
    const symbol = named.flags & SymbolFlags.Alias ? this.#checker.getAliasedSymbol(named) : named;
    if (this.#bySymbol.has(symbol.id)) return this.#bySymbol.get(symbol.id);
    const nodes = symbol.declarations.map((handle) => handle.resolve());
    const isOurs = (node) => KINDS.has(node.kind) && node.getSourceFile().fileName.startsWith(this.#dist);
    if (nodes.length === 0 || !nodes.every(isOurs)) return undefined;
    const declaration = {
      name: symbol.name,
      kind: KINDS.get(nodes[0].kind),
      comment: symbol.getDocumentationComment(this.#checker),
      sources: nodes.map((node) => node.getText()),
      uses: new Set(),
      untyped: [],
      undocumented: [],
    };
    this.#bySymbol.set(symbol.id, declaration);
    for (const node of nodes) this.#walk(node, declaration);
    return declaration;
  }

  #walk(node, owner) {
    if (node.kind === SyntaxKind.AnyKeyword) owner.untyped.push(node.parent.getText());
    if (isDirectMember(node) && !node.jsDoc?.length && node.name.getText() !== "name") {
      owner.undocumented.push(node.name.getText());
    }
    const reference = node.typeName ?? node.exprName ?? node.qualifier ?? node.expression;
    const symbol = reference && this.#checker.getSymbolAtLocation(reference);
    const used = symbol && this.#declarationOf(symbol);
    if (used && used !== owner) owner.uses.add(used);
    node.forEachChild((child) => void this.#walk(child, owner));
  }
}

/** A member of a named type itself, not of a shape written inside it, which the comment around it explains. */
function isDirectMember(node) {
  if (!MEMBERS.has(node.kind)) return false;
  let holder = node.parent;
  while (holder.kind === SyntaxKind.TypeLiteral || holder.kind === SyntaxKind.IntersectionType) holder = holder.parent;
  return [SyntaxKind.InterfaceDeclaration, SyntaxKind.ClassDeclaration, SyntaxKind.TypeAliasDeclaration].includes(
    holder.kind,
  );
}
