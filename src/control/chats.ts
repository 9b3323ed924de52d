import { MoteError } from "../kernel/errors.js";
import type { Runtime } from "../runtime.js";
import { dismiss } from "../tasks/leftovers.js";
import type { Params, Result } from "./methods.js";

export async function chats(runtime: Runtime, request: Params<"chats">): Promise<Result<"chats">> {
  const pairing = await runtime.pairing();
  if (request.do === "list") return { senders: pairing.list() };
  if (request.do === "approve") return { senders: [pairing.approve(request.ref, request.role)] };
  if (request.do === "revoke") {
    const sender = pairing.revoke(request.ref);
    await dismiss(runtime.agenda, { channel: sender.app, sender: sender.id });
    return { senders: [sender] };
  }
  const { TELEGRAM_TOKEN, FEISHU_APP_ID, WECHAT_TOKEN } = runtime.config;
  if (!(TELEGRAM_TOKEN || FEISHU_APP_ID || WECHAT_TOKEN)) {
    const fix = "Set TELEGRAM_TOKEN or FEISHU_APP_ID, or run mote chats login wechat. Then restart the service.";
    throw new MoteError("unavailable", `No chat app is on. ${fix}`);
  }
  if (!runtime.isService)
    throw new MoteError("unavailable", "No service is there to take the code. Start it: mote run");
  return { senders: [], code: pairing.newCode(request.role) };
}
