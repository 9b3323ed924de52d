import { MoteError } from "../../kernel/errors.js";
import type { Sound } from "../speech.js";
import { bytesOf, clip, INTEGER_READERS, Mixer, type SampleReader } from "./pcm.js";

const CONVERT = "Convert it: ffmpeg -i FILE -ar 16000 -ac 1 out.wav";
const EXTENSIBLE = 0xfffe;
/** A program that writes to a pipe cannot know the size, and puts 0 or a number from here up. */
const UNKNOWN_BYTES_MIN = 0x7ff0_0000;
/** A smaller mean is part of the sound. */
const OFFSET_MIN = 64;

const OTHER_FILES: [RegExp, string][] = [
  [/^OggS/, "Ogg"],
  [/^fLaC/, "FLAC"],
  [/^(ID3|ÿ[âãòóúû])/, "MP3"],
  [/^ÿ[ñù]/, "AAC"],
  [/^.{4}ftyp/s, "MP4 or M4A"],
  [/^.Eß£/s, "WebM"],
  [/^FORM/, "AIFF"],
  [/^#!AMR/, "AMR"],
  [/^RIFX/, "big-endian RIFX"],
];
const CODECS: Record<number, string> = { 2: "ADPCM", 17: "IMA ADPCM", 49: "GSM", 85: "MP3" };

function muLaw(bytes: Buffer, at: number): number {
  const code = ~(bytes[at] ?? 0);
  const size = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132;
  return code & 128 ? -size : size;
}

function aLaw(bytes: Buffer, at: number): number {
  const code = (bytes[at] ?? 0) ^ 0x55;
  const [step, segment] = [(code & 15) << 4, (code >> 4) & 7];
  const size = segment === 0 ? step + 8 : (step + 264) << (segment - 1);
  return code & 128 ? size : -size;
}

/** By format tag, then by width in bytes. */
const READERS: Record<number, Record<number, SampleReader | undefined>> = {
  1: INTEGER_READERS,
  3: {
    4: (bytes, at) => clip(bytes.readFloatLE(at) * 32_768 || 0),
    8: (bytes, at) => clip(bytes.readDoubleLE(at) * 32_768 || 0),
  },
  6: { 1: aLaw },
  7: { 1: muLaw },
};

function damaged(why: string): MoteError {
  return new MoteError("invalid", `The WAV file is damaged: ${why}. Record or copy it again.`);
}

function readData(bytes: Buffer, at: number, size: number): Buffer {
  const rest = bytes.subarray(at);
  if (size >= UNKNOWN_BYTES_MIN || (size === 0 && !isChunk(bytes, at))) return rest;
  if (rest.length < size) throw damaged(`it is truncated, at ${rest.length} of ${size} bytes`);
  return rest.subarray(0, size);
}

function findChunks(bytes: Buffer): { format: Buffer; data: Buffer } {
  let format: Buffer | undefined;
  let data: Buffer | undefined;
  for (let at = 12; at + 8 <= bytes.length && !(format && data); ) {
    const [id, size] = [bytes.toString("latin1", at, at + 4), bytes.readUInt32LE(at + 4)];
    at += 8;
    if (id === "fmt ") format = bytes.subarray(at, at + size);
    if (id === "data") data = readData(bytes, at, size);
    at += size;
    // An odd chunk should be padded with a zero, which some writers forget.
    if (size % 2 === 1 && !(isChunk(bytes, at) && !isChunk(bytes, at + 1))) at++;
  }
  if (!format || format.length < 16) throw damaged("its header is truncated or names no format");
  if (!data) throw damaged("it is truncated or has no data chunk");
  return { format, data };
}

function isChunk(bytes: Buffer, at: number): boolean {
  return /^(data|fmt |fact|LIST|id3 )/.test(bytes.toString("latin1", at, at + 4));
}

function readFormat(format: Buffer): { rate: number; mixer: Mixer } {
  const isExtensible = format.readUInt16LE(0) === EXTENSIBLE && format.length >= 26;
  const tag = format.readUInt16LE(isExtensible ? 24 : 0);
  const [channels, rate, bits] = [format.readUInt16LE(2), format.readUInt32LE(4), format.readUInt16LE(14)];
  if (!READERS[tag]) {
    throw new MoteError("invalid", `The WAV file is compressed (${CODECS[tag] ?? `format ${tag}`}). ${CONVERT}`);
  }
  const width = Math.ceil(bits / 8);
  const read = READERS[tag][width];
  if (!read || channels === 0) throw damaged(`its header says ${channels} channels of ${bits} bits`);
  if (rate < 4000 || rate > 384_000) throw damaged(`its header says ${rate} samples a second`);
  return { rate, mixer: new Mixer(read, width, channels) };
}

function removeOffset(samples: Int16Array): Int16Array {
  let sum = 0;
  for (let n = 0; n < samples.length; n++) sum += samples[n] ?? 0;
  const mean = sum / samples.length;
  // In a few samples, a mean is no sign of an offset.
  return Math.abs(mean) < OFFSET_MIN || samples.length < 1000 ? samples : samples.map((value) => clip(value - mean));
}

/** Mono, at the file's own rate. */
export function decodeWav(bytes: Buffer, secondsMax: number): Sound {
  if (bytes.length === 0) throw new MoteError("invalid", "The recording is empty. Record it again.");
  const head = bytes.toString("latin1", 0, 12);
  if (!/^(RIFF|RF64).{4}WAVE/s.test(head)) {
    if (head.startsWith("RIFF") && head.length < 12) throw damaged("its header is truncated");
    const kind = OTHER_FILES.find(([magic]) => magic.test(head))?.[1];
    throw new MoteError("invalid", `The recording is ${kind ? `${kind}, ` : ""}not a WAV file. ${CONVERT}`);
  }
  const { format, data } = findChunks(bytes);
  const { rate, mixer } = readFormat(format);
  const seconds = Math.floor(data.length / mixer.width / mixer.channels) / rate;
  if (seconds === 0) throw new MoteError("invalid", "The WAV file is empty: it has no samples. Record it again.");
  if (seconds > secondsMax) {
    const length = `${Math.ceil(seconds * 10) / 10} s, and the limit is ${secondsMax} s`;
    throw new MoteError("too_large", `The recording is too long: ${length}. Shorten it.`);
  }
  return { rate, samples: removeOffset(mixer.mix(data)) };
}

export function wavHeader(rate: number, dataBytes: number): Buffer {
  const header = Buffer.from("RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0........\x02\0\x10\0data....", "latin1");
  header.writeUInt32LE(dataBytes + 36, 4);
  header.writeUInt32LE(rate, 24);
  header.writeUInt32LE(rate * 2, 28);
  header.writeUInt32LE(dataBytes, 40);
  return header;
}

export function encodeWav({ rate, samples }: Sound): Buffer {
  return Buffer.concat([wavHeader(rate, samples.byteLength), bytesOf(samples)]);
}
