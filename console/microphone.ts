const RATE = 16_000;
const RECORDING_MS_MAX = 60_000;

const REASONS: Record<string, string> = {
  NotAllowedError: "The browser is not allowed to use the microphone. Allow it in the settings of this site.",
  NotFoundError: "This device has no microphone.",
  NotReadableError: "Another program is using the microphone.",
};

/** Mono, 16 bits. */
function wavOf(samples: Float32Array): Blob {
  const pcm = Int16Array.from(samples, (sample) => Math.max(-1, Math.min(1, sample)) * 0x7fff);
  const [size, bytes] = [(n: number) => Uint32Array.of(n), pcm.byteLength];
  const format = [Uint16Array.of(1, 1), Uint32Array.of(RATE, RATE * 2), Uint16Array.of(2, 16)];
  return new Blob(["RIFF", size(36 + bytes), "WAVEfmt ", size(16), ...format, "data", size(bytes), pcm], {
    type: "audio/wav",
  });
}

/** Records until `stop` aborts, or for a minute. Rejects with the reason if this browser cannot. */
export async function record(stop: AbortSignal): Promise<Blob> {
  if (!navigator.mediaDevices) throw new Error("A browser lends its microphone only over HTTPS. Run: mote init --lan");
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(({ name, message }: Error) => {
    throw new Error(REASONS[name] ?? `The microphone did not start: ${message}`);
  });
  try {
    const recorder = new MediaRecorder(stream);
    const taken = new Promise<BlobEvent>((resolve) => recorder.addEventListener("dataavailable", resolve));
    recorder.start();
    const limit = setTimeout(() => recorder.stop(), stop.aborted ? 0 : RECORDING_MS_MAX);
    stop.addEventListener("abort", () => recorder.stop());
    const { data } = await taken;
    clearTimeout(limit);
    // Decoding resamples to the rate of the context.
    const sound = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await data.arrayBuffer()).catch(() => {
      throw new Error("Nothing was recorded. Press the microphone, speak, and press it again.");
    });
    return wavOf(sound.getChannelData(0));
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
