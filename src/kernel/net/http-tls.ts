import { createPrivateKey, X509Certificate } from "node:crypto";
import { createServer, type Server, type ServerOptions } from "node:https";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Config } from "../config/symbols.gen.js";
import { MoteError, messageOf } from "../errors.js";
import type { Log } from "../log.js";
import { expandPath } from "../paths.js";
import { readIfPresent, writeDurably } from "../storage/durable.js";
import { StateFile } from "../storage/state-file.js";
import { lanAddresses, ownNames } from "./addresses.js";
import { readPem } from "./pem.js";
import { type Credentials, selfSigned } from "./self-signed.js";

const NAMES_MAX = 100;

interface Surroundings {
  config: Config;
  log: Log;
  folder: string;
}

/** An HTTPS server with the owner's certificate, or else Mote's own. */
export function secureServer(options: ServerOptions, around: Surroundings): { server: Server; fingerprint: string } {
  const { config, log } = around;
  const credentials = config.WS_CERT_FILE || config.WS_KEY_FILE ? ownersCredentials(config) : keptCredentials(around);
  try {
    const server = createServer({ ...options, ...credentials });
    const fingerprint = new X509Certificate(credentials.cert).fingerprint256;
    log.info(`http: TLS is on, and the certificate's fingerprint is ${fingerprint}`);
    return { server, fingerprint };
  } catch (error) {
    throw new MoteError("setting", `WS_CERT_FILE cannot be used (${messageOf(error)}). Get a new certificate.`);
  }
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function isPair({ cert, key }: Credentials): boolean {
  return attempt(() => new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) === true;
}

function ownersCredentials(config: Config): Credentials {
  if (!config.WS_CERT_FILE || !config.WS_KEY_FILE) {
    const fix = "Set the other, or neither to have Mote make a certificate.";
    throw new MoteError("setting", `A certificate needs both WS_CERT_FILE and WS_KEY_FILE. ${fix}`);
  }
  const cert = readOwn(config, "WS_CERT_FILE", "certificate", (pem) => new X509Certificate(pem));
  const key = readOwn(config, "WS_KEY_FILE", "private key", createPrivateKey);
  if (isPair({ cert, key })) return { cert, key };
  const fix = "Give the key that it was made with. In a chain, the server's certificate comes first.";
  throw new MoteError("setting", `WS_KEY_FILE is not the key of the certificate in WS_CERT_FILE. ${fix}`);
}

function readOwn(
  config: Config,
  symbol: `WS_${"CERT" | "KEY"}_FILE`,
  what: string,
  parse: (pem: string) => object,
): string {
  const path = expandPath(config[symbol]);
  const fault = (problem: string): MoteError => new MoteError("setting", `${symbol}: ${problem}`);
  const notPem = `${path} holds no ${what} in PEM form. Check the path, or convert the file with openssl.`;
  const pem = readPem(symbol, path);
  if (symbol === "WS_KEY_FILE" && /BEGIN ENCRYPTED|,ENCRYPTED/.test(pem)) {
    throw fault(`${path} has a passphrase. Make a copy without one: openssl pkey -in KEY -out COPY`);
  }
  if (!attempt(() => parse(pem))) throw fault(notPem);
  return pem;
}

const schema = z.object({ cert: z.string(), key: z.string() }).check(z.refine(isPair));

/** Made once and never renewed, because nodes pin it. */
function keptCredentials({ config, log, folder }: Surroundings): Credentials {
  const fresh = selfSigned([...ownNames(config), "127.0.0.1", "::1", ...lanAddresses()].slice(0, NAMES_MAX));
  const file = new StateFile(join(folder, "tls.json"), { version: 1, schema }, fresh, log).load();
  const publicPath = join(folder, "certificate.pem");
  try {
    if (file.data === fresh) file.save(fresh);
    if (readIfPresent(publicPath)?.toString() !== file.data.cert) writeDurably(publicPath, file.data.cert);
  } catch (error) {
    log.warn(`${messageOf(error)}${file.data === fresh ? " The fingerprint may change at the next start." : ""}`);
  }
  return file.data;
}
