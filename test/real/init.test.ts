import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import jsQR from "jsqr";
import { expect, it, onTestFinished } from "vitest";
import { fittingModel, roomMb } from "../../src/cli/init/model.js";
import { CATALOGUE } from "../../src/llm/store/catalogue.js";
import { MockHomeAssistant } from "../home/home-assistant/mock-server.js";
import { freePort, testConfig } from "../support/basics.js";
import { eventually, testBroker } from "../support/broker.js";
import { cli } from "../support/cli.js";

/** The model is left to `mote init`. */
const fresh = () => cli({ MOTE_LLM_LOCAL_MODEL: "" });
const configIn = (home) => readFileSync(join(home, "config.json"), "utf8");

/** Reads a QR code as a camera would, from rows that are true where it is dark. */
function scan(rows) {
  const [scale, margin] = [4, 4];
  const side = (rows[0].length + 2 * margin) * scale;
  const at = (n) => Math.floor(n / scale) - margin;
  const shade = (pixel) => (rows[at(Math.floor(pixel / side))]?.[at(pixel % side)] ? 0 : 255);
  const image = Uint8ClampedArray.from({ length: side * side * 4 }, (_, n) => (n % 4 === 3 ? 255 : shade(n >> 2)));
  return jsQR(image, side, side, { inversionAttempts: "dontInvert" })?.data;
}

/** A terminal's blocks are light, and each line holds two rows. */
const rowsOnScreen = (text) =>
  text.match(/^█.*█$/gm).flatMap((line) => ["█▀", "█▄"].map((lit) => [...line].map((cell) => !lit.includes(cell))));

it("asks again with the cause, counts devices, and shows no secret", async () => {
  const authenticate = (_client, user, password, done) => done(null, user === "ana" && `${password}` === "right-word");
  const broker = await testBroker({ authenticate });
  await broker.publish("homeassistant/light/a/config", { name: "Lamp", command_topic: "a/set" }, { retain: true });
  const ha = await new MockHomeAssistant().listen();
  onTestFinished(() => ha.close());
  for (const id of ["light.desk", "switch.fan"]) ha.entities.set(id, { state: "off", attributes: {} });
  const { run, home } = fresh();
  const mqtt = [`127.0.0.1:${broker.port}`, "ana", "wrong-word", "", "", "right-word"];
  const answers = ["7", "both", ...mqtt, ha.url, "wrong-token", "", ha.token, "none", "n"];
  const { status, stdout, stderr } = await run("init", { input: answers.join("\n") });
  expect(stderr).toMatch(/Pick a number.*refused the login.*found 1 device\..*HA_TOKEN.*found 2 devices/s);
  expect([status, stdout]).toEqual([0, expect.stringContaining("sudo mote service install")]);
  expect(stdout + stderr).not.toMatch(/-word|-token/);
  const stored = { MQTT_URL: broker.url, MQTT_USERNAME: "ana", MQTT_PASSWORD: "right-word", HA_URL: ha.url };
  expect(JSON.parse(configIn(home))).toEqual({ ...stored, HA_TOKEN: ha.token, LLM_LOCAL_MODEL: "none" });
  // No key has been made that the clones of an image would share.
  expect(readdirSync(home)).toEqual(["config.json"]);

  const commented = configIn(home).replace("{", '{\n  // mine\n  "WS_PORT": 4321,');
  writeFileSync(join(home, "config.json"), commented);
  const again = await run("init", { input: "\n".repeat(8) });
  expect([again.status, configIn(home)]).toEqual([0, commented]);
  expect(again.stderr).toMatch(/\[both\].*\[ana\].*\[keep\]/s);
  expect(again.stderr).not.toMatch(/-word|-token/);
  expect((await run("init", { input: "none\n\n\n" })).status).toBe(0);
  expect(configIn(home)).toMatch(/\/\/ mine/);
  expect(configIn(home)).not.toMatch(/MQTT|HA_/);
});

it("leaves the old state whole when it fails, runs out of answers or is interrupted", async () => {
  const { run, start, home } = fresh();
  const before = '{ "WS_PORT": 4321 } // mine\n';
  writeFileSync(join(home, "config.json"), before);
  const nobody = `127.0.0.1:${await freePort()}`;
  const interrupted = start(["init"]);
  interrupted.child.stdin.write("embedded\n");
  await eventually(() => expect(interrupted.stderr).toContain("Which model"));
  const endings = await Promise.all([
    interrupted.kill("SIGINT"),
    run(`init --yes --model none --mqtt-url ${nobody}`),
    run("init -y --model minilm-l6"),
    run(`init --yes --model smollm2-135m --set MODEL_HUB_URL=http://${nobody}`),
    run("init", { input: "embedded\n" }),
  ]);
  expect(endings.map(({ status }) => status)).toEqual([1, 1, 2, 1, 2]);
  expect([readdirSync(home).filter((name) => name !== "cache"), configIn(home)]).toEqual([["config.json"], before]);
});

