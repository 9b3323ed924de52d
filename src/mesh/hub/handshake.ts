/** What a node must say to be heard at all, and the hub's answers. Who may then stay is up to `Pairing`. */
import { explainIssues } from "../../kernel/zod.js";
import { MOTE } from "../../toolbox/mcp/implementation.js";
import { isProven } from "../identity.js";
import { FRAME_BYTES_MAX } from "../link.js";
import { CLOSE, type Connect, connectSchema, type Dialect, MOTE_MARK, PROTOCOL, plain, Refusal } from "../protocol.js";
import { slug } from "./names.js";

export const COMMANDS_MAX = 256;

/** A node that has proved what its dialect lets it prove. */
export interface Applicant {
  id: string;
  /** The id that its own frames carry. */
  nodeId: string;
  /** The name that it would like. */
  name: string;
  dialect: Dialect;
  address: string;
  platform: string;
  commands: string[];
  token: string;
  protocol: number;
  signedAt?: number;
}

export function refusal(code: string, detail: string, message: string, more?: Record<string, unknown>): Refusal {
  const closeCode = detail === "PROTOCOL_MISMATCH" ? CLOSE.protocol : CLOSE.policy;
  return new Refusal({ code, message, details: { code: detail, ...more } }, closeCode);
}

const invalid = (detail: string, message: string): Refusal => refusal("INVALID_REQUEST", detail, message);

/** Reads the parameters of `connect`, or throws the refusal. */
export function readApplicant(params: unknown, nonce: string, address: string, takesUnsigned: boolean): Applicant {
  const { data: connect, error } = connectSchema.safeParse(params);
  if (!connect) throw invalid("INVALID_CONNECT", `Bad connect: ${explainIssues(error)}.`);
  checkTerms(connect);
  checkProof(connect, nonce, takesUnsigned);
  const { client, device, auth, caps } = connect;
  const signedDialect = caps.includes(MOTE_MARK) ? "mote" : "openclaw";
  return {
    id: device?.id ?? `openvela:${client.id}`,
    nodeId: device?.id ?? client.id,
    name: slug(plain(client.displayName ?? "") || (device ? "" : client.id)),
    dialect: device ? signedDialect : "openvela",
    address,
    platform: plain(client.platform ?? ""),
    commands: [...new Set(connect.commands)].filter((command) => command && command === plain(command, 256)),
    token: auth?.token ?? "",
    protocol: Math.min(PROTOCOL.max, Math.floor(connect.maxProtocol)),
    signedAt: device?.signedAt,
  };
}

function checkTerms({ minProtocol, maxProtocol, role, scopes, commands }: Connect): void {
  if (maxProtocol < PROTOCOL.min || minProtocol > PROTOCOL.max) {
    throw invalid("PROTOCOL_MISMATCH", `This hub speaks protocol ${PROTOCOL.min} to ${PROTOCOL.max}.`);
  }
  if (role !== "node" || scopes.length > 0) {
    throw invalid("ROLE_NOT_ALLOWED", 'Only the role "node", with no scopes, may connect this way.');
  }
  if (commands.length > COMMANDS_MAX) throw invalid("INVALID_CONNECT", `Declare at most ${COMMANDS_MAX} commands.`);
}

function checkProof(connect: Connect, nonce: string, takesUnsigned: boolean): void {
  const { device, client } = connect;
  if (device) {
    if (device.nonce !== nonce) throw invalid("DEVICE_AUTH_NONCE_MISMATCH", "Sign the nonce of this connection.");
    if (isProven(connect, nonce)) return;
    throw invalid("DEVICE_AUTH_SIGNATURE_INVALID", "The signature is not that of the device which it names.");
  }
  if (!takesUnsigned) {
    const message = "This hub takes signed nodes only. For an openvela node, its owner can turn on HUB_UNSIGNED.";
    throw refusal("NOT_PAIRED", "DEVICE_IDENTITY_REQUIRED", message);
  }
  if (!client.id || client.id !== plain(client.id)) {
    throw invalid("INVALID_CONNECT", "client.id must be 1 to 64 printable characters.");
  }
}

export function helloOk({ protocol }: Applicant, connId: string, tickIntervalMs: number, methods: string[]): object {
  return {
    type: "hello-ok",
    protocol,
    server: { version: MOTE.version, connId },
    features: {
      methods: [MOTE_MARK, ...methods],
      events: ["connect.challenge", "tick", "node.invoke.request", "node.invoke.cancel"],
    },
    auth: { role: "node", scopes: [] },
    policy: { maxPayload: FRAME_BYTES_MAX, tickIntervalMs },
  };
}
