import { randomUUID } from "node:crypto";
import { isRecord } from "../../kernel/json.js";
import { fault, type Json } from "./document.js";
import type { Body, Encoding, Operation, Parameter } from "./operation.js";

interface Outgoing {
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

const DELIMITERS = new Map(Object.entries({ spaceDelimited: "%20", pipeDelimited: "%7C" }));

const textOf = (value: unknown): string => (typeof value === "object" ? JSON.stringify(value) : String(value));
const encode = (value: unknown): string => encodeURIComponent(textOf(value));
const isGiven = (value: unknown): boolean => value !== undefined && value !== null;

function partsOf(value: unknown, explode: boolean, write: (part: unknown) => string): string[] {
  if (!isRecord(value)) return [value].flat().map(write);
  const pairs = Object.entries(value).map((pair) => pair.map(write));
  return explode ? pairs.map((pair) => pair.join("=")) : pairs.flat();
}

/** The `name=value` pairs of a query, a form, a cookie or a matrix. */
function pairsOf(name: string, value: unknown, { style, explode }: Encoding): string[] {
  if (style === "deepObject" && typeof value === "object" && value) {
    return Object.entries(value).flatMap(([key, inner]) => pairsOf(`${name}[${key}]`, inner, { style, explode }));
  }
  const parts = partsOf(value, explode, encode);
  if (!explode) return [`${encode(name)}=${parts.join(DELIMITERS.get(style) ?? ",")}`];
  return isRecord(value) ? parts : parts.map((part) => `${encode(name)}=${part}`);
}

function pathPart(parameter: Parameter, value: unknown): string {
  const { name, argument, style, explode } = parameter;
  const parts = partsOf(value, explode, encode);
  // Some servers decode %2F, or drop what follows a semicolon, before they route.
  const isStep = parts.some((part) => /(^|%2F|%5C)(\.|%252e){1,2}($|%2F|%5C|%3B)/i.test(part));
  if (!isGiven(value) || parts.join("").trim() === "" || isStep) {
    throw fault(`${argument} is part of the path, so it cannot be empty or hold a "." or ".." step.`);
  }
  if (style === "matrix") return `;${pairsOf(name, value, parameter).join(";")}`;
  return style === "label" ? `.${parts.join(explode ? "." : ",")}` : parts.join(",");
}

function headerValue({ argument, explode }: Parameter, value: unknown): string {
  const text = partsOf(value, explode, textOf).join(",");
  if (/[^ -~]/.test(text)) throw fault(`${argument} is sent as a header, so it must be one line of ASCII.`);
  return text;
}

function contentOf(body: Body, args: Json): { type: string; text: string } | undefined {
  const { type, fields, needs, isRequired, encodings } = body;
  const given = Object.entries(args).filter(([name]) => fields?.includes(name));
  if (fields ? given.length === 0 && !isRequired : args.body === undefined) return undefined;
  const missing = needs.find((name) => !Object.hasOwn(args, name));
  if (missing) throw fault(`The body also needs ${missing}.`);
  const value = fields ? Object.fromEntries(given) : args.body;
  if (type.includes("json")) return { type, text: JSON.stringify(value) };
  if (!isRecord(value) || type.startsWith("text/")) return { type, text: textOf(value) };
  const entries = Object.entries(value).filter(([, field]) => isGiven(field));
  if (type.includes("urlencoded")) {
    const usual = { style: "form", explode: true };
    const pairs = entries.flatMap(([name, field]) =>
      pairsOf(name, isRecord(field) && !encodings.has(name) ? textOf(field) : field, encodings.get(name) ?? usual),
    );
    return { type, text: pairs.join("&") };
  }
  const boundary = randomUUID();
  const head = (name: string): string =>
    `--${boundary}\r\nContent-Disposition: form-data; name="${name.replace(/["\r\n]/g, encode)}"\r\n\r\n`;
  const parts = entries.flatMap(([name, field]) => [field].flat().map((each) => `${head(name)}${textOf(each)}\r\n`));
  return { type: `multipart/form-data; boundary=${boundary}`, text: `${parts.join("")}--${boundary}--\r\n` };
}

/** Throws if an argument cannot be sent as what it is. */
export function buildRequest(operation: Operation, server: URL, args: Json): Outgoing {
  const [template = "", fixedQuery] = operation.path.replace(/#.*/s, "").split("?");
  const filled = new Map<string, string>();
  const query = [server.search.slice(1), fixedQuery];
  const cookies: string[] = [];
  const headers: Outgoing["headers"] = { accept: "application/json, */*;q=0.5" };
  for (const parameter of operation.parameters) {
    const { name, place, argument, isJson } = parameter;
    if (!Object.hasOwn(args, argument) || (place !== "path" && !isGiven(args[argument]))) continue;
    const value = isJson ? JSON.stringify(args[argument]) : args[argument];
    if (place === "path") filled.set(name, pathPart(parameter, value));
    else if (place === "header") headers[name.toLowerCase()] = headerValue(parameter, value);
    else (place === "query" ? query : cookies).push(...pairsOf(name, value, parameter));
  }
  const url = new URL(server);
  url.pathname =
    url.pathname.replace(/\/$/, "") + template.replace(/\{([^{}]+)\}/g, (_, name) => filled.get(name) ?? "");
  url.search = query.filter(Boolean).join("&");
  if (cookies.length > 0) headers.cookie = cookies.join("; ");
  const content = operation.body && contentOf(operation.body, args);
  if (content) headers["content-type"] = content.type;
  return { url, headers, body: content?.text };
}
