import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { Mpd } from "../../tools/music/mpd.js";
import { freePort } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const PASSWORD = 'p w"d';
const ODD = `odd/it's "a" back\\slash é.wav`;

function chunk(id, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = Buffer.alloc(4);
  size.writeUInt32LE(body.length);
  return Buffer.concat([Buffer.from(id), size, body, Buffer.alloc(body.length % 2)]);
}

/** Ninety seconds of silence, at 8 kHz in 16-bit mono, with ID3 tags. */
function wav(tags = {}) {
  const format = Buffer.from("01000100401f0000803e000002001000", "hex");
  const frames = Object.entries(tags).map(
    ([id, text]) => `${id}\0\0\0${String.fromCharCode(text.length + 1)}\0\0\0${text}`,
  );
  const id3 = `ID3\x03\0\0\0\0\0${String.fromCharCode(frames.join("").length)}${frames.join("")}`;
  const tagged = frames.length > 0 ? [chunk("id3 ", id3)] : [];
  return chunk("RIFF", "WAVE", chunk("fmt ", format), chunk("data", Buffer.alloc(90 * 16_000)), ...tagged);
}

const folder = mkdtempSync(join(tmpdir(), "mote-mpd-"));
let daemon;
let url;

const direct = (...commands) =>
  Mpd.session(new URL(url), AbortSignal.timeout(5000), async (mpd) => Object.fromEntries(await mpd.send(...commands)));

beforeAll(async () => {
  const songs = {
    "tides/1.wav": wav({ TIT2: "Low Tide Again", TPE1: "Harbour Band" }),
    "tides/2.wav": wav({ TIT2: "Low Tide", TPE1: "Harbour Band" }),
    "rain.wav": wav(),
    [ODD]: wav(),
  };
  for (const [path, bytes] of Object.entries(songs)) {
    mkdirSync(dirname(join(folder, "music", path)), { recursive: true });
    writeFileSync(join(folder, "music", path), bytes);
  }
  const port = await freePort();
  const config = `music_directory "${folder}/music"
db_file "${folder}/db"
bind_to_address "127.0.0.1"
port "${port}"
zeroconf_enabled "no"
password ${JSON.stringify(`${PASSWORD}@read,add,control`)}
audio_output {
type "null"
name "null"
mixer_type "software"
}
`;
  writeFileSync(join(folder, "mpd.conf"), config);
  daemon = spawn("mpd", ["--no-daemon", "--stderr", join(folder, "mpd.conf")], { stdio: "ignore" });
  await once(daemon, "spawn");
  url = `mpd://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`;
  await vi.waitFor(async () => expect((await direct(["stats"])).songs).toBe("4"), { timeout: 60_000, interval: 200 });
});

afterAll(() => {
  daemon?.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true });
});

async function player() {
  await direct(["clear"], ["clearerror"]);
  const mote = await startMote({ MPD_URL: url });
  const ask = async (name, args) => {
    const { outcome, text } = await mote.call(name, args, { role: "member" });
    return `${outcome}: ${text}`;
  };
  return { ...mote, ask };
}

it("searches tags and paths, with exact quoting", async () => {
  const { ask } = await player();
  expect(await ask("music_search", { keyword: "again HARBOUR" })).toBe(
    'done: Found 1 song:\n"Low Tide Again" by Harbour Band (tides/1.wav)',
  );
  expect(await ask("music_search", { keyword: `it's "a" back\\slash é` })).toContain(`(${ODD})`);
  expect(await ask("music_search", { keyword: 'x")\nclear' })).toContain("Nothing in the music library");
  expect(await ask("music_play", { url: ODD })).toMatch(/^done: Playing/);
  expect(await ask("music_play", { url: 'rain.wav"\nclear\nadd "rain.wav' })).toMatch(/^failed/);
  expect((await direct(["currentsong"])).file).toBe(ODD);
});

