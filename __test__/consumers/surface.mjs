// Reads the published declarations as an editor does.
import { SyntaxKind } from "typescript/ast";
import { API, SymbolFlags } from "typescript/sync";
import { ENTRIES, STRICT, specifierOf } from "./project.mjs";

const MEMBERS = new Set([
  SyntaxKind.PropertySignature,
  SyntaxKind.MethodSignature,
  SyntaxKind.PropertyDeclaration,
  SyntaxKind.MethodDeclaration,
]);

/**
 * For importers whose files end in `extension`: each entry's exported names, and the places in all that those lead to
 * that are typed `any` or have no doc comment.
 */
export function readSurface(project, extension) {
  const source = ENTRIES.map((subpath) => `import "${specifierOf(subpath)}";`).join("\n");
  const file = project.write(`surface.${extension}`, source);
  const config = project.write("surface.json", { files: [file], compilerOptions: STRICT });
  const api = new API({ cwd: project.folder });
  try {
    const { program, checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
    const inspector = new Inspector(checker, project.installed);
    const exported = program
      .getSourceFile(file)
      .statements.map(({ moduleSpecifier }) => inspector.exportsOf(checker.getSymbolAtLocation(moduleSpecifier)));
    const entries = Object.fromEntries(ENTRIES.map((subpath, index) => [subpath, exported[index]]));
    return { entries, untyped: inspector.untyped, undocumented: inspector.undocumented };
  } finally {
    api.close();
  }
}

class Inspector {
  untyped = [];
  undocumented = [];
  #seen = new Set();
  #checker;
  #installed;

  constructor(checker, installed) {
    this.#checker = checker;
    this.#installed = installed;
  }

  exportsOf(module) {
    const names = { values: [], types: [] };
    for (const exported of this.#checker.getExportsOfModule(module)) {
      const symbol = this.#resolve(exported);
      names[symbol.flags & SymbolFlags.Value ? "values" : "types"].push(exported.name);
      if (!symbol.getDocumentationComment(this.#checker)) this.undocumented.push(exported.name);
      this.#follow(symbol);
    }
    return { values: names.values.sort(), types: names.types.sort() };
  }

  #resolve(symbol) {
    return symbol.flags & SymbolFlags.Alias ? this.#checker.getAliasedSymbol(symbol) : symbol;
  }

  #follow(symbol) {
    if (this.#seen.has(symbol.id) || symbol.flags & SymbolFlags.TypeParameter) return;
    this.#seen.add(symbol.id);
    for (const handle of symbol.declarations) {
      const node = handle.resolve();
      if (node.getSourceFile().fileName.startsWith(this.#installed)) this.#walk(node, symbol.name);
    }
  }

  #walk(node, owner) {
    if (node.kind === SyntaxKind.AnyKeyword) this.untyped.push(`${owner}: ${node.parent.getText()}`);
    if (isDirectMember(node) && !node.jsDoc?.length && node.name.getText() !== "name") {
      this.undocumented.push(`${owner}.${node.name.getText()}`);
    }
    const reference = node.typeName ?? node.exprName ?? node.qualifier ?? node.expression;
    const symbol = reference && this.#checker.getSymbolAtLocation(reference);
    if (symbol) this.#follow(this.#resolve(symbol));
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
