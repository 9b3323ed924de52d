/** Needs unshare, nsenter and ip. Every link is in a network namespace that the test makes. */
import { execFile, spawn, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { tempFolder } from "../support/basics.js";

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
/** Two models. The one at the far end of the cable never answers about owls. */
const MODELS = `for (const [port, content] of [[8001, "Far."], [8002, "Near."]])
  require("node:http").createServer(async (request, response) => {
    const { messages } = JSON.parse(Buffer.concat(await request.toArray()));
    if (port === 8001 && /owls/.test(messages.at(-1).content)) return console.log("hanging");
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] }));
  }).listen(port, "0.0.0.0", () => console.log("serving", port));`;

function launch([program, ...args], env = {}) {
  const child = spawn(program, args, { env: { PATH, ...env } });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  onTestFinished(() => void child.kill("SIGKILL"));
  return { pid: child.pid, says: (text) => vi.waitFor(() => expect(output).toMatch(text), { timeout: 30_000 }) };
}

it("fails a turn over when the cable is pulled, and goes back when it returns", async () => {
  const flags = ["-rn", "-n"].find((each) => spawnSync("unshare", [each, "true"]).status === 0);
  if (!flags) throw new Error("`unshare -rn` does not work. Allow user namespaces here, or run this as root.");
  const machine = async (unshare) => {
    const holder = launch([...unshare, "sh", "-c", "ip link set lo up && echo made && exec cat"]);
    await holder.says("made");
    const enter = ["nsenter", `-t${holder.pid}`, "-n", ...(flags === "-rn" ? ["-U", "--preserve-credentials"] : [])];
    const run = (args, env) => promisify(execFile)(enter[0], [...enter.slice(1), ...args], { env: { PATH, ...env } });
    return { pid: holder.pid, enter, run, sh: (script) => run(["sh", "-ec", script]) };
  };
  const house = await machine(["unshare", flags]);
  const shed = await machine([...house.enter, "unshare", "-n"]);
  const plug = async () => {
    await house.sh(`ip link add eth0 type veth peer name eth0 netns ${shed.pid}`);
    await shed.sh("ip addr add 10.9.0.2/24 dev eth0; ip link set eth0 up");
    await house.sh("ip addr add 10.9.0.1/24 dev eth0; ip link set eth0 up");
    // The kernel takes up to a second to mark it as running, and Node lists no card until then.
    await vi.waitFor(() => house.sh("ip link show eth0 | grep -q 'state UP'"), { timeout: 10_000 });
  };
  await plug();
  const [near, far] = [house, shed].map(({ enter }) => launch([...enter, process.execPath, "-e", MODELS]));
  await Promise.all([near.says("serving 8002"), far.says("serving 8001")]);
  const env = {
    MOTE_HOME: tempFolder(),
    MOTE_BOARD: "generic",
    MOTE_LLM_LOCAL_MODEL: "none",
    MOTE_LLM_REMOTE_URL: "http://10.9.0.2:8001",
    MOTE_LLM_REMOTE2_URL: "http://127.0.0.1:8002",
    // Longer than the test may take, so only the watch can end the wait.
    MOTE_LLM_REMOTE_TIMEOUT_S: "600",
  };
  const mote = [process.execPath, packagePath("dist", "mote.cjs")];
  const service = launch([...house.enter, ...mote, "run"], env);
  const ask = async (text) => (await house.run([...mote, "ask", text], env)).stdout.trim();
  await service.says("listening on");

  const inFlight = ask("tell me about owls");
  await far.says("hanging");
  await house.sh("ip link del eth0");
  expect(await inFlight).toBe("Near.");
  await service.says("The network link has gone");
  await plug();
  await service.says("network: in order again");
  expect(await ask("tell me about bats")).toBe("Far.");
});
