import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import * as z from "zod/mini";
import { makePrivate } from "../../kernel/config/secrets.js";
import { storageError } from "../../kernel/storage/durable.js";
import { foldKeys, parseUserJson, readUserText, withoutVersion } from "../../kernel/storage/user-file.js";
import { check } from "../../kernel/zod.js";
import { DOCUMENT_BYTES_MAX, fault } from "./document.js";

export const ACCESS_VERSION = 1;

const webUrl = z.string().check(
  z.trim(),
  z.refine((text) => /^https?:\/\//i.test(text) && URL.canParse(text), "expected an http:// or https:// URL"),
);

export const accessSchema = z.strictObject({
  version: z.optional(z.int()),
  baseUrl: z.optional(webUrl),
  /** Where the document was downloaded from. */
  source: z.optional(webUrl),
  headers: z.optional(
    z.record(
      z.string().check(z.regex(/^[\w!#$%&'*+.^`|~-]+$/)),
      z.string().check(z.regex(/^[ -~]*$/, "expected one line of ASCII")),
    ),
  ),
});

/** What the owner has said about a document. It lies beside it, in NAME.access. */
export type Access = z.infer<typeof accessSchema>;

export interface DocumentFile {
  name: string;
  path: string;
  accessPath: string;
}

export const documentsFolder = (dataFolder: string): string => join(dataFolder, "openapi");

export function documentFile(dataFolder: string, file: string): DocumentFile {
  const [folder, { name }] = [documentsFolder(dataFolder), parse(file)];
  return { name, path: join(folder, file), accessPath: join(folder, `${name}.access`) };
}

export function documentFiles(dataFolder: string): DocumentFile[] {
  const folder = documentsFolder(dataFolder);
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files
    .filter((file) => /^[^.].*\.(json|ya?ml)$/i.test(file))
    .sort()
    .map((file) => documentFile(dataFolder, file));
}

export function readDocumentBytes(path: string): Buffer {
  try {
    const stats = statSync(path);
    if (stats.isFile() && stats.size <= DOCUMENT_BYTES_MAX) return readFileSync(path);
  } catch (error) {
    throw storageError(`read ${path}`, error);
  }
  throw fault(`${path}: expected a file of ${DOCUMENT_BYTES_MAX / 2 ** 20} MB at most.`);
}

export async function readAccess(path: string): Promise<Access> {
  const text = readUserText(path);
  if (text === undefined) return {};
  makePrivate(path);
  const fields = Object.entries(foldKeys(withoutVersion(await parseUserJson(text, path), path), path, ["headers"]));
  const value = Object.fromEntries(fields.map(([key, field]) => [key.replace(/^base_?url$/, "baseUrl"), field]));
  return check(accessSchema, value, "setting", path);
}

/** Longest first. Values that are plainly no secret are left out, since they also occur in results. */
export function secretsOf({ headers = {}, baseUrl }: Access): string[] {
  const url = baseUrl ? new URL(baseUrl) : undefined;
  const values = [...Object.entries(headers), ...(url?.searchParams ?? [])]
    .filter(([name]) => !/^accept|^content-|^user-agent$|version$|^(format|lang|units)$/i.test(name))
    .flatMap(([, value]) => [value, value.replace(/^\w+ +/, "")]);
  return [...values, url?.password || url?.username || ""]
    .filter(({ length }) => length >= 4)
    .sort((a, b) => b.length - a.length);
}
