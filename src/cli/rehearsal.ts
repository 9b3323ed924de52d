import type { Result } from "../control/methods.js";
import type { ConfigInputs } from "../kernel/config/layers.js";
import { type Client, withClient } from "./client.js";
import { remark } from "./command.js";
import { PATIENT } from "./conversation.js";

const STATUS_GAP_MS = 5000;

export type Explanation = Result<"explain">;

/** A client for `explain` requests, which shows the progress of the interpreter's first download. */
export function withRehearsal<T>(inputs: ConfigInputs, work: (client: Client) => Promise<T>): Promise<T> {
  let shownAtMs = Number.NEGATIVE_INFINITY;
  const showing = (client: Client): Promise<T> => {
    client.onFrame = ({ type, content }) => {
      if (type !== "status" || performance.now() - shownAtMs < STATUS_GAP_MS) return;
      shownAtMs = performance.now();
      remark(content);
    };
    return work(client);
  };
  return withClient(inputs, showing, PATIENT);
}
