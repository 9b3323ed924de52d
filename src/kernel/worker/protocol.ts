import * as z from "zod/mini";

const id = z.int();
/** After `rejected` the worker goes on. `missing` and `down` end it. */
const kindSchema = z.literal(["missing", "rejected", "down"]);

/** To the worker. */
export const commandSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("run"), id, operation: z.string(), input: z.unknown() }),
  z.object({ type: z.literal("cancel"), id }),
]);

/** From the worker. Every run ends in one `done` or `failed`, even a cancelled one. */
export const reportSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("progress"), id, text: z.string() }),
  z.object({ type: z.literal("done"), id, output: z.unknown() }),
  z.object({ type: z.literal("failed"), id, kind: kindSchema, message: z.string() }),
]);

export type Command = z.infer<typeof commandSchema>;
export type Report = z.infer<typeof reportSchema>;

export interface Fault {
  kind: z.infer<typeof kindSchema>;
  message: string;
}

/** The worker's view of one run. */
export interface Job {
  signal: AbortSignal;
  /** Shows that the run is not stuck, and passes on any new text. */
  progress(text?: string): void;
}
