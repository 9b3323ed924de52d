import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { Agent } from "undici";
import { onTestFinished } from "vitest";
import { systemClock } from "../../../src/kernel/clock.js";
import { fetchModel } from "../../../src/llm/store/fetch-model.js";
import { Hub } from "../../../src/llm/store/hub.js";
import { parseReference } from "../../../src/llm/store/reference.js";

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/**
 * Serves `files`, keyed "owner/repo/file", as the hub does: it describes a file on a redirect to a CDN whose own etag
 * is no sha256 of it. `hub.fault({ key, start, length })` may change a GET's answer, with any of `status`, `headers`,
 * `ignoreRange`, `corrupt`, `dropAt` and `stallAt`. The last two are offsets in the file.
 */
export async function mockHub(files) {
  const hub = { url: "", files, gets: [], hashes: true, fault: () => undefined };
  const server = createServer((request, response) => {
    const [, repo, name] = /^\/(.+?)\/resolve\/[^/]+\/(.+)$/.exec(request.url) ?? [];
    const key = repo ? `${repo}/${name}` : request.url.replace("/cdn/", "");
    const file = hub.files[key];
    if (file === undefined || typeof file === "number") return void response.writeHead(file ?? 404).end();
    if (typeof file === "function") return void file(request, response);
    if (!repo) return sendFile(hub, key, request, response);
    const etag = `"${sha256(file).slice(0, hub.hashes ? 64 : 40)}"`;
    response.writeHead(302, { location: `/cdn/${key}`, "x-linked-etag": etag, "x-linked-size": file.length }).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  hub.url = `http://127.0.0.1:${server.address().port}`;
  return hub;
}

function sendFile(hub, key, request, response) {
  const file = Buffer.from(hub.files[key]);
  const [, first = 0, last = file.length - 1] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range) ?? [];
  const get = { key, start: Number(first), length: last - first + 1 };
  hub.gets.push(get);
  const fault = hub.fault(get) ?? {};
  if (fault.status) return void response.writeHead(fault.status, fault.headers).end();
  if (fault.corrupt) file[file.length - 2] ^= 1;
  const ranged = request.headers.range && !fault.ignoreRange;
  const [start, end] = ranged ? [get.start, get.start + get.length] : [0, file.length];
  response.writeHead(ranged ? 206 : 200, {
    etag: `"${"c".repeat(64)}"`,
    "content-length": end - start,
    ...(ranged && { "content-range": `bytes ${start}-${end - 1}/${file.length}` }),
  });
  const stop = fault.dropAt ?? fault.stallAt ?? end;
  if (stop >= end) response.end(file.subarray(start, end));
  else response.write(file.subarray(start, stop), () => fault.dropAt !== undefined && response.socket.end());
}

/** Pauses between attempts take a hundredth of their time. */
export const hastyClock = { ...systemClock, after: (delayMs, callback) => systemClock.after(delayMs / 100, callback) };

/** Fetches in this process, and returns the model's path. */
export async function fetchFrom(mock, reference, folder, { silenceMs = 20_000, sources, ...options } = {}) {
  const model = parseReference(reference, folder);
  const dispatcher = new Agent();
  const hub = new Hub({ url: mock.url, dispatcher, clock: hastyClock, silenceMs });
  await fetchModel(
    { ...model, sources: sources ?? model.sources },
    { hub, clock: systemClock, progress: { bytes: 0, totalBytes: 0 }, note() {}, ...options },
  ).finally(() => dispatcher.destroy());
  return model.path;
}
