import * as z from "zod/mini";
import { defineTool, MoteError, messageOf, type Services, type Tool } from "../src/api/index.js";
import { capture } from "./camera/capture.js";
import { latestPhoto, readPicture, savePhoto } from "./camera/photos.js";

const prompt = z.optional(z.string().check(z.maxLength(2000), z.describe("Question about the picture")));

export default function cameraTools(services: Services): Tool[] {
  const { workspace, see } = services;

  const take = defineTool({
    name: "camera_capture",
    description: "Take a photo with the camera, and optionally answer a question about it.",
    input: z.strictObject({ prompt, resolution: z.optional(z.enum(["low", "high"])) }),
    // It only looks, and so may answer a question. Being sensitive, it is journalled all the same.
    effect: "read",
    saves: true,
    sensitive: true,
    speaks: true,
    keywords: ["camera", "webcam", "take a photo", "take a picture", "snapshot", "do you see", "can you see"],
    assess: ({ prompt }) => ({ summary: `take a photo${prompt ? " and show it to the vision model" : ""}` }),
    // A question needs few pixels, and each one costs time or money.
    async run({ prompt, resolution = prompt ? "low" : "high" }, { config, signal, caller }) {
      const picture = await capture(config.CAMERA.trim(), resolution, services, signal);
      const saved = `Saved the photo as ${savePhoto(workspace, picture)}`;
      if (!prompt) return `${saved}.`;
      try {
        return { text: `${(await see(picture, prompt, signal, caller)).trim()}\n${saved}.`, untrusted: true };
      } catch (error) {
        return { outcome: "failed", text: `${saved}, but could not ask about it. ${messageOf(error)}` };
      }
    },
  });

  const analyze = defineTool({
    name: "analyze_image",
    description: "Answer a question about an image file, or with no path, about the latest photo.",
    input: z.strictObject({
      image_path: z.optional(z.string().check(z.maxLength(1024), z.describe("Relative to the workspace"))),
      prompt,
    }),
    effect: "read",
    sensitive: true,
    speaks: true,
    untrusted: true,
    keywords: ["image", "jpg", "jpeg", "png", "webp", "gif", "the photo", "the picture", "last photo", "latest photo"],
    assess({ image_path }) {
      if (image_path) workspace.resolve(image_path);
      return { summary: `show ${image_path ? JSON.stringify(image_path) : "the latest photo"} to the vision model` };
    },
    async run({ image_path = latestPhoto(workspace), prompt = "Describe this picture briefly." }, { signal, caller }) {
      if (!image_path) throw new MoteError("not_found", "No photo has been taken yet. Take one, or give image_path.");
      return see(await readPicture(workspace.resolve(image_path), `"${image_path}"`), prompt, signal, caller);
    },
  });

  return [take, analyze];
}
