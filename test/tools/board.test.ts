import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { splitTerse } from "../../tools/board/wifi.js";
import { quote } from "../../tools/music/mpd.js";
import { tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

vi.mock("node:os", async (original) => ({
  ...(await original()),
  networkInterfaces: () => ({
    eth0: [
      { address: "192.168.1.20", mac: "dc:a6:32:00:00:01" },
      { address: "fe80::1", mac: "dc:a6:32:00:00:01" },
    ],
    wlan0: [{ address: "10.0.0.9", mac: "02:00:00:00:00:99" }],
  }),
}));

afterEach(() => vi.unstubAllEnvs());

function put(folder, files, mode = 0o644) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode });
  }
}

/** A made-up board. Its PATH holds only the given scripts, which note their arguments. */
async function board({ files = {}, programs = {}, ...settings } = {}) {
  const [root, bin] = [tempFolder(), tempFolder()];
  const install = (name, script) =>
    put(bin, { [name]: `#!/bin/sh\nprintf '%s\\n' "$@" > "$0.args"\n${script}\n` }, 0o755);
  put(root, files);
  for (const [name, script] of Object.entries(programs)) install(name, script);
  vi.stubEnv("PATH", bin);
  const mote = await startMote({ SYSTEM_ROOT: root, TOOL_RATE_MAX: 99, ...settings });
  const ask = async (...call) => (await mote.call(...call)).text;
  const argsOf = (name) =>
    readFileSync(join(bin, `${name}.args`), "utf8")
      .trimEnd()
      .split("\n");
  return { ...mote, root, bin, ask, argsOf, install, workspace: join(mote.folder, "workspace") };
}

const prints = (...lines) => `printf '%s\\n' ${lines.map((line) => `'${line}'`).join(" ")}`;

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

describe("readings", () => {
  it("tells a member about the CPU, the memory and the disks", async () => {
    const { ask, root } = await board({
      files: {
        "proc/stat": "cpu  100 0 100 800 0 0 0 0 0 0\ncpu0 1\ncpu1 1\n",
        "proc/loadavg": "0.52 0.40 0.31 1/200 99\n",
        "proc/uptime": "90125.4 1.0\n",
        "proc/meminfo": "MemTotal: 2097152 kB\nMemAvailable: 524288 kB\nSwapTotal: 102400 kB\nSwapFree: 92160 kB\n",
        "proc/mounts": "/dev/sda1 /same\\040disk ext4 rw 0 0\n/dev/sdb1 /gone ext4 rw 0 0\n",
        "same disk/file": "",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": "1500000\n",
      },
    });
    const member = { role: "member" };
    expect(await ask("get_memory", {}, member)).toBe(
      "512 MB of 2.0 GB of memory is available (75% used). 10 MB of 100 MB of swap is in use.",
    );
    expect(await ask("get_disk", {}, member)).toMatch(
      /^The system disk has [\d.]+ .B free of [\d.]+ .B \(\d+% used\)\.$/,
    );
    const real = globalThis.setTimeout;
    const timers = vi.spyOn(globalThis, "setTimeout").mockImplementation((callback, delayMs) => {
      if (delayMs !== 200) return real(callback, delayMs);
      put(root, { "proc/stat": "cpu  120 0 105 870 5 0 0 0 20 0\ncpu0 1\ncpu1 1\n" });
      return real(callback, 0);
    });
    onTestFinished(() => timers.mockRestore());
    expect(await ask("get_cpu", {}, member)).toBe(
      "The CPU is 25% busy. The load over 1, 5 and 15 minutes is 0.52, 0.40 and 0.31. There are 2 cores. " +
        "The clock is at 1500 MHz. The board has been up for 1 day, 1 hour and 2 minutes.",
    );
  });

  it("makes up no figure for files that are missing or garbled", async () => {
    const garbled = ["proc/stat", "proc/loadavg", "proc/meminfo", "sys/class/thermal/thermal_zone0/temp"];
    const { ask, call } = await board({ files: Object.fromEntries(garbled.map((path) => [path, "oops\n"])) });
    for (const name of ["get_cpu", "get_memory", "get_network"]) {
      expect(await call(name, {})).toMatchObject({ outcome: "failed", text: expect.stringContaining("SYSTEM_ROOT") });
    }
    expect(await ask("get_cpu_temperature")).toMatch(/^This board has no temperature sensor\D*$/);
    expect(await ask("get_battery")).toBe("This board reports no battery.");
    expect(await ask("wifi_scan")).toMatch(/nmcli could not be started.*installed/);
    expect(await ask("service_status")).toMatch(/systemctl could not be started/);
  });

  it("finds the CPU's sensor among others, and decodes throttling", async () => {
    const { ask, root } = await board({
      files: { "sys/class/hwmon/hwmon0/name": "nvme", "sys/class/hwmon/hwmon0/temp1_input": "70000" },
      programs: { vcgencmd: prints("throttled=0x0") },
    });
    expect(await ask("get_cpu_temperature")).toBe(
      "No sensor on this board is marked as the CPU's, but nvme reads 70.0 °C. " +
        "There has been no throttling or under-voltage since boot.",
    );
    put(root, {
      "sys/class/thermal/thermal_zone0/type": "cpu-thermal\n",
      "sys/class/thermal/thermal_zone0/temp": "48312\n",
      "sys/devices/platform/soc/soc:firmware/get_throttled": "d0004\n",
    });
    expect(await ask("get_cpu_temperature")).toBe(
      "The CPU is at 48.3 °C. Right now the firmware reports throttling. Earlier since boot it reported " +
        "under-voltage and the soft temperature limit. Check the power supply and its cable.",
    );
  });

  it("reads the board's battery and not a mouse's", async () => {
    const { ask, root } = await board();
    put(join(root, "sys/class/power_supply"), {
      ...{ "BAT0/type": "Battery", "BAT0/charge_now": "30", "BAT0/charge_full": "40", "BAT0/status": "Charging" },
      ...{ "hid/type": "Battery", "hid/scope": "Device", "hid/capacity": "5", "AC/type": "Mains", "AC/online": "1" },
    });
    expect(await ask("get_battery")).toBe("The battery is at 75% and is charging. External power is connected.");
  });
});

