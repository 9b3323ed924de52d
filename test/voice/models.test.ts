import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { fetchSpeechModels } from "../../src/voice/models/fetch.js";
import { vadFile, voiceFiles, whisperFiles } from "../../src/voice/models/locate.js";
import { field, intField, isWholeOnnx } from "../../src/voice/models/protobuf.js";
import { Weights } from "../../src/voice/models/weights.js";

const root = fs.mkdtempSync(join(tmpdir(), "mote-speech-"));
afterAll(() => fs.rmSync(root, { recursive: true }));

const ONNX = Buffer.concat([intField(1, 8), field(7, Buffer.alloc(300_000, 1)), field(8, intField(2, 17))]);
const CARD = JSON.stringify({
  audio: { sample_rate: 16_000 },
  espeak: { voice: "pt" },
  inference: { length_scale: 1.2 },
  phoneme_id_map: { _: [0], "^": [1], $: [2], " ": [3], aɪ: [4], "\n": [5] },
});

function folderOf(files: Record<string, string | Buffer> = {}) {
  const folder = fs.mkdtempSync(join(root, "f"));
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(folder, name), content);
  return folder;
}

function configOf(settings = {}) {
  const unset = { STT_MODEL: "", TTS_VOICE: "", PROXY_URL: "", MODEL_HUB_URL: "http://127.0.0.1:1" };
  return { STT: "volcengine", TTS: "builtin", MODEL_DIR: folderOf(), ...unset, ...settings } as never;
}

function setUp(config: never, onStatus = (_: string) => {}, signal = new AbortController().signal) {
  return fetchSpeechModels(config, { onStatus, signal });
}

async function hubWithVoice() {
  const hub = { stalls: false, sent: ONNX, starts: [] as number[] };
  const server = createServer(({ url = "", method, headers }, response) => {
    const path = decodeURI(url).replace("/rhasspy/piper-voices/resolve/main/pt/pt_PT/tugão/medium/", "");
    if (path.startsWith("/")) return void response.writeHead(404).end();
    if (path.endsWith(".json")) return void response.setHeader("content-length", Buffer.byteLength(CARD)).end(CARD);
    const etag = createHash("sha256").update(ONNX).digest("hex");
    if (method === "HEAD") return void response.writeHead(200, { etag, "content-length": ONNX.length }).end();
    const start = Number(/\d+/.exec(headers.range ?? "0"));
    hub.starts.push(start);
    response.writeHead(206, { "content-range": `bytes ${start}-${ONNX.length - 1}/${ONNX.length}` });
    if (hub.stalls) response.write(hub.sent.subarray(0, 40_000));
    else response.end(hub.sent.subarray(start));
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close().closeAllConnections());
  const MODEL_HUB_URL = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  return { hub, MODEL_HUB_URL, config: configOf({ MODEL_HUB_URL, TTS_VOICE: "pt_PT-tugão-medium" }) };
}

test("an absent model names the fix", () => {
  expect(() => whisperFiles(configOf())).toThrow(/whisper-base.*mote voice setup/);
  expect(() => voiceFiles(configOf())).toThrow(/ljspeech.*mote voice setup/);
  expect(() => whisperFiles(configOf({ STT_MODEL: "whisper-bsae" }))).toThrow(/STT_MODEL.*whisper-tiny/);
  expect(() => voiceFiles(configOf({ TTS_VOICE: "john" }))).toThrow(/TTS_VOICE/);
  expect(isWholeOnnx(vadFile())).toBe(true);
});

test("a folder with an export is used in place, int8 first", () => {
  const names = ["b-encoder.onnx", "b-encoder.int8.onnx", "b-decoder.onnx", "b-tokens.txt"];
  const STT_MODEL = folderOf(Object.fromEntries(names.map((name) => [name, ONNX])));
  const [, encoder, decoder, tokens] = names.map((name) => join(STT_MODEL, name));
  expect(whisperFiles(configOf({ STT_MODEL }))).toEqual({ encoder, decoder, tokens });
});

test("a voice file is prepared in a copy, and again if the copy is damaged", () => {
  const TTS_VOICE = join(folderOf({ "v.onnx": ONNX, "v.onnx.json": `\uFEFF${CARD}` }), "v.onnx");
  const config = configOf({ TTS_VOICE });
  const voice = voiceFiles(config);
  expect(voice).toMatchObject({ espeakVoice: "pt", rate: 16_000, lengthScale: 1.2 });
  expect(fs.readFileSync(voice.tokens, "utf8")).toBe("_ 0\n^ 1\n$ 2\n  3\n");
  fs.truncateSync(voice.model, ONNX.length);
  expect(fs.readFileSync(voiceFiles(config).model).includes("sample_rate")).toBe(true);
  expect(fs.statSync(TTS_VOICE).size).toBe(ONNX.length);
  fs.truncateSync(TTS_VOICE, 1000);
  expect(() => voiceFiles(config)).toThrow(/cut short/);
});

test("no part of a model passes for the whole", () => {
  const path = join(folderOf(), "m.onnx");
  const cut = (length: number) => {
    fs.writeFileSync(path, ONNX.subarray(0, length));
    expect(isWholeOnnx(path)).toBe(false);
  };
  fc.assert(fc.property(fc.nat(ONNX.length - 1), cut), { seed: 1, numRuns: 30, examples: [[0], [ONNX.length - 4]] });
});

test("a stopped download is no voice, resumes, and is not fetched twice", async () => {
  const { hub, config } = await hubWithVoice();
  const stop = new AbortController();
  hub.stalls = true;
  const onStatus = (text: string) => void (text.includes("10%") && stop.abort(new Error("stopped")));
  await expect(setUp(config, onStatus, stop.signal)).rejects.toThrow(/^stopped$/);
  expect(() => voiceFiles(config)).toThrow(/mote voice setup/);
  hub.stalls = false;
  await setUp(config);
  await setUp(config);
  expect(hub.starts).toEqual([0, expect.toSatisfy((start: number) => start >= 30_000)]);
  expect(voiceFiles(config).rate).toBe(16_000);
});

test("a wrong checksum or an unknown voice is reported", async () => {
  const { hub, config, MODEL_HUB_URL } = await hubWithVoice();
  hub.sent = Buffer.from(ONNX).fill(2, 100, 101);
  await expect(setUp(config)).rejects.toThrow(/checksum/);
  expect(() => voiceFiles(config)).toThrow(/mote voice setup/);
  await expect(setUp(configOf({ MODEL_HUB_URL }))).rejects.toThrow(/Cannot get en_US-ljspeech-medium.*404/);
});

test("a checkpoint of another kind is refused", async () => {
  const STT_MODEL = folderOf({ "model.safetensors": "x", "config.json": '{"model_type":"bert"}' });
  await expect(setUp(configOf({ STT: "builtin", STT_MODEL }))).rejects.toThrow(/config\.json.*model_type/);
});

test("each row of a matrix gets its own scale, and becomes a column", async () => {
  const header = Buffer.from(JSON.stringify({ "model.w": { dtype: "F32", shape: [3, 2], data_offsets: [0, 24] } }));
  const parts = [BigUint64Array.of(BigInt(header.length)), header, Float32Array.of(63, -3.6, 20, -126, 0, 0)];
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part.buffer, part.byteOffset, part.byteLength)));
  const file = await open(join(folderOf({ w: bytes }), "w"));
  onTestFinished(() => file.close());
  const scales = new Float32Array(3);
  expect([...(await (await Weights.read(file, "w")).int8("w", scales))]).toEqual([63, 10, 0, -4, -63, 0]);
  expect([...scales]).toEqual([1, 2, 1]);
});
