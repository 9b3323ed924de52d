/** Frames, packets, audio and model files. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as feishu from "../../../channels/apps/feishu-wire.js";
import { systemClock } from "../../../src/kernel/clock.js";
import { MoteError } from "../../../src/kernel/errors.js";
import { readFrame } from "../../../src/kernel/frames.js";
import { PacketClipper } from "../../../src/kernel/net/mqtt-clipper.js";
import { covers, isFilter, isTopic, overlaps, unshared } from "../../../src/kernel/net/topics.js";
import { isPublic } from "../../../src/kernel/net/web-guard.js";
import { decodePacket, encodePacket, PRECISIONS } from "../../../src/kernel/packet.js";
import { ggufBytes } from "../../../src/llm/local/gguf-file.js";
import { ModelError } from "../../../src/llm/model.js";
import { parseHeader } from "../../../src/llm/store/convert/safetensors.js";
import { parseReference } from "../../../src/llm/store/reference.js";
import { newsSchema } from "../../../src/mesh/lent-devices.js";
import { Link } from "../../../src/mesh/link.js";
import { connectSchema, invokeResultSchema, invokeSchema, plain } from "../../../src/mesh/protocol.js";
import { decodeWav, encodeWav } from "../../../src/voice/audio/wav.js";
import { field, intField, isWholeOnnx, metadata } from "../../../src/voice/models/protobuf.js";
import * as volcengine from "../../../src/voice/services/volcengine-wire.js";
import { EventReader, encodeEvent } from "../../../src/voice/wyoming/wire.js";
import { bytesOf, chunksOf, json, KB, latin1, piecesOf, type Rig, type Targets } from "./target.js";

const SAMPLES = Int16Array.from({ length: 16 }, (_, n) => n * 999);
const VECTORS = { model: "m", dimensions: 4, rows: [Float32Array.of(1, -1, 0.5, 0)] };
const CLIENT = { id: "node", mode: "node", displayName: "Shed" };
const LAMP = { id: "a001", kind: "light", name: "Lamp", verbs: ["on"], reports: ["value"] };

function readNodeFrame(text: string): unknown {
  const sent: unknown[] = [];
  const wire = { backlogBytes: 0, listen() {}, ping() {}, close() {}, send: (data: unknown) => sent.push(data) };
  const link = new Link(wire, { clock: systemClock });
  link.on("connect", connectSchema, ({ client }) => plain(client.displayName ?? ""));
  link.on("node.invoke.request", invokeSchema, () => {});
  link.on("node.invoke.result", invokeResultSchema, () => {});
  link.on("mote.devices", newsSchema, () => {});
  if (text.startsWith("\0")) link.takeBytes(Buffer.from(text));
  else link.frame(text);
  return [sent, link.endedBecause];
}

async function readWyoming(input: string): Promise<void> {
  async function* source(): AsyncGenerator<Buffer> {
    yield* chunksOf(bytesOf(input));
    throw new MoteError("unavailable", "The input has ended.");
  }
  const reader = new EventReader(source(), 1024 * KB);
  for (;;) await reader.read();
}

export default function wires({ folder }: Rig): Targets {
  const saved = (input: string): string => {
    writeFileSync(join(folder, "model"), bytesOf(input));
    return join(folder, "model");
  };
  return {
    "chat frames": {
      samples: json({ type: "message", content: "hello", chat_id: "c", id: 1, area: "Hall" }, { type: "cancel" }, "hi"),
      sizeMax: 4096 * KB,
      read: (text) => [true, false].map((lenient) => readFrame(text, { bytesMax: 64 * KB, defaultChat: "c", lenient })),
    },
    "node frames": {
      samples: json(
        { type: "req", id: "1", method: "connect", params: { minProtocol: 3, maxProtocol: 4, client: CLIENT } },
        { type: "req", id: 2, method: "node.invoke.result", params: { id: "7", ok: false, error: { code: "X" } } },
        { type: "event", event: "node.invoke.request", payload: { id: "7", command: "c", paramsJSON: "{}" } },
        { type: "event", event: "mote.devices", payload: { ids: ["a001"], described: [LAMP], readings: [LAMP] } },
        { type: "res", id: "1", ok: true, payload: {} },
      ).concat("\x001\0bytes"),
      sizeMax: 512 * KB,
      read: readNodeFrame,
    },
    "MQTT packets": {
      samples: ["\x30\x07\0\x01thello", `\x30\x83\x01\0\x01t${"x".repeat(128)}\xd0\0`],
      sizeMax: 2048 * KB,
      read(input) {
        const clipper = new PacketClipper(64);
        for (const piece of piecesOf(bytesOf(input), input.length < KB ? 3 : 1400)) clipper.feed(piece);
      },
    },
    "topics and addresses": {
      samples: ["a/+/c/#", "$share/g/a/b", "::ffff:10.0.0.1", "192.168.1.2", "64:ff9b::1"],
      sizeMax: 64 * KB,
      read: (text) => [isTopic, isFilter, unshared, isPublic, covers, overlaps].map((test) => test(text, text)),
    },
    "state packets": {
      samples: latin1(...PRECISIONS.map((precision) => encodePacket(VECTORS, precision))),
      sizeMax: 512 * KB,
      read: (input) => void decodePacket(bytesOf(input)),
    },
    Wyoming: {
      samples: latin1(encodeEvent("audio-chunk", { rate: 16000 }, Buffer.alloc(8)), encodeEvent("describe")),
      sizeMax: 2048 * KB,
      read: readWyoming,
    },
    WAV: {
      samples: latin1(...[8000, 16000, 44100].map((rate) => encodeWav({ rate, samples: SAMPLES }))),
      sizeMax: 8192 * KB,
      read: (input) => void decodeWav(bytesOf(input), 300),
    },
    "Volcengine frames": {
      samples: latin1(volcengine.requestFrame({ text: "a" }), ...volcengine.audioFrames(SAMPLES)),
      sizeMax: 1024 * KB,
      read: (input) => void volcengine.readFrame(bytesOf(input)),
    },
    "Feishu frames": {
      samples: latin1(feishu.ping(7), Buffer.concat([field(5, field(1, "sum"), field(2, "2")), field(8, "{}")])),
      sizeMax: 1024 * KB,
      read(input) {
        const frame = feishu.readFrame(bytesOf(input));
        if (frame) void [new feishu.Joiner().add(frame), feishu.acknowledgement(frame)];
      },
    },
    "GGUF and ONNX headers": {
      samples: ["GGUF\x03\0\0\0", ...latin1(Buffer.concat([intField(1, 8), field(7, "graph"), metadata({ a: 1 })]))],
      sizeMax: 1024 * KB,
      refusals: [ModelError],
      read: async (input) => [
        isWholeOnnx(saved(input)),
        await ggufBytes({ path: saved(input), setting: "LLM_LOCAL_MODEL", name: "m", contextTokens: 512 }),
      ],
    },
    "safetensors headers": {
      samples: json({ __metadata__: { format: "pt" }, w: { dtype: "F32", shape: [2, 2], data_offsets: [0, 16] } }),
      sizeMax: 4096 * KB,
      read: (text) =>
        void parseHeader(Buffer.from(text), { name: "model.safetensors", size: 8 + Buffer.byteLength(text) + 16 }),
    },
    "model names": {
      samples: ["smollm2-360m", "hf:owner/repo/file.gguf", "hf:owner/repo:Q8_0", "./model.gguf"],
      sizeMax: 4 * KB,
      read: (text) => parseReference(text, folder),
    },
  };
}
