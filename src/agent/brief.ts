import type { Models, Profile } from "../llm/model.js";
import { estimateTokens, headOf } from "../llm/tokens.js";
import { CUT_MARK } from "./history.js";

const KNOWLEDGE_SHARE_OF_CONTEXT = 0.8;
/** Of the spare room, if there is knowledge to share it with. */
const MATERIAL_SHARE = 0.6;

/** What makes a turn a sub-agent's. It stands in for the persona, the owner's files and the limits of a chat. */
export interface Brief {
  instructions: string;
  knowledge: string;
  stepsMax: number;
  replyTokensMax: number;
  hasMaterial: boolean;
  /** What others have handed over. It is data, so it is kept apart from the words that say what may be done. */
  material(tier: Profile["tier"], tokensMax: number): string;
  complete: Models["complete"];
}

/** As much of the material and the knowledge as one model has room for. */
export function unfold(
  brief: Brief,
  { tier, contextTokens }: Profile,
  spareTokens: number,
): { material: string; knowledge: string } {
  const material = brief.material(tier, Math.floor(spareTokens * (brief.knowledge ? MATERIAL_SHARE : 1)));
  const room = Math.min(contextTokens * KNOWLEDGE_SHARE_OF_CONTEXT, spareTokens - estimateTokens(material));
  const head = headOf(brief.knowledge, room - estimateTokens(CUT_MARK));
  return { material, knowledge: head && head !== brief.knowledge ? head + CUT_MARK : head };
}
