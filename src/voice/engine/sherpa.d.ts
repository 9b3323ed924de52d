/** What Mote uses of the package, which ships no types. */
declare module "sherpa-onnx-node" {
  interface Waveform {
    samples: Float32Array;
    sampleRate: number;
  }

  interface Stream {
    setOption(key: string, value: string): void;
    acceptWaveform(waveform: Waveform): void;
  }

  export interface Recognizer {
    createStream(): Stream;
    decodeAsync(stream: Stream): Promise<{ text: string }>;
  }

  export interface Tts {
    generateAsync(request: { text: string; generationConfig: object }): Promise<Waveform>;
  }

  export interface Vad {
    acceptWaveform(samples: Float32Array): void;
    isDetected(): boolean;
    clear(): void;
    reset(): void;
  }

  export interface Sherpa {
    OfflineRecognizer: { createAsync(config: object): Promise<Recognizer> };
    OfflineTts: { createAsync(config: object): Promise<Tts> };
    Vad: new (config: object, bufferS: number) => Vad;
  }

  const sherpa: Sherpa;
  export default sherpa;
}
