/** Deeper than any real frame, argument list or discovery message, and far from the stack's limit. */
export const JSON_DEPTH_MAX = 32;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The parsed value, or `undefined` when the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `JSON.parse` takes any depth, but `JSON.stringify` and zod recurse, so check before handing a value on. */
export function isTooDeep(value: unknown, depthLeft = JSON_DEPTH_MAX): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depthLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, depthLeft - 1));
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
