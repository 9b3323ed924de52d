/** Keeps the shell, so that the console opens and says what is wrong while Mote is away. No reply of the API is kept. */
export {};

declare const self: ServiceWorkerGlobalScope;
/** The build gives the shell's paths, and a digest of their contents. */
declare const SHELL: { paths: string[]; version: string };

/** A board that is switched off refuses nothing, so a request to it would hang. */
const PATIENCE_MS = 3000;

self.addEventListener("install", (event) => {
  const stored = caches.open(SHELL.version).then((cache) => cache.addAll(SHELL.paths));
  event.waitUntil(stored.then(() => self.skipWaiting()));
});

self.addEventListener("activate", (event) => {
  const old = caches.keys().then((names) => names.filter((name) => name !== SHELL.version));
  event.waitUntil(old.then((names) => Promise.all(names.map((name) => caches.delete(name)))));
});

/** The network comes first, so that an old console never meets a new API. */
async function freshOrKept(request: Request, path: string): Promise<Response> {
  const fresh = fetch(request);
  const late = new Promise<undefined>((resolve) => setTimeout(resolve, PATIENCE_MS));
  const reply = await Promise.race([fresh.catch(() => undefined), late]);
  return reply && reply.status < 500 ? reply : ((await caches.match(path, { ignoreVary: true })) ?? fresh);
}

self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (SHELL.paths.includes(pathname)) event.respondWith(freshOrKept(event.request, pathname));
});