it("runs from flags with an input that stays silent, and downloads nothing when OFFLINE", async () => {
  const { start, home } = fresh();
  const { status, stdout } = await start(["init", "--json", "--mqtt-url", "embedded", "--set", "offline=yes"]).done;
  const warnings = [expect.stringMatching(/OFFLINE.*minilm-l6/)];
  expect([status, JSON.parse(stdout)]).toMatchObject([0, { warnings }]);
  expect(JSON.parse(configIn(home))).toMatchObject({ MQTT_URL: "embedded", OFFLINE: true });
});

it("runs from variables alone, and stores those that answer its questions", async () => {
  const { run, home } = cli({ MOTE_MQTT_URL: "embedded", MOTE_LOG_LEVEL: "warn" });
  const { status, stderr } = await run("init");
  expect([status, JSON.parse(configIn(home))]).toEqual([0, { MQTT_URL: "embedded", LLM_LOCAL_MODEL: "none" }]);
  expect(stderr).toContain("Using MOTE_LOG_LEVEL from this shell");
  expect(stderr).not.toContain("stronger");
});

it("lets a phone in over TLS by a QR code, with and without a running service", async () => {
  const { run, start, home } = fresh();
  const port = await freePort();
  const { stdout } = await run(`init --yes --lan --model none --set WS_PORT=${port}`);
  const link = scan(rowsOnScreen(stdout));
  expect(stdout).toContain(`\n${link}\n`);
  const { protocol, hostname, hash } = new URL(link);
  const service = start(["run"], { MOTE_WS_HOST: "127.0.0.1" });
  await eventually(() => expect(service.stderr).toContain("listening on"));
  const ca = readFileSync(join(home, "certificate.pem"));
  expect([protocol, new X509Certificate(ca).subjectAltName]).toEqual(["https:", expect.stringContaining(hostname)]);
  const send = async (token, path = "session", body = undefined) => {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const asked = request(`https://127.0.0.1:${port}/api/${path}`, { ca, headers, method: "POST", agent: false });
    const [response] = await once(asked.end(JSON.stringify(body)), "response");
    return { ...JSON.parse((await response.toArray()).join("")), cookie: response.headers["set-cookie"]?.[0] };
  };
  const first = hash.slice("#token=".length);
  expect(await send(first)).toEqual({ name: "My phone", role: "owner", cookie: expect.stringMatching(/; Secure$/) });
  const invited = await send(first, "access", { name: "Ben" });
  expect(scan(invited.qr)).toBe(invited.link);

  const { token } = JSON.parse((await run("access add Ana's phone --role guest --json")).stdout);
  expect(await send(token)).toMatchObject({ name: "Ana's phone", role: "guest" });
  expect((await run("access revoke ana's phone")).status).toBe(0);
  expect((await send(token)).error.code).toBe("unauthorized");
  expect((await run("init --yes --set WS_CLIENTS_MAX=9 --mqtt-url embedded")).stderr).toMatch(
    /now uses WS_CLIENTS_MAX.*Restart the service to apply MQTT_URL/s,
  );
  await service.kill();
  await Promise.all(["Cy", "Di"].map((name) => run(`access add ${name}`)));
  const names = JSON.parse((await run("access list --json")).stdout).map(({ name }) => name);
  expect(names.sort()).toEqual(["Ben", "Cy", "Di", "My phone"]);
});

it.each([
  ["pi-5", 8000, "arm64", "smollm2-1.7b"],
  ["pi-5", 2000, "arm64", "smollm2-360m"],
  ["pi-4", 3800, "arm64", "smollm2-360m"],
  ["pi-4", 920, "arm64", "smollm2-135m"],
  ["pi-4", 3800, "arm", "none"],
  ["generic", 460, "x64", "none"],
])("offers a %s with %i MB on %s the model %s", async (BOARD, totalMb, arch, model) => {
  const config = await testConfig({ BOARD });
  const writers = CATALOGUE.filter(({ isEncoder }) => !isEncoder);
  expect(fittingModel(writers, config, roomMb(config, totalMb, arch))).toBe(model);
});
