import { createHash, createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import type { Connect } from "./protocol.js";

/** What DER puts before the 32 raw bytes of an Ed25519 key. */
const PRIVATE_HEAD = Buffer.from("302e020100300506032b657004220420", "hex");
const PUBLIC_HEAD = Buffer.from("302a300506032b6570032100", "hex");
export const KEY_BYTES = 32;

type Proof = NonNullable<Connect["device"]>;
type Claim = Pick<Proof, "id" | "signedAt" | "nonce">;

export const sha256 = (data: string | Buffer): string => createHash("sha256").update(data).digest("hex");

/** The texts that a signature may cover: version 3, and the older one without the platform. */
function statements({ client, role = "", scopes, auth }: Connect, { id, signedAt, nonce }: Claim): [Buffer, Buffer] {
  const token = auth?.token ?? auth?.deviceToken ?? "";
  const fields = [id, client.id, client.mode, role, scopes.join(","), signedAt, token, nonce];
  const platform = [client.platform, client.deviceFamily].map((text = "") => text.trim().toLowerCase());
  return [Buffer.from(["v3", ...fields, ...platform].join("|")), Buffer.from(["v2", ...fields].join("|"))];
}

/** A device's key. Its id is the hash of the public half, so no other device can have it. */
export class DeviceKey {
  readonly id: string;
  readonly #publicKey: Buffer;
  readonly #key: KeyObject;

  constructor(seed: Buffer) {
    this.#key = createPrivateKey({ key: Buffer.concat([PRIVATE_HEAD, seed]), format: "der", type: "pkcs8" });
    this.#publicKey = createPublicKey(this.#key).export({ format: "der", type: "spki" }).subarray(-KEY_BYTES);
    this.id = sha256(this.#publicKey);
  }

  /** The `device` field for a request to connect. */
  prove(connect: Connect, nonce: string, signedAt: number): Proof {
    const claim = { id: this.id, signedAt, nonce };
    const signature = sign(null, statements(connect, claim)[0], this.#key).toString("base64url");
    return { ...claim, publicKey: this.#publicKey.toString("base64url"), signature };
  }
}

/** Whether the request was signed by the device that it names, in answer to this nonce. No clock has a say. */
export function isProven(connect: Connect, nonce: string): boolean {
  const { device } = connect;
  const raw = Buffer.from(device?.publicKey ?? "", "base64url");
  if (device?.nonce !== nonce || raw.length !== KEY_BYTES || sha256(raw) !== device.id) return false;
  const key = createPublicKey({ key: Buffer.concat([PUBLIC_HEAD, raw]), format: "der", type: "spki" });
  const signature = Buffer.from(device.signature, "base64url");
  return statements(connect, device).some((statement) => verify(null, statement, key, signature));
}
