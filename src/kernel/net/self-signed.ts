/** Node reads certificates but cannot write one. One fixed shape (RFC 5280) takes little DER. */
import { generateKeyPairSync, randomBytes, sign, X509Certificate } from "node:crypto";
import { isIPv4, isIPv6 } from "node:net";

export interface Credentials {
  cert: string;
  key: string;
}

const TAG = { integer: 2, bits: 3, octets: 4, oid: 6, utf8: 12, utcTime: 23, time: 24, sequence: 48, set: 49 };
const FIELD = { version: 0xa0, extensions: 0xa3, dnsName: 0x82, ipAddress: 0x87 };
const OID = {
  ecdsaWithSha256: "2a8648ce3d040302",
  commonName: "550403",
  subjectAltName: "551d11",
  basicConstraints: "551d13",
  extendedKeyUsage: "551d25",
  serverAuth: "2b06010505070301",
};

function der(tag: number, ...parts: (Buffer | string | number[])[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der(TAG.sequence, ...parts);
const oid = (name: keyof typeof OID): Buffer => der(TAG.oid, Buffer.from(OID[name], "hex"));
const extension = (name: keyof typeof OID, ...parts: Buffer[]): Buffer =>
  sequence(oid(name), der(TAG.octets, sequence(...parts)));

function ipv6Bytes(address: string): Buffer {
  const hex = (half: string): string => half.replace(/(\w+):?/g, (_, group: string) => group.padStart(4, "0"));
  const [head = "", tail = ""] = address.split("::").map(hex);
  return Buffer.from(head.padEnd(32 - tail.length, "0") + tail, "hex");
}

function altName(host: string): Buffer[] {
  if (isIPv4(host)) return [der(FIELD.ipAddress, host.split(".").map(Number))];
  if (isIPv6(host)) return [der(FIELD.ipAddress, ipv6Bytes(host))];
  return /^[\w.-]{1,253}$/.test(host) ? [der(FIELD.dnsName, host)] : [];
}

/** A P-256 certificate for these hosts, which can sign no other. It is valid from 1970 on, for boards with no RTC. */
export function selfSigned(hosts: string[]): Credentials {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const algorithm = sequence(oid("ecdsaWithSha256"));
  // A trust store finds a certificate by its name, so no two may share one.
  const name = sequence(
    der(TAG.set, sequence(oid("commonName"), der(TAG.utf8, "Mote ", randomBytes(4).toString("hex")))),
  );
  const extensions = sequence(
    extension("basicConstraints"),
    extension("extendedKeyUsage", oid("serverAuth")),
    extension("subjectAltName", ...[...new Set(hosts)].flatMap(altName)),
  );
  const body = sequence(
    der(FIELD.version, der(TAG.integer, [2])),
    // The first byte keeps the serial number positive.
    der(TAG.integer, [1], randomBytes(15)),
    algorithm,
    name,
    sequence(der(TAG.utcTime, "700101000000Z"), der(TAG.time, "99991231235959Z")),
    name,
    publicKey.export({ type: "spki", format: "der" }),
    der(FIELD.extensions, extensions),
  );
  const signed = sequence(body, algorithm, der(TAG.bits, [0], sign("sha256", body, privateKey)));
  return {
    cert: new X509Certificate(signed).toString(),
    key: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}
