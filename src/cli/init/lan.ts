import { consoleUrl, linkTo } from "../../control/access.js";
import type { ConfigInputs } from "../../kernel/config/layers.js";
import { MoteError } from "../../kernel/errors.js";
import { isLoopback } from "../../kernel/net/addresses.js";
import { checkName } from "../../kernel/net/http-keyring.js";
import type { Invitation } from "../../kernel/net/http-phone.js";
import { askKeyring } from "../commands/access.js";
import type { Asker } from "./asker.js";
import type { Draft } from "./draft.js";

const FIRST_PHONE = "My phone";

/** Resolves to the name of the phone that is to get a token, if one is. */
export async function chooseLan(draft: Draft, asker: Asker, isFlagged = false): Promise<string | undefined> {
  const { WS, WS_HOST, WS_TLS, HUB } = draft.config;
  const wasOpen = WS && WS_TLS && !isLoopback(WS_HOST);
  if (!isFlagged && !(await asker.confirm("\nLet phones on your network reach Mote, encrypted?", wasOpen))) {
    if (wasOpen) await draft.set({ WS_HOST: "127.0.0.1" });
    return undefined;
  }
  await draft.set({ WS: true });
  if (isLoopback(WS_HOST) && !draft.isGiven("WS_HOST")) await draft.set({ WS_HOST: "0.0.0.0" });
  if (!draft.isGiven("WS_TLS")) await draft.set({ WS_TLS: true });
  if (HUB && !WS_TLS && draft.config.WS_TLS) draft.warn("Nodes now need wss:// in HUB_URL, and HUB_FINGERPRINT.");
  return asker.persist(async () => {
    const offer = wasOpen && !isFlagged ? "-" : FIRST_PHONE;
    const name = await asker.text("Name a phone to log in as an owner, or - for none", offer);
    return name === "-" ? undefined : checkName(name);
  });
}

/** The settings are stored by now, so a failure here is only a warning. */
export async function invitePhone(name: string, draft: Draft, inputs: ConfigInputs): Promise<Invitation | undefined> {
  try {
    const phone = await askKeyring(inputs, "addPhone", { name, role: "owner" });
    // A service that waits for its restart still has its old address.
    return { ...phone, ...linkTo(consoleUrl(draft.config), phone.token, draft.config) };
  } catch (error) {
    if (!(error instanceof MoteError)) throw error;
    draft.warn(`${error.message} To add a phone, run: mote access add NAME --role owner`);
    return undefined;
  }
}
