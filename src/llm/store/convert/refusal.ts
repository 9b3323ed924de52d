import { MoteError } from "../../../kernel/errors.js";
import { clip } from "../../../kernel/text.js";

/** A model that loads and then talks nonsense is worse than none, so whatever is not understood is refused. */
export function cannotConvert(why: string): MoteError {
  const reason = clip(why.replace(/\p{Cc}+/gu, " "), 200);
  return new MoteError("invalid", `Mote cannot convert it: ${reason}. Use a ready GGUF, as hf:owner/repo/file.gguf`);
}
