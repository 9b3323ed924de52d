import { expect, onTestFinished, vi } from "vitest";
import * as z from "zod/mini";
import { ROUTES } from "../../src/web/routes/index.js";
import { errorSchema, eventsSchema } from "../../src/web/routes/schemas.js";
import { startMote } from "./mote.js";

export const TOKEN = "an-owners-token-for-tests";

/** Equal after parsing, so that a field which the schema does not declare fails too. */
const holdTo = (schema, value) => expect(z.parse(schema, value)).toEqual(value);

/** A Mote on a loopback port. Every JSON reply and every event is held to its declared schema. */
export async function startApi(settings = {}, options = {}) {
  const mote = await startMote({ WS: true, WS_PORT: 0, WS_TOKEN: TOKEN, ...settings }, options);
  const { detail } = mote.runtime.health.list().find(({ name }) => name === "http");
  const url = `http://${detail.split(" ").at(-1)}`;

  function clientOf(token) {
    const raw = (line, body, { headers, ...init } = {}) => {
      const [method, path] = line.split(" ");
      return fetch(url + path, {
        method,
        body: body?.constructor === Object ? JSON.stringify(body) : body,
        headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }), ...headers },
        ...init,
      });
    };

    async function request(line, ...rest) {
      const response = await raw(line, ...rest);
      const body = response.status === 204 ? undefined : await response.json();
      const fits = ({ method, path }) => new RegExp(`^${method} ${path.replace(/{\w+}/g, "[^/]+")}(\\?|$)`).test(line);
      if (!response.ok) z.parse(errorSchema, body);
      else if (body) holdTo(ROUTES.find(fits).output, body);
      return { status: response.status, headers: response.headers, body };
    }

    async function ok(...call) {
      const { status, body } = await request(...call);
      expect(status, JSON.stringify(body)).toBeLessThan(300);
      return body;
    }

    /** Collects `{ event, data }` in `events` until `close`, or until the stream has `ended`. */
    async function stream(line = "GET /api/events", body = undefined) {
      const abort = new AbortController();
      const close = () => abort.abort();
      onTestFinished(close);
      const response = await raw(line, body, { headers: { Accept: "text/event-stream" }, signal: abort.signal });
      const events = [];
      const read = async () => {
        let rest = "";
        for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
          const blocks = (rest + text).split("\n\n");
          rest = blocks.pop();
          for (const [, event, data] of blocks.flatMap((block) => [
            ...block.matchAll(/^(?:event: (.*)\n)?data: (.*)/g),
          ])) {
            events.push({ event, data: JSON.parse(data) });
          }
        }
      };
      function of(name) {
        const all = events.flatMap(({ event, data }) => (event === name ? [data] : []));
        for (const data of all) holdTo(eventsSchema.shape[name], data);
        return all;
      }
      const has = (name, data) =>
        vi.waitFor(() => expect(of(name)).toContainEqual(expect.objectContaining(data)), { timeout: 4000 });
      return { status: response.status, events, of, has, close, ended: read().catch(() => {}) };
    }

    return { raw, request, ok, stream, say: (content, chat_id) => ok("POST /api/chat", { content, chat_id }) };
  }

  const owner = clientOf(TOKEN);
  async function phone(role, name = role) {
    const { id, token } = await owner.ok("POST /api/access", { name, role });
    return { id, ...clientOf(token) };
  }
  return { ...mote, url, owner, phone, stranger: clientOf() };
}