it("plays by words, and reports the player after each control", async () => {
  const { ask, call } = await player();
  expect(await ask("music_play")).toContain("The queue is empty");
  expect(await ask("music_resume")).toBe("failed: The music is stopped, and the queue is empty.");
  expect(await ask("music_play", { query: "low tide" })).toMatch(/^done: Playing "Low Tide" by Harbour Band/);
  expect(await ask("music_next")).toMatch(/^done: Playing "Low Tide Again"/);
  expect(await ask("music_previous")).toMatch(/^done: Playing "Low Tide"/);
  expect(await call("music_pause")).toMatchObject({ outcome: "done", undo: [{ name: "music_resume" }] });
  expect((await direct(["status"])).state).toBe("pause");
  expect(await ask("music_seek", { position_ms: 65_000 })).toMatch(/^done: Paused .*, at 1:05 of 1:30\.$/);
  expect(await ask("music_seek", { position_ms: 100_000 })).toMatch(/^failed.*only 90 s/);
  expect(await ask("music_set_volume", { volume: 35 })).toBe("done: The volume is 35%.");
  expect(await ask("music_set_volume", { by: -15 })).toBe("done: The volume is 20%.");
  expect(await ask("music_set_volume", { by: 15 })).toBe("done: The volume is 35%.");
  expect(await ask("music_resume")).toMatch(/^done: Playing .*, at 1:0\d/);
  expect(await ask("music_status")).toMatch(/^done: Playing "Low Tide".* The volume is 35%\.$/);
  expect(await ask("music_stop")).toBe("done: The music is stopped.");
  expect(await ask("music_next")).toMatch(/^failed.*Not playing/);
  expect(await ask("music_play", { query: "some music" })).toMatch(/^done: Playing "Low Tide"/);
  expect(await ask("music_play", { query: "play some music" })).toMatch(/^done: Playing "Low Tide"/);
  expect(await ask("music_play", { url: "something by the harbour band" })).toMatch(/^done: Playing "Low Tide Again"/);
});

it("takes openvela's arguments, and keeps the queue when the new one is rejected", async () => {
  const { ask } = await player();
  const extras = { options: "", format: "wav", sample_rate: 8000, channels: 1 };
  expect(await ask("music_play", { url: "tides", autostart: false, ...extras })).toBe(
    "done: The queue has 2 songs. Nothing was started.",
  );
  expect(await ask("music_play", { url: "rain.wav", start_position_ms: 30_000 })).toMatch(/^done: .*"rain", at 0:3\d/);
  expect(await ask("music_play", { url: "ain.wav" })).toMatch(/^failed/);
  expect(await ask("music_play", { query: "polka" })).toMatch(/^failed.*Nothing/);
  expect(await direct(["status"])).toMatchObject({ state: "play", playlistlength: "1" });
});

it("plays a stream for an owner only, says when it fails, and shows no token", async () => {
  const { ask, call, folder: data } = await player();
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    if (request.url.startsWith("/live")) response.writeHead(200, { "content-type": "audio/wav" }).end(wav());
    else setTimeout(() => response.writeHead(404).end(), 300);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}`;
  expect(await ask("music_play", { url: `${base}/live.wav` })).toMatch(/^refused/);
  expect(requests).toEqual([]);
  expect(await call("music_play", { url: `${base}/live.wav?t=s3cret` })).toMatchObject({
    outcome: "done",
    untrusted: true,
  });
  expect(await ask("music_status")).toMatch(/Playing "127\.0\.0\.1:\d+"/);
  const dead = await call("music_play", { url: `${base}/gone.wav?t=s3cret` });
  expect(dead).toMatchObject({ outcome: "failed", text: expect.stringContaining("404") });
  expect(readFileSync(join(data, "journal.jsonl"), "utf8")).not.toContain("s3cret");
});

it("names the fix for a wrong password and for a daemon that is down", async () => {
  const faults = {
    [url.replace(/:[^:]*@/, ":wrong@")]: "Check the password in MPD_URL",
    [url.replace(/:[^:]*@/, "")]: "Check the password in MPD_URL",
    [`mpd://127.0.0.1:${await freePort()}`]: "ECONNREFUSED",
  };
  for (const [MPD_URL, fault] of Object.entries(faults)) {
    const { call } = await startMote({ MPD_URL });
    expect(await call("music_pause")).toMatchObject({ outcome: "failed", text: expect.stringContaining(fault) });
  }
});
