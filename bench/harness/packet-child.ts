/** Stands where the model process does: it holds vectors, and sends as many as it is asked for, in the form asked for. */
import { writeFileSync } from "node:fs";
import { type Form, pack, sampleVectors } from "./packet-forms.js";

export interface Order {
  form: Form;
  count: number;
  /** Write them here, and send only word of it. */
  file?: string;
}

const all = sampleVectors(Number(process.argv[2]));

process.on("message", ({ form, count, file }: Order) => {
  const packed = pack({ ...all, rows: all.rows.slice(0, count) }, form);
  if (file && packed instanceof Uint8Array) writeFileSync(file, packed, { mode: 0o600 });
  process.send?.(file ?? packed);
});
