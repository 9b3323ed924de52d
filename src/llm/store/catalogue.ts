export type Quantization = "Q8_0" | "Q4_0";

export interface Repo {
  /** `owner/name` on the hub. */
  repo: string;
  revision: string;
}

export interface GgufSource extends Repo {
  kind: "gguf";
  file: string;
}

export interface SafetensorsSource extends Repo {
  kind: "safetensors";
  quantization: Quantization;
  /** Of `model.safetensors`. Without it, the hub's own hash is used. */
  sha256?: string;
}

export type Source = GgufSource | SafetensorsSource;

export interface CatalogueEntry {
  name: string;
  summary: string;
  fileMb: number;
  /** Of the model process, with a 2,048-token context unless it is an encoder. An estimate unless `measured`. */
  residentMb: number;
  measured: boolean;
  /** It turns text into vectors, and cannot write. */
  isEncoder?: true;
  /** Tried in order. */
  sources: Source[];
}

export const CATALOGUE: readonly CatalogueEntry[] = [
  {
    name: "smollm2-135m",
    summary: "The smallest and fastest",
    fileMb: 139,
    residentMb: 350,
    measured: true,
    sources: [
      {
        kind: "gguf",
        repo: "HuggingFaceTB/SmolLM2-135M-Instruct-GGUF",
        revision: "main",
        file: "smollm2-135m-instruct-q8_0.gguf",
      },
      {
        kind: "safetensors",
        repo: "HuggingFaceTB/SmolLM2-135M-Instruct",
        revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        quantization: "Q8_0",
        sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
      },
    ],
  },
  {
    name: "smollm2-360m",
    summary: "For boards with 2 GB",
    fileMb: 369,
    residentMb: 620,
    measured: true,
    sources: [
      {
        kind: "gguf",
        repo: "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF",
        revision: "main",
        file: "smollm2-360m-instruct-q8_0.gguf",
      },
      {
        kind: "safetensors",
        repo: "HuggingFaceTB/SmolLM2-360M-Instruct",
        revision: "a10cc1512eabd3dde888204e902eca88bddb4951",
        quantization: "Q8_0",
        sha256: "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
      },
    ],
  },
  {
    name: "smollm2-1.7b",
    summary: "For boards with 4 GB",
    fileMb: 969,
    residentMb: 1530,
    measured: true,
    sources: [
      {
        kind: "gguf",
        repo: "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
        revision: "main",
        file: "smollm2-1.7b-instruct-q4_k_m.gguf",
      },
      {
        kind: "safetensors",
        repo: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        revision: "31b70e2e869a7173562077fd711b654946d38674",
        quantization: "Q4_0",
        sha256: "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
      },
    ],
  },
  {
    name: "qwen3.5-4b",
    summary: "Stronger, for boards with 8 GB. Not measured, and its source is untried",
    fileMb: 2600,
    residentMb: 3400,
    measured: false,
    sources: [{ kind: "gguf", repo: "unsloth/Qwen3.5-4B-GGUF", revision: "main", file: "Qwen3.5-4B-Q4_K_M.gguf" }],
  },
  {
    name: "minilm-l6",
    summary: "An encoder, for INTERPRETER_MODEL and EMBEDDING_MODEL",
    fileMb: 25,
    residentMb: 145,
    measured: true,
    isEncoder: true,
    sources: [
      {
        kind: "safetensors",
        repo: "sentence-transformers/all-MiniLM-L6-v2",
        revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        quantization: "Q8_0",
        sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
      },
    ],
  },
];
