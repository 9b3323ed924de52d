// The usual way to run a home on a local model: node-llama-cpp's own function calling, with the whole home in the
// prompt. It reads Mote's variables and speaks its frames, so one grader serves both. Plain JavaScript, so that no
// compiler counts in its memory. `node bench/baselines/function-calling.mjs MODEL.gguf`
import { once } from "node:events";
import { createServer } from "node:http";
import { availableParallelism } from "node:os";
import { defineChatSessionFunction, getLlama, LlamaChatSession } from "node-llama-cpp";
import { WebSocket, WebSocketServer } from "ws";
import * as z from "zod/mini";

// A small model can ramble or call without end. These caps only ever shorten its time.
const REPLY_TOKENS_MAX = 80;
const CALLS_MAX = 4;
const TURN_MS_MAX = 100_000;
/** The context holds the home and this much more, for the functions and the conversation. */
const SPARE_TOKENS = 1280;

const INSTRUCTIONS = `You are the voice assistant of a smart home. Use call_service to control its devices. \
Answer questions from the states below. If a request is unclear, ask. Reply in one short sentence.`;
const SERVICES = `turn_on turn_off lock unlock open_cover close_cover set_cover_position open_valve close_valve \
set_valve_position set_percentage set_temperature set_hvac_mode media_play media_pause media_stop media_next_track \
media_previous_track volume_set volume_mute start pause stop return_to_base add_item update_item remove_item`;
const DATA = `The service's data, if any: brightness_pct, rgb_color, color_temp_kelvin, position, percentage, \
temperature, hvac_mode, volume_level (0 to 1), is_volume_muted, item, status.`;
const SHOWN = `brightness percentage current_position temperature current_temperature volume_level \
unit_of_measurement`.split(" ");

const { MOTE_HA_URL = "", MOTE_HA_TOKEN, MOTE_WS_PORT, MOTE_WS_TOKEN } = process.env;
const [modelPath] = process.argv.slice(2);
if (!modelPath) throw new Error("Give the path of a GGUF model.");

const id = z.nullish(z.string());
const areasSchema = z.array(z.object({ area_id: id, name: z.string(), floor_id: id }));
const entriesSchema = z.array(z.object({ entity_id: id, area_id: id }));
const statesSchema = z.array(z.object({ entity_id: z.string(), state: z.string(), attributes: z.looseObject({}) }));
const messageSchema = z.object({ content: z.string(), chat_id: z.unknown(), area: id });

const home = new WebSocket(`${MOTE_HA_URL.replace(/^http/, "ws")}/api/websocket`);
let lastId = 0;

/** @type {(frame: object) => Promise<{ result?: unknown, error?: { message: string } }>} One at a time. */
async function exchange(frame) {
  home.send(JSON.stringify(frame));
  const [data] = await once(home, "message", { signal: AbortSignal.timeout(TURN_MS_MAX) });
  return JSON.parse(String(data));
}

/** @type {(type: string) => Promise<unknown>} */
const ask = async (type) => (await exchange({ id: ++lastId, type })).result;

await once(home, "message");
await exchange({ type: "auth", access_token: MOTE_HA_TOKEN });
const areas = areasSchema.parse(await ask("config/area_registry/list"));
const entries = entriesSchema.parse(await ask("config/entity_registry/list"));

/** @type {() => Promise<string>} */
async function describeHome() {
  const states = statesSchema.parse(await ask("get_states"));
  const lines = [...areas, { area_id: null, name: "Elsewhere", floor_id: null }].flatMap((area) => {
    const ids = entries.filter(({ area_id = null }) => area_id === area.area_id).map(({ entity_id }) => entity_id);
    const devices = states
      .filter(({ entity_id }) => ids.includes(entity_id))
      .map(({ entity_id, state, attributes }) => {
        const details = SHOWN.flatMap((key) => ((attributes[key] ?? null) === null ? [] : `${key}=${attributes[key]}`));
        return [`${entity_id} "${attributes.friendly_name}"`, state, ...details].join(" ");
      });
    return [`${area.name}${area.floor_id ? ` (${area.floor_id})` : ""}:`, ...devices];
  });
  return [INSTRUCTIONS, ...lines].join("\n");
}

// The library's default is at least four threads, which would cripple it on fewer cores.
const llama = await getLlama({ gpu: false, build: "never", maxThreads: availableParallelism() });
const model = await llama.loadModel({ modelPath });
const context = await model.createContext({ contextSize: model.tokenize(await describeHome()).length + SPARE_TOKENS });
// One sequence for every chat, so that what their prompts begin with is read once.
const session = new LlamaChatSession({ contextSequence: context.getSequence() });
/** @type {unknown} */
let currentChat;

/** @type {(entity_id: string, service: string, service_data: object) => Promise<string>} */
async function callService(entity_id, service, service_data) {
  const call = { domain: entity_id.split(".")[0], service, target: { entity_id }, service_data };
  const { error } = await exchange({ id: ++lastId, type: "call_service", ...call });
  return `${entity_id}: ${error?.message ?? "done"}`;
}

/** @type {(message: z.infer<typeof messageSchema>) => Promise<string>} */
async function answer({ content, chat_id, area }) {
  const earlier = chat_id === currentChat ? session.getChatHistory().slice(1) : [];
  currentChat = chat_id;
  session.setChatHistory([{ type: "system", text: await describeHome() }, ...earlier]);
  const enough = new AbortController();
  const timer = setTimeout(() => enough.abort(), TURN_MS_MAX);
  /** @type {string[]} */
  const outcomes = [];
  let calls = 0;
  const call_service = defineChatSessionFunction({
    description: "Call a Home Assistant service on one or more devices.",
    params: {
      type: "object",
      properties: {
        entity_ids: { type: "array", items: { type: "string" } },
        service: { enum: SERVICES.split(" ") },
        data: { type: "object", additionalProperties: true, description: DATA },
      },
    },
    async handler({ entity_ids, service, data }) {
      const from = outcomes.length;
      for (const entity of entity_ids) outcomes.push(await callService(entity, service, data));
      if (++calls === CALLS_MAX) enough.abort();
      return outcomes.slice(from);
    },
  });
  const limits = { maxTokens: REPLY_TOKENS_MAX, signal: enough.signal, stopOnAbortSignal: true };
  const text = area ? `${content}\n(I am in: ${area})` : content;
  const reply = await session
    .prompt(text, { functions: { call_service }, ...limits })
    .finally(() => clearTimeout(timer));
  return reply.trim() || outcomes.join(", ");
}

const server = createServer((request, response) => response.writeHead(request.url === "/readyz" ? 200 : 404).end());
new WebSocketServer({ server }).on("connection", (socket, { headers }) => {
  if (headers.authorization !== `Bearer ${MOTE_WS_TOKEN}`) return socket.terminate();
  socket.on("message", async (data) => {
    const message = messageSchema.safeParse(JSON.parse(String(data))).data;
    if (!message) return;
    const frame = await answer(message).then(
      (content) => ({ type: "response", tier: "baseline", content }),
      (error) => ({ type: "error", content: String(error) }),
    );
    socket.send(JSON.stringify({ ...frame, chat_id: message.chat_id }));
  });
});
server.listen(Number(MOTE_WS_PORT), "127.0.0.1");
