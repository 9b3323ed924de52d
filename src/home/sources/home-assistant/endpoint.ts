import type { Config } from "../../../kernel/config/symbols.gen.js";
import { errnoOf, MoteError } from "../../../kernel/errors.js";
import { readPem } from "../../../kernel/net/pem.js";
import { clip } from "../../../kernel/text.js";

export interface Endpoint {
  url: string;
  /** For messages: it holds nothing secret. */
  address: string;
  token: string;
  ca?: string;
}

export function loadEndpoint({ HA_URL, HA_TOKEN, HA_CA_FILE }: Config): Endpoint {
  const token = HA_TOKEN.trim();
  if (!token) throw new MoteError("setting", "HA_TOKEN is not set. Create a long-lived access token in your profile.");
  const url = new URL(HA_URL.replace(/^http/i, "ws"));
  url.pathname = `${url.pathname.replace(/(\/api(\/websocket)?)?\/*$/, "")}/api/websocket`;
  url.hash = "";
  return { url: url.href, address: url.host, token, ca: HA_CA_FILE ? readPem("HA_CA_FILE", HA_CA_FILE) : undefined };
}

/** The registry of a home with some 40,000 entities. */
export const FRAME_MB_MAX = 32;

/** Why a connection ended or never began, and the fix. */
export function explainLoss(address: string, wasOpen: boolean, error?: Error): MoteError {
  const server = `Home Assistant at ${address}`;
  const code = errnoOf(error) ?? clip(error?.message ?? "it hung up", 80);
  const because = (text: string): MoteError => new MoteError("unavailable", text);
  if (code === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH") {
    return because(`${server} sent a message of more than ${FRAME_MB_MAX} MB. Delete entities that are not in use.`);
  }
  if (wasOpen) return because(`Lost the connection to ${server} (${code}). Check that it is running.`);
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return because(`The certificate of ${server} is for another name. Use that name in HA_URL.`);
  }
  if (/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID/.test(code)) {
    return because(`The certificate of ${server} is not valid now (${code}). Check this device's clock, or renew it.`);
  }
  if (/CERT|UNABLE_TO_|INVALID_CA/.test(code)) {
    return because(`The certificate of ${server} is not trusted (${code}). Set HA_CA_FILE to the CA that signed it.`);
  }
  return because(`${server} is unreachable (${code}). Check that it is running, and the whole of HA_URL.`);
}