describe("the network", () => {
  const NETWORKS = prints(
    "Warning: nmcli (1.42) and NetworkManager (1.44) versions differ.",
    "*:Caf\\:é\\\\:61:WPA2:AA\\:00\\:00\\:00\\:00\\:01",
    " :Caf\\:é\\\\:70:WPA2:AA\\:00\\:00\\:00\\:00\\:02",
    " ::99:WPA2:AA\\:00\\:00\\:00\\:00\\:03",
    " :--ask:80::AA\\:00\\:00\\:00\\:00\\:04",
  );

  it("splits any terse line back into its fields", () => {
    const field = fc.string({ unit: fc.constantFrom(":", "\\", "a", " ", "é") });
    const roundTrip = fc.property(fc.array(field, { minLength: 1 }), (fields) => {
      expect(splitTerse(fields.map((each) => each.replace(/[:\\]/g, "\\$&")).join(":"))).toEqual(fields);
    });
    fc.assert(roundTrip, { seed: 6 });
  });

  it("gives interfaces, the best route and Wi-Fi, and no address of another machine's interface", async () => {
    const { ask, call } = await board({
      files: {
        ...{ "sys/class/net/eth0/operstate": "up", "sys/class/net/eth0/address": "dc:a6:32:00:00:01" },
        ...{ "sys/class/net/wlan0/operstate": "up", "sys/class/net/wlan0/address": "dc:a6:32:00:00:02" },
        "proc/net/route":
          "Iface\nwlan0 00000000 0100000A 0003 0 0 600 00000000\neth0 00000000 0101A8C0 0003 0 0 100 00000000",
      },
      programs: { nmcli: NETWORKS },
    });
    expect(await ask("get_network")).toBe(
      "eth0 is up, at 192.168.1.20. wlan0 is up. The default route is through 192.168.1.1 on eth0. " +
        'Wi-Fi is connected to "Caf:é\\", signal 61%.',
    );
    expect(await call("wifi_scan")).toMatchObject({
      untrusted: true,
      text: 'Found 2 Wi-Fi networks:\n"--ask": signal 80%, open\n"Caf:é\\": signal 70%, WPA2, connected',
    });
  });

  it("joins only with approval, with the password on stdin and nowhere else", async () => {
    const { call, install, argsOf, folder, log } = await board();
    const args = { ssid: "Home net", password: "s3cret pass" };
    install("nmcli", 'read -r key; echo "Password: $key"; [ "$key" = "s3cret pass" ] || exit 4');
    const results = [
      await call("wifi_connect", args, { approve: false }),
      await call("wifi_connect", args, { role: "member" }),
      await call("wifi_connect", { ...args, password: "s3cret\npass" }),
      await call("wifi_connect", { ...args, password: "s3cret typo" }),
      await call("wifi_connect", args),
    ];
    expect(results.map(({ outcome }) => outcome)).toEqual(["refused", "refused", "refused", "failed", "done"]);
    expect(argsOf("nmcli")).toEqual(["--ask", "--wait", "27", "device", "wifi", "connect", "Home net"]);
    const shown = results.flatMap(({ text, proposal }) => [text, proposal?.summary]);
    expect([...shown, ...log, readFileSync(join(folder, "journal.jsonl"))].join()).not.toContain("s3cret");
    install("nmcli", "exit 3");
    expect((await call("wifi_connect", args)).outcome).toBe("unknown");
    install("nmcli", prints("Error: Connection activation failed."));
    expect((await call("wifi_connect", args)).outcome).toBe("failed");
  });

  it("never hands nmcli a name that it would take for an option", async () => {
    const { ask, argsOf } = await board({ programs: { nmcli: NETWORKS } });
    expect(await ask("wifi_connect", { ssid: "--ask" })).toBe('Connected to "--ask".');
    expect(argsOf("nmcli").at(-1)).toBe("AA:00:00:00:00:04");
    expect(await ask("wifi_connect", { ssid: "help" })).toContain('No network named "help"');
  });
});

