import type * as Library from "node-llama-cpp";
import { messageOf } from "../../../kernel/errors.js";
import { ModelError } from "../../model.js";
import type { Gpu } from "../protocol.js";

/** The first of the wanted kinds that has a driver, a build and a device. The error says what each of them lacks. */
export async function openGpu(
  library: typeof Library,
  wanted: Gpu,
  options: Library.LlamaOptions,
): Promise<Library.Llama> {
  const drivers = await library.getLlamaGpuTypes("supported");
  const causes: string[] = [];
  for (const gpu of wanted === "auto" ? (["cuda", "vulkan"] as const) : [wanted]) {
    try {
      if (!drivers.includes(gpu)) throw new Error("its driver and libraries are not installed");
      const llama = await library.getLlama({ ...options, gpu });
      if ((await llama.getGpuDeviceNames()).length > 0) return llama;
      await llama.dispose();
      throw new Error("its driver finds no GPU");
    } catch (error) {
      const hasNoBuild = error instanceof library.NoBinaryFoundError;
      const build = `@node-llama-cpp/${process.platform}-${process.arch}-${gpu}`;
      causes.push(`For ${gpu}, ${hasNoBuild ? `the build ${build} is missing or does not load` : messageOf(error)}.`);
    }
  }
  throw new ModelError("missing", causes.join(" "));
}
