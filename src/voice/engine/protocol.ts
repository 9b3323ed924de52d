/** What Mote and the speech process say to each other. Typed arrays cross as bytes. */
import * as z from "zod/mini";

const samples = z.custom<Int16Array>((value) => value instanceof Int16Array);

const scales = z.object({ noiseScale: z.number(), noiseScaleW: z.number(), lengthScale: z.number() });

export const requestSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("loadWhisper"), encoder: z.string(), decoder: z.string(), tokens: z.string() }),
  z.object({ type: z.literal("loadVoice"), model: z.string(), tokens: z.string(), scales }),
  z.object({ type: z.literal("transcribe"), samples, language: z.string() }),
  z.object({ type: z.literal("speak"), phonemes: z.string() }),
  z.object({ type: z.literal("listen"), stream: z.number(), model: z.string() }),
  z.object({ type: z.literal("hear"), stream: z.number(), samples }),
  z.object({ type: z.literal("forget"), stream: z.number() }),
]);
export type Request = z.infer<typeof requestSchema>;

export const OUTPUTS = {
  loadWhisper: z.void(),
  loadVoice: z.void(),
  transcribe: z.string(),
  speak: z.object({ rate: z.number(), samples }),
  listen: z.void(),
  hear: z.array(z.boolean()),
  forget: z.void(),
};
export type Output<Type extends Request["type"]> = z.infer<(typeof OUTPUTS)[Type]>;
