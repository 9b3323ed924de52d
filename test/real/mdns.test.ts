/** Needs unshare, nsenter and ip. All multicast stays in network namespaces that the test makes. */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished, vi } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { tempFolder } from "../support/basics.js";

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
const HUB = { HUB: true, HUB_MDNS: true, WS_HOST: "0.0.0.0" };
const NODE = { HUB_URL: "mdns", WS: false };
const soon = (check) => vi.waitFor(check, { timeout: 60_000, interval: 250 });

function launch([program, ...args], env = {}) {
  const child = spawn(program, args, { env: { PATH, ...env } });
  const running = { child, output: "", done: once(child, "close") };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (running.output += text));
  running.says = (pattern) => soon(() => expect(running.output).toMatch(pattern));
  onTestFinished(() => void child.kill("SIGKILL"));
  return running;
}

/** Two machines, and `plug` to join them by a cable. Neither has a default route, as on a network with no internet. */
async function twoMachines() {
  const flags = ["-rn", "-n"].find((each) => spawnSync("unshare", [each, "true"]).status === 0);
  if (!flags) {
    throw new Error("Neither `unshare -rn` nor `unshare -n` works. Allow user namespaces here, or run this as root.");
  }
  const machine = async (unshare) => {
    const holder = launch([...unshare, "sh", "-c", "ip link set lo up && echo made && exec cat"]);
    await holder.says(/made/);
    const { pid } = holder.child;
    const enter = ["nsenter", `-t${pid}`, "-n", ...(flags === "-rn" ? ["-U", "--preserve-credentials"] : [])];
    const sh = (script) => execFileSync(enter[0], [...enter.slice(1), "sh", "-ec", script], { env: { PATH } });
    return { pid, enter, sh };
  };
  const house = await machine(["unshare", flags]);
  const shed = await machine([...house.enter, "unshare", "-n"]);
  const plug = () => {
    house.sh(`ip link add eth0 type veth peer name eth0 netns ${shed.pid}`);
    for (const [n, { sh }] of [house, shed].entries())
      sh(`ip addr add 10.9.0.${n + 1}/24 dev eth0; ip link set eth0 up`);
  };
  return { house, shed, plug };
}

function mote({ enter }, settings) {
  const env = { MOTE_HOME: tempFolder(), MOTE_LLM_LOCAL_MODEL: "none", MOTE_BOARD: "generic" };
  for (const [symbol, value] of Object.entries(settings)) env[`MOTE_${symbol}`] = String(value);
  return launch([...enter, process.execPath, packagePath("dist", "mote.cjs"), "run"], env);
}

/** Runs a script with `mdns`, a socket of the library's on the shed's end of the cable. */
function script({ enter }, code) {
  const library = JSON.stringify(packagePath("node_modules", "multicast-dns"));
  const head = `const open = require(${library}), mdns = open({ interface: "10.9.0.2", bind: "0.0.0.0" });`;
  return launch([...enter, process.execPath, "-e", head + code]);
}

it("finds a hub whose network comes late, warns that it is unproven, and hears its goodbye", async () => {
  const { house, shed, plug } = await twoMachines();
  const hub = mote(house, HUB);
  const node = mote(shed, NODE);
  await hub.says(/no IPv4 network/);
  await node.says(/no IPv4 network/);
  plug();
  await node.says("ws://10.9.0.1:28789 has not paired this node");
  await node.says(/Any machine on this network could answer/);

  const watcher = script(
    shed,
    `mdns.on("response", ({ answers: [{ name, ttl }] }) => console.log(name, ttl)).query("_mote._tcp.local", "PTR");`,
  );
  await watcher.says(/_mote._tcp.local 120/);
  hub.child.kill();
  await watcher.says(/_mote._tcp.local 0/);
  expect((await hub.done)[0]).toBe(0);
});

it("answers a plain resolver, also after its interface is made anew", async () => {
  const { house, shed, plug } = await twoMachines();
  plug();
  await mote(house, HUB).says(/listening on/);
  const resolver = `const plain = open({ socket: require("node:dgram").createSocket("udp4").bind(0), bind: false, interface: "10.9.0.2" });
    plain.on("response", ({ answers }) => console.log(answers.map(({ type }) => type).join()));
    setInterval(() => plain.query("_mote._tcp.local", "PTR"), 500);`;
  await script(shed, resolver).says("PTR,SRV,TXT,A");
  // After the announcements, whose failure could give the change away.
  house.sh("sleep 2; ip link del eth0");
  plug();
  await script(shed, resolver).says("PTR,SRV,TXT,A");
});

it("chooses among hubs only by a pin, and announces none that is on loopback", async () => {
  const { house, shed, plug } = await twoMachines();
  plug();
  await mote(house, { ...HUB, WS_HOST: "127.0.0.1", WS_PORT: 3000 }).says(/nothing is announced/);
  mote(house, { ...HUB, WS_PORT: 4000 });
  const secure = mote(house, { ...HUB, WS_PORT: 5000, WS_TLS: true });
  await mote(shed, NODE).says(/Several hubs answered \(ws:\/\/10.9.0.1:4000, wss:\/\/10.9.0.1:5000\)/);
  await mote(shed, { ...NODE, HUB_FINGERPRINT: "0".repeat(64) }).says(/No hub that answered .* has HUB_FINGERPRINT/);
  const [, HUB_FINGERPRINT] = /fingerprint is (\S+)/.exec(secure.output);
  await mote(shed, { ...NODE, HUB_FINGERPRINT }).says("wss://10.9.0.1:5000 has not paired this node");
});

it("asks a terse responder for the rest, and ignores noise and an address off the network", async () => {
  const { house, shed, plug } = await twoMachines();
  plug();
  script(
    shed,
    `const records = [["Near", "10.9.0.2"], ["Far", "127.0.0.1"]].flatMap(([label, address]) => [
      { type: "PTR", name: "_mote._tcp.local", data: label + "._mote._tcp.local" },
      { type: "SRV", name: label + "._mote._tcp.local", data: { target: label + ".local", port: 6000 } },
      { type: "TXT", name: label + "._mote._tcp.local", data: [] },
      { type: "A", name: label + ".local", data: address },
    ]).map((record) => ({ ...record, ttl: 120 }));
    const noise = require("node:dgram").createSocket("udp4");
    mdns.on("query", ({ questions: [{ name, type }] }) => {
      noise.send("this is not a DNS packet", 5353, "10.9.0.1");
      mdns.respond(records.filter((record) => record.name === name && record.type === type));
    });`,
  );
  await mote(house, NODE).says(/ws:\/\/10.9.0.2:6000 refused the connection/);
});