describe("services", () => {
  it("reports one unit, or the failed ones", async () => {
    const { ask, install, argsOf } = await board();
    install("systemctl", prints("a.service loaded failed failed A thing", "b.mount loaded failed failed B"));
    expect(await ask("service_status")).toBe("2 units failed: a.service and b.mount.");
    install("systemctl", prints("Id=a.service", "ActiveState=failed", "Result=exit-code", "ExecMainStatus=2"));
    expect(await ask("service_status", { unit: "a" })).toBe(
      "a.service has failed. Its last run ended with exit-code 2.",
    );
    install("systemctl", prints("LoadState=not-found", "ActiveState=inactive"));
    expect(await ask("service_status", { unit: "-Hx" })).toContain("no service named -Hx");
    expect(argsOf("systemctl").slice(-2)).toEqual(["--", "-Hx"]);
    install("systemctl", "echo Failed to connect to bus >&2; exit 1");
    expect(await ask("service_status")).toContain("Failed to connect to bus");
  });

  it("gives logs to owners only, as untrusted text", async () => {
    const { ask, call, install, argsOf } = await board({ programs: { journalctl: prints("one", "two") } });
    expect(await call("service_logs", { unit: "-f", lines: 2 })).toMatchObject({ text: "one\ntwo", untrusted: true });
    expect(argsOf("journalctl").slice(0, 2)).toEqual(["--unit=-f", "--lines=2"]);
    expect((await call("service_logs", { unit: "a" }, { role: "member" })).outcome).toBe("refused");
    expect((await call("service_logs", { unit: "*" })).outcome).toBe("refused");
    install("journalctl", prints("Hint: You are currently not seeing messages from other users", "-- No entries --"));
    expect(await ask("service_logs", { unit: "a" })).toContain("systemd-journal");
  });
});

