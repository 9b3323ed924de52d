/** Needs root or sudo, dpkg, systemd's tools, python3 and overlayfs. Nothing is installed outside a made-up machine. */
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { fetchSpeechModels } from "../../src/voice/models/fetch.js";
import { tempFolder, testConfig } from "../support/basics.js";
import { madeUpMachine } from "./support/machine.js";
import { pullModel } from "./support/model.js";
import { run } from "./support/shell.js";

const ARCH = process.arch === "x64" ? "amd64" : "arm64";
const MOTE = packagePath("dist/mote.cjs");
const DEB = `/media/stick/${ARCH}.deb`;
const stick = mkdtempSync(join(tmpdir(), "mote-test-"));
const soon = (check) => vi.waitFor(check, { timeout: 30_000, interval: 200 });
let models;

beforeAll(async () => {
  chmodSync(stick, 0o755);
  models = dirname(await pullModel());
  await pullModel("minilm-l6");
  await fetchSpeechModels(await testConfig({ MODEL_DIR: models }), {
    onStatus() {},
    signal: new AbortController().signal,
  });
  const env = { MOTE_HOME: join(stick, "none"), MOTE_MODEL_DIR: models, MOTE_VOICE: "true", MOTE_BOARD: "generic" };
  // Each package is built once: the other architecture's by the script, and this one's for the bundle.
  const other = ARCH === "amd64" ? "arm64" : "amd64";
  const [built] = await Promise.all([
    run("npx", ["tsx", "scripts/deb.ts", other]),
    run(MOTE, ["bundle", stick], { env }),
  ]);
  cpSync(packagePath(built.split(" ")[0]), join(stick, `${other}.deb`));
  const unpack = `mv mote-*-${ARCH}.tar bundle.tar; tar -xOf bundle.tar --wildcards '*.deb' >${ARCH}.deb`;
  await run("sh", ["-ec", unpack], { cwd: stick });
});
afterAll(() => rmSync(stick, { recursive: true, force: true }));

it.each([
  ["arm64", "arm64"],
  ["amd64", "x64"],
])("builds for %s under 60 MB, with that CPU's native code alone", async (arch, cpu) => {
  const deb = join(stick, `${arch}.deb`);
  expect(statSync(deb).size).toBeLessThan(60e6);
  const files = await run("dpkg-deb", ["--contents", deb]);
  expect(files.match(/[^/]+\/[^/\n]+\.node$/gm)).toEqual([
    `linux-${cpu}/llama-addon.node`,
    `sherpa-onnx-linux-${cpu}/sherpa-onnx.node`,
  ]);
  expect(files.match(/completions\S*\/_?mote(\.fish)?$/gm)).toHaveLength(3);
  expect(files).not.toMatch(/(cuda|vulkan)[^/\n]*\.so|gitRelease\.bundle|\.d\.ts$/m);
});

