import { errnoOf } from "../errors.js";
import { clip } from "../text.js";

/** Why a connection ended, or never began. */
export interface Loss {
  /** How far it got. */
  stage: "dialling" | "greeting" | "connected";
  /** The broker stopped answering. */
  silent?: boolean;
  /** From the broker's CONNACK or DISCONNECT. */
  reason?: { code: number; text: string };
  error?: Error;
}

const VERSION_REFUSED = [0x01, 0x81, 0x82, 0x84];
const LOGIN_REFUSED = [0x04, 0x05, 0x86, 0x87];
const ID_REFUSED = [0x02, 0x85];
const TAKEN_OVER = 0x8e;
const [NO_RETAIN, NO_QOS] = [0x9a, 0x9b];

/** The tries of one connection. `probe` speaks 3.1.1, only to see whether the broker is there. */
export type Try = "first" | "probe" | "again" | "fallback";

/**
 * A broker without MQTT 5 should say so, but some just hang up, and so does one that is restarting. Falling back for
 * that would last until the next outage, so a hang-up counts only once the broker is known to be there.
 */
export function nextTry(last: Try, { stage, silent, reason }: Loss): Try | undefined {
  if (last === "probe") return stage === "connected" ? "again" : undefined;
  if (last === "fallback" || stage !== "greeting" || silent) return undefined;
  if (reason) return VERSION_REFUSED.includes(reason.code) ? "fallback" : undefined;
  return last === "first" ? "probe" : "fallback";
}

export interface WillTerms {
  qos: 0 | 1;
  retain: boolean;
}

/** What to ask next of a broker that refused the connection over its last will. */
export function lesserWill({ stage, reason }: Loss, terms: WillTerms): WillTerms | undefined {
  if (stage !== "greeting") return undefined;
  if (reason?.code === NO_RETAIN && terms.retain) return { ...terms, retain: false };
  return reason?.code === NO_QOS && terms.qos > 0 ? { ...terms, qos: 0 } : undefined;
}

/** The cause and the fix, for the user. */
export function explainLoss({ stage, silent, reason, error }: Loss, address: string): string {
  const broker = `broker at ${address}`;
  const code = errnoOf(error) ?? "";
  const cause = error ? ` (${code || clip(error.message, 80)})` : "";
  if (reason) return `The ${broker} ${explainReason(reason, stage)}`;
  if (silent) return `The ${broker} does not answer. Check that it is running, the network and MQTT_URL.`;
  if (stage === "connected") return `Lost the connection to the ${broker}${cause}. Check that it is running.`;
  if (/ALERT/.test(code) && /CERT|UNKNOWN_CA|HANDSHAKE/.test(code)) {
    return `The ${broker} wants a client certificate that it trusts${cause}. Check MQTT_CERT_FILE and MQTT_KEY_FILE.`;
  }
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return `The certificate of the ${broker} is for another name. Use that name in MQTT_URL.`;
  }
  if (/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID/.test(code)) {
    return `The certificate of the ${broker} is not valid now${cause}. Check this device's clock, or renew it.`;
  }
  if (/CERT|UNABLE_TO_|INVALID_CA/.test(code)) {
    return `The certificate of the ${broker} is not trusted${cause}. Set MQTT_CA_FILE to the CA that signed it.`;
  }
  if (stage === "dialling") return `The ${broker} is unreachable${cause}. Check that it is running, and MQTT_URL.`;
  const certificate = /^(mqtts|wss):/.test(address) ? ", and MQTT_CERT_FILE if it wants a client certificate" : "";
  return `The ${broker} hung up${cause}. Check the scheme and port in MQTT_URL${certificate}.`;
}

function explainReason({ code, text }: { code: number; text: string }, stage: Loss["stage"]): string {
  if (code === TAKEN_OVER) return "gave this client id to another client. Give each its own MQTT_CLIENT_ID.";
  if (stage === "connected") return `closed the connection (${text}). Its log has the details.`;
  if (LOGIN_REFUSED.includes(code)) return "refused the login. Check MQTT_USERNAME and MQTT_PASSWORD.";
  if (ID_REFUSED.includes(code)) return "refused the client id. Set MQTT_CLIENT_ID to one that it accepts.";
  return `refused the connection (${text}). Its log has the details.`;
}