describe("the camera", () => {
  const JPEG = Buffer.from("ffd8ffe0", "hex");
  const SHOOT = "for file; do :; done; printf '\\377\\330\\377\\340' > \"$file\"";

  it("falls back to the older program, and keeps the newest photos and the user's own", async () => {
    const { ask, call, install, argsOf, workspace } = await board({ CAMERA: "rpicam" });
    expect(await ask("camera_capture")).toContain("needs rpicam-still or libcamera-still");
    install("libcamera-still", SHOOT);
    const old = Array.from({ length: 20 }, (_, n) => [`capture-0000${n + 10}.jpg`, JPEG]);
    put(join(workspace, "photos"), { ...Object.fromEntries(old), "cat.jpg": JPEG });
    expect(await ask("camera_capture", { resolution: "low" })).toBe("Saved the photo as photos/capture-000030.jpg.");
    expect(argsOf("libcamera-still").join(" ")).toContain("--width 640 --height 480");
    const kept = readdirSync(join(workspace, "photos")).sort();
    expect([kept.length, kept[0], kept.at(-1)]).toEqual([21, "capture-000011.jpg", "cat.jpg"]);
    expect((await call("camera_capture", {}, { role: "member" })).outcome).toBe("refused");
  });

  it("keeps nothing when the program takes no photo, whatever its status", async () => {
    const { ask, workspace } = await board({ CAMERA: "/dev/video9", programs: { fswebcam: prints("No such device") } });
    expect(await ask("camera_capture")).toMatch(/failed.*No such device/);
    expect(existsSync(join(workspace, "photos"))).toBe(false);
  });

  it("logs in to a snapshot URL, and keeps the photo when the model fails", async () => {
    const login = `Basic ${btoa("admin:p@ss word")}`;
    let body = JPEG;
    const server = createHttpServer((request, response) =>
      response.writeHead(request.headers.authorization === login ? 200 : 401, { connection: "close" }).end(body),
    );
    const { ask, call, runtime } = await board({ CAMERA: `http://admin:p%40ss%20word@${await listen(server)}/snap` });
    const see = vi.spyOn(runtime.models, "see").mockRejectedValueOnce(new Error("No vision model."));
    expect(await ask("camera_capture", { prompt: "Who?" })).toBe(
      "Saved the photo as photos/capture-000001.jpg, but could not ask about it. No vision model.",
    );
    see.mockResolvedValue("A cat.");
    expect(await call("analyze_image", { prompt: "Who?" })).toMatchObject({ text: "A cat.", untrusted: true });
    expect(see).toHaveBeenLastCalledWith({ bytes: JPEG, type: "image/jpeg" }, "Who?", expect.anything());
    expect(await call("camera_capture", { prompt: "Who?" })).toMatchObject({ outcome: "done", untrusted: true });
    body = Buffer.from("<html>");
    expect(await ask("camera_capture")).toContain("is not a JPEG");
  });

  it("shows the model only pictures of a bounded size from the workspace", async () => {
    const { ask, workspace } = await board();
    put(workspace, { "text.jpg": "words", "huge.jpg": JPEG });
    truncateSync(join(workspace, "huge.jpg"), 9 * 2 ** 20);
    const faults = {
      "text.jpg": "not a JPEG",
      "huge.jpg": "8 MB",
      "../a.jpg": "outside",
      b: "missing",
      "": "No photo",
    };
    for (const [image_path, fault] of Object.entries(faults)) {
      expect(await ask("analyze_image", { image_path })).toContain(fault);
    }
    expect(await ask("camera_capture")).toContain("Set CAMERA");
  });
});

describe("the link to MPD", () => {
  it("quotes any text as one argument on one line, or refuses it", () => {
    const text = fc.string({ unit: fc.constantFrom('"', "\\", "'", " ", "a", "é", "\n") });
    const isExact = fc.property(text, (each) => {
      if (each.includes("\n")) expect(() => quote(each)).toThrow("one line");
      else expect(JSON.parse(quote(each))).toBe(each);
    });
    fc.assert(isExact, { seed: 6 });
  });

  it("bounds a flood, and does not guess the outcome when the link drops", async () => {
    let answer;
    const server = createServer((socket) => {
      socket.on("error", () => {}).write("OK MPD 0.23.5\n");
      socket.on("data", (line) => answer(socket, String(line)));
    });
    const { ask, call } = await board({ MPD_URL: `mpd://${await listen(server)}` });
    answer = (socket) => socket.write("a: b\n".repeat(200_000));
    expect(await ask("music_status")).toContain("too long");
    answer = (socket, line) => (line === "stop\n" ? socket.destroy() : socket.write("state: play\nOK\n"));
    expect((await call("music_stop")).outcome).toBe("unknown");
    answer = (socket) => socket.write("state: play\naudio: 44100:16:2\nfile: a.wav\nOK\n");
    expect(await call("music_stop")).toMatchObject({ outcome: "failed", text: 'Playing "a".' });
  });
});
