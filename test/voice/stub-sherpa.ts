/** Stands in for sherpa-onnx-node. The first sample of an utterance says what Whisper does with it. */
let decodes = 0;

const recognizer = ({ modelConfig }) => ({
  createStream: () => ({
    setOption(key, value) {
      this[key] = value;
    },
    acceptWaveform({ samples }) {
      this.order = samples[0] * 32_768;
    },
  }),
  async decodeAsync({ order, language }) {
    if (order === 1) process.exit(255);
    if (order === 2) await new Promise(() => {});
    if (order === 3) await new Promise((done) => setTimeout(done, 30));
    if (order > 3) process.kill(process.pid, order === 4 ? "SIGKILL" : "SIGSTOP");
    return { text: `(hum) ${modelConfig.tokens} ${language} ${++decodes} ${process.env.STT_KEY ?? "clean"}` };
  },
});

class Vad {
  acceptWaveform(samples) {
    this.isLoud = samples[0] > 0;
  }
  isDetected() {
    return this.isLoud;
  }
  clear() {}
  reset() {}
}

export default { Vad, OfflineRecognizer: { createAsync: async (config) => recognizer(config) } };
