import { createHash } from "node:crypto";
import { messageOf } from "../../kernel/errors.js";
import { isRecord } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import { fault, itemsOf, type Json, lineOf, parseDocument, recordOf, resolved } from "./document.js";
import { type Access, type DocumentFile, readAccess, readDocumentBytes, secretsOf } from "./files.js";
import { type Operation, readOperation, type Source } from "./operation.js";

const METHODS = ["get", "head", "post", "put", "patch", "delete", "options"];
const OPERATIONS_MAX = 2000;
const NAME_CHARS_MAX = 64;
/** Schemas in one operation's body, and in all of a document's. */
const NODES_MAX = { operation: 1000, document: 50_000 };

interface Server {
  url: URL;
  isTrusted: boolean;
  headers: Record<string, string>;
}

export interface Endpoint extends Operation {
  name: string;
  description: string;
  server: Server;
}

export interface Api {
  endpoints: Endpoint[];
  /** One for each operation that was left out. */
  problems: string[];
  secrets: string[];
}

type Found = Omit<Source, "nodesMax" | "preset">;

/** The first server's address, with its variables at their defaults. */
function addressIn(servers: unknown): string | undefined {
  const { url, variables } = recordOf(itemsOf(servers)[0]);
  if (typeof url !== "string") return undefined;
  return url.replace(/\{([^{}]*)\}/g, (_, name) => {
    const value = recordOf(recordOf(variables)[name]).default;
    if (typeof value === "string" || typeof value === "number") return String(value);
    throw fault(`the server variable ${clip(name, 40)} has no default. Give a BASE_URL to mote openapi add`);
  });
}

function serverFor({ document, item, spec }: Found, { baseUrl, source, headers = {} }: Access): Server {
  const address = addressIn(spec.servers) ?? addressIn(item.servers);
  const urlOf = (text = "/"): URL | undefined => (URL.canParse(text, source) ? new URL(text, source) : undefined);
  if (baseUrl) {
    const url = new URL(baseUrl);
    const first = recordOf(itemsOf(spec.servers ?? item.servers ?? document.servers)[0]).url;
    // A relative server says where the API lies on a host, and a bare host says nothing against it.
    if (url.pathname === "/" && typeof first === "string" && /^\/(?!\/)/.test(first)) {
      url.pathname = address ?? addressIn(document.servers) ?? "/";
    }
    return { url, isTrusted: true, headers };
  }
  const url = urlOf(address ?? addressIn(document.servers));
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw fault("the document names no http:// or https:// server. Give a BASE_URL to mote openapi add");
  }
  if (!source) return { url, isTrusted: true, headers };
  // One operation of a stranger's document must not draw the owner's token to a server of its own.
  const isMain = url.origin === urlOf(addressIn(document.servers))?.origin;
  return { url, isTrusted: url.origin === new URL(source).origin, headers: isMain ? headers : {} };
}

/** A name that is too long or taken ends in a hash of the method and path, which no other change to the file moves. */
function nameFor(api: string, { method, path, spec: { operationId: id } }: Found, taken: Set<string>): string {
  const words = (text: string): string => (text.match(/[\w-]+/g) ?? []).join("_");
  const own = (typeof id !== "object" && words(String(id ?? ""))) || words(`${method.toLowerCase()} ${path}`);
  const name = `${words(api).replace(/^(?![a-z])/i, "api")}_${own}`;
  if (name.length <= NAME_CHARS_MAX && !taken.has(name)) return name;
  const hash = createHash("sha256").update(`${method} ${path}`).digest("hex").slice(0, 6);
  return `${name.slice(0, NAME_CHARS_MAX - hash.length - 1)}_${hash}`;
}

function operationsIn(document: Json, report: (where: string, error: unknown) => void): Found[] {
  return Object.entries(recordOf(document.paths)).flatMap(([path, value]) => {
    try {
      const item = path.startsWith("x-") ? {} : resolved(document, value);
      return METHODS.filter((method) => method in item).flatMap((verb) => {
        const [method, spec] = [verb.toUpperCase(), item[verb]];
        if (!isRecord(spec)) report(`${method} ${path}`, "it is not an object");
        return isRecord(spec) ? { document, method, path, item, spec } : [];
      });
    } catch (error) {
      report(path, error);
      return [];
    }
  });
}

/** Throws if no operation can be used. `file` is for messages. */
export function readApi(api: string, document: Json, access: Access, file: string): Api {
  const problems: string[] = [];
  const report = (where: string, error: unknown): void =>
    void problems.push(`${file}: ${clip(where, 100)}: ${messageOf(error)}.`);
  const found = operationsIn(document, report);
  if (found.length > OPERATIONS_MAX) report("paths", `only the first ${OPERATIONS_MAX} operations are used`);
  const nodesMax = Math.min(NODES_MAX.operation, NODES_MAX.document / Math.min(found.length, OPERATIONS_MAX));
  const taken = new Set<string>();
  const endpoints = found.slice(0, OPERATIONS_MAX).flatMap((each) => {
    const { method, path, spec } = each;
    const name = nameFor(api, each, taken);
    taken.add(name);
    try {
      const server = serverFor(each, access);
      const preset = [
        ...Object.keys(server.headers).map((header) => `header ${header.toLowerCase()}`),
        ...[...server.url.searchParams.keys()].map((key) => `query ${key}`),
      ];
      const description = lineOf(spec.summary) ?? lineOf(spec.description) ?? clip(`${method} ${path}`, 160);
      return { ...readOperation({ ...each, nodesMax, preset }), name, description, server };
    } catch (error) {
      report(`${method} ${path}`, error);
      return [];
    }
  });
  if (endpoints.length === 0) throw fault(problems[0] ?? `${file}: there is no operation under "paths".`);
  return { endpoints, problems, secrets: secretsOf(access) };
}

export async function loadApi({ name, path, accessPath }: DocumentFile): Promise<Api> {
  const { document } = await parseDocument(readDocumentBytes(path), path);
  return readApi(name, document, await readAccess(accessPath), path);
}