it("installs, runs the demo and purges in a root that has no other package", async () => {
  const root = tempFolder();
  mkdirSync(join(root, "var/lib/dpkg"), { recursive: true });
  const options = [`--root=${root}`, "--log=/dev/null", "--force-script-chrootless,not-root"];
  const dpkg = (...args) => run("dpkg", [...options, ...args], { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
  await dpkg("--install", join(stick, `${ARCH}.deb`));
  const mote = join(root, "usr/bin/mote");
  const env = { MOTE_MODEL_DIR: models, MOTE_OFFLINE: "true" };
  const input = "turn on the kitchen light\nit's like a cave on the porch\n";
  expect(await run(mote, ["demo"], { env, input })).toBe("Turned on the Kitchen Light.\nTurned on the Porch Light.\n");

  await run(mote, ["service", "install", "--root", root]);
  await dpkg("--purge", "mote");
  expect(["usr/lib/mote", "etc/systemd/system/mote.service"].filter((path) => existsSync(join(root, path)))).toEqual(
    [],
  );
  expect(readdirSync(join(root, "var/lib/mote"))).toEqual(["config.json"]);
});

it("takes over a user's set-up, and serves its group and nobody else", async () => {
  const sh = await madeUpMachine(stick);
  const refusal = (script, user) => sh(`! ${script}`, user);
  expect(await sh(`dpkg -i ${DEB}`)).toContain("sudo mote service install");
  await sh(
    "mote config set LLM_LOCAL_MODEL ~/own.gguf; mote config set TAVILY_KEY sesame-1234; echo GGUF >own.gguf",
    "pi",
  );
  const token = await sh("mote config get WS_TOKEN", "pi");
  expect(await refusal("mote service install", "pi")).toContain("Run: sudo mote service install");
  await sh("mkdir clone; cp -r /usr/lib/mote/dist /usr/lib/mote/boards /usr/lib/mote/*.json clone", "pi");
  expect(await refusal("node /home/pi/clone/dist/mote.cjs service install")).toMatch(/could not read \/home.*\/opt/);

  const withoutSystemd = "mkdir bin; ln -s /bin/false bin/systemctl; ! PATH=$PWD/bin:$PATH mote service install";
  expect(await sh(withoutSystemd)).toMatch(/No systemd.*mote service unit/);
  expect(await sh("echo mine >notes.txt; ! mote bundle notes.txt")).toContain("exists");

  const install = () => sh("SUDO_USER=pi mote service install");
  expect(await install()).toMatch(/pi is now in the group mote.*Mote is running/s);
  expect(await sh("cat /var/cache/mote/models/own.gguf; mote config get LLM_LOCAL_MODEL")).toBe("GGUF\nown.gguf\n");
  expect(await sh("mote config get WS_TOKEN", "pi")).toBe(token);
  expect(await sh("mote service status", "pi")).toMatch(/active \(running\).*listening on 127.0.0.1/s);
  expect(await sh("mote ask 'what is 6 times 7?'; echo /help | mote chat", "pi")).toContain("42");
  expect(await sh("mote config set LOOP_STEPS_MAX 5; mote config get LOOP_STEPS_MAX", "pi")).toMatch(/now uses.*\n5\n/);
  expect(await refusal("mote skill add 'my skill.md'", "pi")).toContain("Run: sudo mote skill add 'my skill.md'");
  expect(await refusal("mote knowledge add own.gguf", "pi")).toContain("sudo cp -r own.gguf");
  expect(await refusal("mote ask hello", "guest")).toContain("sudo usermod -aG mote guest");
  for (const user of ["pi", "guest"])
    expect(await refusal("grep -rs sesame /var/lib/mote /etc/systemd", user)).toBe("");

  await sh("printf '# Tea\\n\\nBrew it.\\n' >tea.md; mote skill add tea.md; mote config set LLM_LOCAL_MODEL none");
  expect(await sh("mote config set CAMERA /dev/video0", "pi")).toContain("sudo mote service install");
  expect(await sh("mote doctor")).toMatch(/warn +service +.*sudo mote service install/);
  await install();
  expect(await sh("mote doctor; mote config get LOOP_STEPS_MAX")).toMatch(/ok +service.*\n5\n$/s);
  expect(await sh("find /var/lib/mote /var/cache/mote ! -user mote")).toBe("");

  await sh("systemctl reload mote");
  await soon(async () => expect(await sh("cat /run/log")).toContain("reloaded"));
  const fed = async () => Number(await sh("grep -c WATCHDOG=1 /run/notified"));
  await soon(async () => expect(await fed()).toBeGreaterThan(1));
  await sh("kill -STOP $(cat /run/mote.pid); sleep 1");
  const whenHung = await fed();
  await sh("sleep 1");
  expect(await fed()).toBe(whenHung);
  await sh("kill -CONT $(cat /run/mote.pid)");
  await soon(async () => expect(await fed()).toBeGreaterThan(whenHung));

  const before = await sh("cat /run/mote.pid");
  expect(await sh(`dpkg -i ${DEB} >/dev/null; systemctl is-active mote; cat /run/mote.pid`)).not.toBe(before);
  await sh("systemctl stop mote");
  expect(await refusal("mote ask hello", "pi")).toContain("sudo systemctl start mote");
  expect(await sh("mote service uninstall; cat /var/lib/mote/config.json")).toContain("sesame-1234");
  await sh(`echo 'Object.defineProperty(process.versions, "node", { value: "18.19.0" })' >old.cjs`);
  const configure = "NODE_OPTIONS='-r /root/old.cjs' /var/lib/dpkg/info/mote.postinst configure";
  expect(await sh(configure)).toMatch(/this is 18.19.0.*apt install nodejs/s);
  await sh("rm -r /run/systemd; dpkg --remove mote; dpkg --purge mote; test ! -e /usr/lib/mote");
});

it("installs a bundle with only loopback, and answers from its models on a read-only root", async () => {
  const sh = await madeUpMachine(stick);
  expect(await sh("ip -brief link show up")).toMatch(/^lo .*\n$/);
  await sh("tar -xf /media/stick/bundle.tar; sh mote-bundle/install.sh; rm -r mote-bundle");

  expect(await sh("grep Seccomp: /proc/$(cat /run/mote.pid)/status")).toMatch(/2/);
  const answer = JSON.parse(await sh("mote ask 'what is the capital of France?' --json 2>/dev/null"));
  expect(answer).toMatchObject({ tier: "local", content: expect.stringContaining("Paris") });
  expect(await sh(`mote tools call run_code '{"code":"6 * 7"}' --yes`)).toContain("42");
  const spoken = "mote voice say 'What time is it?' --out said.wav; mote voice ask said.wav --json";
  expect(await sh(spoken)).toMatch(/"transcript":"what time is it/i);
  expect(await sh("! mote model pull smollm2-1.7b")).toMatch(/OFFLINE is on.*smollm2-1.7b/);
  expect(await sh("find /var/cache/mote -type f")).toBe("");
});

it("refuses a damaged bundle, and makes of a sound one an image whose clones share no key, token or id", async () => {
  const [home, cwd] = [tempFolder(), tempFolder()];
  const env = { MOTE_HOME: home, PATH: `${process.env.PATH}:/usr/sbin` };
  const sh = (script) => run("sh", ["-ec", `exec 2>&1; ${script}`], { cwd, env });
  writeFileSync(join(home, "config.json"), JSON.stringify({ WS_TLS: true, WS_TOKEN: "the-builders-own-token" }));
  await sh(`${MOTE} tools list; tar -xf ${stick}/bundle.tar --exclude 'models/*'`);
  // Without the models, which have had their test and take most of the time.
  await sh("sed -i '/  models/d' mote-bundle/SHA256SUMS; mkdir image; echo >>mote-bundle/settings");
  expect(await sh("! sh mote-bundle/install.sh --root image")).toMatch(/settings: FAILED.*nothing was changed/s);
  expect(readdirSync(join(cwd, "image"))).toEqual([]);
  await sh("truncate -s -1 mote-bundle/settings; sh mote-bundle/install.sh --root image");
  expect(readdirSync(join(cwd, "image/var/lib/mote"))).toEqual(["config.json"]);

  writeFileSync(
    join(cwd, "first-start"),
    `ip link set lo up; mote=$PWD/image/usr/bin/mote; export MOTE_HOME=$PWD/$1 MOTE_HUB_URL=ws://127.0.0.1:1
    cd $1; $mote run 2>/dev/null &
    for _ in $(seq 600); do [ -e node.json ] && [ -e tls.json ] && break; sleep 0.1; done
    $mote config get WS_TOKEN 2>/dev/null; kill $!; wait; cat identity.json tls.json node.json`,
  );
  await sh("cp -r image/var/lib/mote a; cp -r image/var/lib/mote b");
  const clones = await Promise.all(["a", "b"].map((name) => sh(`unshare -rn sh -e first-start ${name}`)));
  const [first, second] = clones.map((made) => made.match(/^[\w-]{12,}$|(?<=: ?")[^"]{12,}/gm));
  expect(first.length).toBeGreaterThanOrEqual(6);
  expect(first.filter((value) => second.includes(value))).toEqual([]);
});
