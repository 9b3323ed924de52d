import { MoteError } from "../../kernel/errors.js";

/** sherpa answers any other with an empty transcript. */
const WHISPER_LANGUAGES =
  `af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi
hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa
sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh`.split(/\s/);

/** Whisper's name for a language such as `en-GB`. */
export function whisperLanguage(language: string): string {
  const code = language
    .toLowerCase()
    .replace(/[-_].*/, "")
    .replace(/^nb$/, "no");
  if (WHISPER_LANGUAGES.includes(code)) return code;
  throw new MoteError("setting", `Whisper knows no language "${language}". Set VOICE_LANGUAGE to a code such as en.`);
}
