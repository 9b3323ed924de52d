import { createHash } from "node:crypto";
import { MoteError } from "../../kernel/errors.js";
import type { GgufSource } from "./catalogue.js";
import { checksumError, Draft, type Transfer } from "./draft.js";
import type { HubFile } from "./hub.js";

/** Downloads a ready GGUF, and returns the path of the verified draft. */
export async function copyGguf(source: GgufSource, transfer: Transfer): Promise<string> {
  const file = await transfer.hub.find(source, source.file);
  return copyFile(file, source, transfer);
}

/** Downloads any file, resuming the draft of the same `source`, and returns the path of the verified draft. */
export async function copyFile(file: HubFile, source: { kind: string }, transfer: Transfer): Promise<string> {
  const draft = await Draft.open(transfer, source.kind, [source, file.size, file.etag], file.size);
  try {
    // A power cut may have damaged what an earlier run wrote, so a resumed draft earns one attempt from the start.
    for (let attemptsLeft = draft.size > 0 ? 2 : 1; ; attemptsLeft--) {
      await fill(draft, file, transfer);
      const fault = await verify(draft, file, source.kind);
      if (!fault) break;
      await draft.truncate(0);
      if (attemptsLeft === 1) throw fault;
    }
    await draft.sync();
    return draft.path;
  } finally {
    await draft.close();
  }
}

async function fill(draft: Draft, file: HubFile, { hub, report }: Transfer): Promise<void> {
  report({ bytes: Math.min(draft.size, file.size), totalBytes: file.size });
  for await (const chunk of hub.read(file, draft.size)) {
    await draft.append(chunk);
    report({ bytes: draft.size, totalBytes: file.size });
  }
}

async function verify(draft: Draft, file: HubFile, kind: string): Promise<MoteError | undefined> {
  const hash = createHash("sha256");
  let magic = "";
  let size = 0;
  for await (const chunk of draft.chunks()) {
    magic ||= chunk.toString("latin1", 0, 4);
    size += chunk.length;
    hash.update(chunk);
  }
  const malformed = kind === "gguf" && (magic !== "GGUF" || size !== file.size);
  return (
    checksumError(file, hash.digest("hex")) ??
    (malformed ? new MoteError("invalid", `what the hub sent as ${file.name} is not a GGUF file`) : undefined)
  );
}
