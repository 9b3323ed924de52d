import type { KnownDevice } from "../../home/home.js";
import { DEVICE_SET } from "../../home/select.js";
import { safeVerbOf } from "../../home/sources/board/part.js";
import type { Cancel } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import type { Caller } from "../../kernel/trust.js";
import type { MeshParts, NodeUnit } from "../parts.js";
import type { Receipt } from "../protocol.js";

const CALLER: Caller = { channel: "failsafe", sender: "node", chat: "hub lost", role: "owner" };

/** For an output that a rule, a limit or an override keeps from the toolbox. It is journalled all the same. */
async function force({ journal }: MeshParts, device: KnownDevice, verb: "on" | "off"): Promise<Receipt> {
  const summary = `turn ${verb} ${device.name}`;
  const intent = { tool: DEVICE_SET, summary, devices: [device.id], approved: true, sensitive: false };
  // A full card must not keep a heater on.
  const id = await journal.begin(intent, CALLER).catch(() => undefined);
  const receipt = await device.send({ verb }).then(
    (): Receipt => ({ outcome: "done", text: `Drove ${device.name} ${verb}, which no rule can forbid.` }),
    (error): Receipt => ({ outcome: "failed", text: `Could not ${summary}: ${messageOf(error)}` }),
  );
  if (id) journal.end(id, receipt.outcome, receipt.text);
  return receipt;
}

async function secure(parts: MeshParts, device: KnownDevice): Promise<void> {
  const verb = safeVerbOf(device.spec);
  if (!verb) return;
  // Setting NODE_SAFE_AFTER_S was the owner's yes.
  const request = { caller: CALLER, signal: new AbortController().signal, isApproved: () => true };
  const call = { name: DEVICE_SET, args: { name: device.id, action: verb } };
  const action = device.hidden ? undefined : await parts.toolbox.perform(call, request);
  const { text } = action && action.outcome !== "refused" ? action : await force(parts, device, verb);
  parts.log.warn(`node: the hub is lost, so ${device.name} goes to its safe level. ${text}`);
}

/** Puts the board's outputs to their safe level, once, when the hub has stayed away for NODE_SAFE_AFTER_S. */
export function goingSafe(parts: MeshParts): NodeUnit {
  const { clock, config, home } = parts;
  let disarm: Cancel | undefined;
  const secureAll = (): void => {
    if (config.NODE_SAFE_AFTER_S === 0) return;
    for (const device of [...home.devices, ...home.hidden]) void secure(parts, device);
  };
  return {
    join({ link }) {
      disarm?.();
      link.onEnd(() => {
        if (config.NODE_SAFE_AFTER_S > 0) disarm = clock.after(config.NODE_SAFE_AFTER_S * 1000, secureAll);
      });
    },
    stop: () => disarm?.(),
  };
}
