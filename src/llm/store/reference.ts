import { existsSync } from "node:fs";
import { join } from "node:path";
import { MoteError } from "../../kernel/errors.js";
import { expandPath } from "../../kernel/paths.js";
import { clip, nearest } from "../../kernel/text.js";
import { CATALOGUE, type CatalogueEntry, type Source } from "./catalogue.js";

interface ModelReference {
  /** The one spelling of this reference. It parses back to the same model from any working folder. */
  name: string;
  /** Empty for `none`. */
  path: string;
  sources: Source[];
  entry?: CatalogueEntry;
}

/** One part of a path on the hub. It is never `..`, and lacks the `+` and `@` that local file names are built with. */
export const SEGMENT = /^\w[\w.-]*$/;
/** Leaves room for suffixes within a file name's 255 bytes. */
const URI_CHARS_MAX = 200;

/** Understands every form of LLM_LOCAL_MODEL. Whatever has sources gets a path directly inside `folder`. */
export function parseReference(text: string, folder: string): ModelReference {
  const reference = text.trim();
  if (reference === "none" || reference === "") return { name: "none", path: "", sources: [] };
  if (reference.startsWith("hf:")) return parseHubUri(reference, folder);
  if (reference.includes("://")) {
    throw new MoteError("setting", "A model cannot be a URL. Write hf:owner/repo/file.gguf, or the path of a GGUF.");
  }
  const entry = CATALOGUE.find(({ name }) => name === reference);
  if (entry) return { name: entry.name, path: join(folder, `${entry.name}.gguf`), sources: entry.sources, entry };
  if (reference.includes("/") || /\.gguf$/i.test(reference)) {
    const path = reference.includes("/") || existsSync(reference) ? expandPath(reference) : join(folder, reference);
    return { name: path, path, sources: [] };
  }
  const [closest] = nearest(reference, [...CATALOGUE.map(({ name }) => name), "none"]);
  throw new MoteError(
    "setting",
    `Unknown model "${clip(reference, 80)}"; the closest is ${closest}. ` +
      "Give a name from `mote model list`, a GGUF path, a hf: URI or none.",
  );
}

function parseHubUri(uri: string, folder: string): ModelReference {
  const wrong = (why: string): MoteError => new MoteError("setting", `Wrong model "${clip(uri, 80)}": ${why}.`);
  const [location = "", suffix, ...extra] = uri.replace(/^hf:(\/\/)?/, "").split(":");
  const segments = location.split("/");
  const repo = segments.slice(0, 2).join("/");
  const file = segments.slice(2).join("/");
  const stem = join(folder, ["hf", ...segments].join("+"));
  const wellFormed = segments.length >= 2 && segments.every((segment) => SEGMENT.test(segment)) && extra.length === 0;
  if (!wellFormed || uri.length > URI_CHARS_MAX || (file && (suffix !== undefined || !file.endsWith(".gguf")))) {
    throw wrong("write hf:owner/repo/file.gguf for a GGUF, or hf:owner/repo for safetensors");
  }
  if (/-\d{5}-of-\d{5}\.gguf$/.test(file)) throw wrong("it is one part of a split GGUF. Choose a model in one file");
  if (file) return { name: `hf:${location}`, path: stem, sources: [{ kind: "gguf", repo, revision: "main", file }] };

  const quantization = (suffix ?? "Q8_0").toUpperCase();
  if (quantization !== "Q8_0" && quantization !== "Q4_0") throw wrong("safetensors convert to :Q8_0 or :Q4_0");
  return {
    name: `hf:${repo}:${quantization}`,
    path: `${stem}@${quantization}.gguf`,
    sources: [{ kind: "safetensors", repo, revision: "main", quantization }],
  };
}

/** The reference that names a file in the model folder: the reverse of `parseReference`. */
export function referenceOfFile(fileName: string, folder: string): string {
  const path = join(folder, fileName);
  const stem = fileName.replace(/\.gguf$/, "");
  const uri = (stem.includes("@") ? stem.replace("@", ":") : fileName).replace("+", ":").replaceAll("+", "/");
  const reference = fileName.startsWith("hf+") ? uri : stem;
  try {
    return parseReference(reference, folder).path === path ? reference : path;
  } catch {
    // Somebody put the file there under a name of their own.
    return path;
  }
}
