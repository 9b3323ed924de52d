import type { Response } from "../kernel/frames.js";
import type { AgentOptions } from "./agent.js";
import type { Turn } from "./turn.js";

/** Draws the lesson of a turn that has ended. It never rejects. */
export async function learnFrom(_turn: Turn, _response: Response, _options: AgentOptions): Promise<void> {}
