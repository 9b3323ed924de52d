import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "../../support/basics.js";

/** A private CA, and the certificates that it signs for a broker and a client. */
export function certificates() {
  const cwd = tempFolder();
  const openssl = (line) => execFileSync("openssl", line.split(" "), { cwd, stdio: "pipe" });
  const fresh = (name) =>
    `req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -subj /CN=${name}`;
  openssl(`${fresh("ca")} -x509 -days 2 -out ca.pem`);
  writeFileSync(join(cwd, "names"), "subjectAltName=IP:127.0.0.1\n");
  for (const name of ["broker", "client"]) {
    openssl(`${fresh(name)} -out ${name}.csr`);
    openssl(
      `x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -CAcreateserial -days 2 -extfile names -out ${name}.pem`,
    );
  }
  const path = (name) => join(cwd, name);
  return {
    config: [`cafile ${path("ca.pem")}`, `certfile ${path("broker.pem")}`, `keyfile ${path("broker.key")}`],
    trust: { MQTT_CA_FILE: path("ca.pem") },
    identity: { MQTT_CERT_FILE: path("client.pem"), MQTT_KEY_FILE: path("client.key") },
  };
}
