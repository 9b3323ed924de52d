import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unescape as decodeEscapes } from "node:querystring";
import { type CommandLine, listOf, MoteError, type Picture, type Services } from "../../src/api/index.js";
import { outputOf } from "../board/program.js";
import { PICTURE_BYTES_MAX, pictureOf, readPicture, tooLarge } from "./photos.js";

const SIZES = { low: ["640", "480"], high: ["1920", "1080"] } as const;
type Resolution = keyof typeof SIZES;
type Parts = Pick<Services, "web" | "hide">;

/** A camera's first frames are dark, until its exposure has settled. */
const SETTLE_MS = "1000";
const SETTLE_FRAMES = "10";

/** The programs that can work this camera, best first. */
function commandsFor(camera: string, resolution: Resolution, file: string): CommandLine[] {
  const [width, height] = SIZES[resolution];
  if (/^(rpicam|libcamera)(-still)?$/i.test(camera)) {
    const options = ["-n", "-t", SETTLE_MS, "--width", width, "--height", height, "-o", file];
    return ["rpicam-still", "libcamera-still"].map((program) => [program, ...options]);
  }
  if (camera.startsWith("/")) {
    const size = `${width}x${height}`;
    const source = ["-f", "v4l2", "-video_size", size, "-i", camera];
    const frame = ["-vf", `trim=start_frame=${SETTLE_FRAMES}`, "-frames:v", "1", "-q:v", "3"];
    return [
      ["ffmpeg", "-nostdin", "-loglevel", "error", ...source, ...frame, file],
      ["fswebcam", "-q", "-d", camera, "-r", size, "-S", SETTLE_FRAMES, "--no-banner", file],
    ];
  }
  const fault = camera ? "The setting CAMERA names no camera" : "No camera is set up";
  throw new MoteError("setting", `${fault}. Set CAMERA to rpicam, a device such as /dev/video0, or a snapshot URL.`);
}

async function shoot(commands: CommandLine[], file: string, signal: AbortSignal): Promise<Picture> {
  for (const line of commands) {
    const said = await outputOf(line, signal).catch((error) => {
      if (!(error instanceof MoteError && error.code === "not_found")) throw error;
    });
    if (said === undefined) continue;
    // fswebcam exits with 0 when it cannot open the device.
    return readPicture(file, `The photo from ${line[0]}`).catch((error) => {
      throw new MoteError("unavailable", `${error.message} ${said.split("\n").at(-1)}`.trim());
    });
  }
  const programs = commands.map(([program]) => program);
  throw new MoteError("not_found", `This camera needs ${listOf(programs, "or")}. Install one of them.`);
}

async function download(url: URL, { web, hide }: Parts, signal: AbortSignal): Promise<Picture> {
  const login = Buffer.from(decodeEscapes(`${url.username}:${url.password}`)).toString("base64");
  if (url.username || url.password)
    for (const secret of [url.password, decodeEscapes(url.password), login]) hide(secret);
  for (const [name, value] of url.searchParams) if (/pass|pwd|key|token|secret/i.test(name)) hide(value);
  const reply = await web({ url: url.href, signal, bytesMax: PICTURE_BYTES_MAX, isTrusted: true });
  if (reply.status !== 200) {
    const fix = reply.status === 401 ? "the login in CAMERA, and that the camera accepts Basic logins" : "CAMERA";
    throw new MoteError("unavailable", `The camera at ${url.host} answered with HTTP ${reply.status}. Check ${fix}.`);
  }
  const source = `The reply from ${url.host}`;
  const picture = pictureOf(reply.body, source);
  if (reply.isCut) throw tooLarge(source);
  return picture;
}

export async function capture(
  camera: string,
  resolution: Resolution,
  parts: Parts,
  signal: AbortSignal,
): Promise<Picture> {
  if (/^https?:/i.test(camera) && URL.canParse(camera)) return download(new URL(camera), parts, signal);
  // Outside the workspace, so that half a picture never passes for the latest photo.
  const folder = await mkdtemp(join(tmpdir(), "mote-camera-"));
  const file = join(folder, "photo.jpg");
  try {
    return await shoot(commandsFor(camera, resolution, file), file, signal);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
