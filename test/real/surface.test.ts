/** The package's exports as the compiler sees them, down to each member, parameter and literal. */
import { API, ModuleKind, SignatureKind, SymbolFlags } from "typescript/sync";
import { test } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { holdToSnapshot, isMember } from "../compatibility/snapshot.js";

const OPTIONS = { module: ModuleKind.NodeNext, lib: ["lib.es2023.d.ts"], types: [], strict: true };
const DEPTH_MAX = 5;

function declaredLines() {
  const api = new API({ cwd: packagePath() });
  try {
    const entry = packagePath("src", "index.ts");
    const program = api.createProgram([entry], OPTIONS);
    return linesOf(program.getProject().checker, program.getSourceFile(entry));
  } finally {
    api.close();
  }
}

function linesOf(checker, file) {
  const lines = [];
  const isOurs = (symbol) => symbol.declarations.some(({ path }) => !/\.d\.c?ts$/.test(path));
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(file)).map((alias) => {
    const symbol = alias.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    const isValue = Boolean(symbol.flags & SymbolFlags.Value);
    const isType = Boolean(symbol.flags & SymbolFlags.Type);
    const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
    return { name: alias.name, symbol, type, isType, kind: isValue ? "export" : "export type" };
  });

  function walk(path, type, depth) {
    const symbol = type.getSymbol();
    const known = depth > 0 && exported.find((each) => each.isType && (each.type === type || each.symbol === symbol));
    if (known) return lines.push(`${path}: ${known.name}`);
    if (type.isUnionType()) return type.getTypes().map((each) => walk(path, each, depth));
    if (checker.isArrayType(type)) return walk(`${path}[]`, checker.getTypeArguments(type)[0], depth);
    if (symbol?.name === "Promise") return walk(`${path} awaited`, checker.getTypeArguments(type)[0], depth);
    if (!type.isObjectType() && !type.isIntersectionType()) return lines.push(`${path}: ${checker.typeToString(type)}`);
    // The members of a class that a channel is handed are the runtime's own affair.
    if (depth === DEPTH_MAX || (depth > 0 && symbol?.flags & SymbolFlags.Class)) return lines.push(`${path}: object`);
    return open(path, type, depth);
  }

  function open(path, type, depth) {
    const signatures = checker.getSignaturesOfType(type, SignatureKind.Call);
    for (const signature of signatures) {
      for (const [n, parameter] of signature.getParameters().entries()) {
        walk(`${path}(#${n + 1})`, checker.getTypeOfSymbol(parameter), depth + 1);
      }
      walk(`${path}()`, checker.getReturnTypeOfSignature(signature), depth + 1);
    }
    const members = checker.getPropertiesOfType(type).filter(isOurs);
    // Each setting has its own lines.
    if (members.some(({ name }) => name === "LOG_LEVEL")) return lines.push(`${path}: settings`);
    for (const member of members) walk(`${path}.${member.name}`, checker.getTypeOfSymbol(member), depth + 1);
    if (members.length + signatures.length === 0) lines.push(`${path}: object`);
  }

  for (const { name, type, kind } of exported) walk(`${kind} ${name}`, type, 0);
  return lines;
}

test("every member and argument of an exported type is still there", () => {
  holdToSnapshot(declaredLines(), isMember);
});
