import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { startServer, startSource } from "../home/home-assistant/harness.js";
import { freePort, tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";
import { startHomeAssistant } from "./support/home-assistant.js";
import { startMosquitto } from "./support/mosquitto.js";
import { run } from "./support/shell.js";

const act = (action, entity_id) => ({ action, target: { entity_id } });
const CONFIG = {
  demo: {},
  input_boolean: { guests: { name: "Guest mode" } },
  scene: [
    { name: "Evening", entities: { "light.bed_light": "on" } },
    { name: "Welcome", entities: { "lock.openable_lock": "unlocked" } },
  ],
  script: {
    dusk: { alias: "Dusk", sequence: [act("light.turn_on", "light.ceiling_lights")] },
    arrive: { alias: "Arrive", sequence: [act("lock.unlock", "lock.openable_lock")] },
  },
};
const ALSO_EXPOSED = [
  ...["lock.front_door", "lock.poorly_installed_door", "valve.back_garden", "weather.demo_weather_south"],
  ...["script.dusk", "script.arrive", "button.push", "input_boolean.guests", "siren.siren", "todo.shopping_list"],
];

let server;
const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
const stateOf = (id) => server.rest(`states/${id}`);
const expose = (entity_ids, should_expose) =>
  server.call("homeassistant/expose_entity", { assistants: ["conversation"], entity_ids, should_expose });

async function connect(settings = {}) {
  const mote = await startMote({ HA_URL: server.url, HA_TOKEN: server.token, CONFIRM_WAIT_MS: 3000, ...settings });
  const device = (id) => mote.runtime.home.get(id);
  await until(() => expect(device("light.bed_light")).toBeDefined());
  return { ...mote, device, reply: async (text) => (await mote.say(text)).content };
}

describe("real Home Assistant", () => {
  beforeAll(async () => {
    server = await startHomeAssistant({ config: CONFIG });
    await server.addIntegration("shopping_list");
    await expose(ALSO_EXPOSED, true);
  });
  afterAll(() => server?.stop());

  it("gets a notice that finds nobody, through its notify service", async () => {
    const { runtime } = await connect({ NOTICE_HA_SERVICE: "notify.persistent_notification" });
    await (await runtime.agenda.outbox()).tell({ channel: "websocket", sender: "owner", chat: "gone" }, "It is warm.");
    await until(async () =>
      expect(await server.call("persistent_notification/get")).toContainEqual(
        expect.objectContaining({ message: "It is warm." }),
      ),
    );
  });

  it("has a light, a cover and a lock controlled in plain words", async () => {
    const { reply, frames } = await connect();
    expect(await reply("turn on the bed light")).toMatch(/^Turned on/);
    expect((await stateOf("light.bed_light")).state).toBe("on");

    expect(await reply("close the hall window")).toMatch(/clos(ed|ing)/i);
    await until(async () => expect((await stateOf("cover.hall_window")).state).toBe("closed"));

    expect(await reply("unlock the front door")).toMatch(/\?/);
    expect((await stateOf("lock.front_door")).state).toBe("locked");
    expect(await reply("yes")).toMatch(/^Unlocked/);
    expect((await stateOf("lock.front_door")).state).toBe("unlocked");
    expect(await reply("lock the poorly installed door")).toMatch(/jammed/);
    expect(frames.filter(({ type }) => type === "notice")).toEqual([]);
  });

  it.each([
    ["light.kitchen_lights", "set", 40, { attributes: { brightness: 102 } }],
    ["light.kitchen_lights", "white", 3000, { attributes: { color_temp_kelvin: 3000 } }],
    ["light.kitchen_lights", "color", "blue", { attributes: { rgb_color: [0, 0, 255] } }],
    ["switch.ac", "on", undefined, { state: "on" }],
    ["input_boolean.guests", "on", undefined, { state: "on" }],
    ["humidifier.humidifier", "off", undefined, { state: "off" }],
    ["siren.siren", "off", undefined, { state: "off" }],
    ["fan.ceiling_fan", "set", 66, { state: "on", attributes: { percentage: 66 } }],
    ["cover.living_room_window", "set", 60, { attributes: { current_position: 60 } }],
    ["valve.back_garden", "set", 60, { attributes: { current_position: 60 } }],
    ["climate.heatpump", "temperature", 22, { attributes: { temperature: 22 } }],
    ["climate.hvac", "mode", "heat", { state: "heat" }],
    ["climate.hvac", "off", undefined, { state: "off" }],
    ["media_player.walkman", "set", 30, { attributes: { volume_level: 0.3 } }],
    ["media_player.walkman", "mute", undefined, { attributes: { is_volume_muted: true } }],
    ["media_player.walkman", "next", undefined, { attributes: { media_track: 2 } }],
    ["media_player.walkman", "pause", undefined, { state: "paused" }],
    ["vacuum.demo_vacuum_0_ground_floor", "start", undefined, { state: "cleaning" }],
    ["vacuum.demo_vacuum_0_ground_floor", "dock", undefined, { state: "returning" }],
    ["scene.evening", "run", undefined, { state: expect.stringMatching(/^\d{4}-/) }],
    ["script.dusk", "run", undefined, { attributes: { last_triggered: expect.any(String) } }],
    ["button.push", "run", undefined, { state: expect.stringMatching(/^\d{4}-/) }],
    ["todo.shopping_list", "add", "Milk", { state: "1" }],
    ["todo.shopping_list", "complete", "Milk", { state: "0" }],
    ["todo.shopping_list", "add", "Milk", { state: "1" }],
    ["todo.shopping_list", "remove", "Milk", { state: "0" }],
  ])("confirms %s %s %s", async (name, action, argument, expected) => {
    const { call } = await connect();
    const result = await call("device_set", {
      name,
      action,
      [typeof argument === "string" ? "text" : "value"]: argument,
    });
    expect(result).toMatchObject({ outcome: expect.stringMatching(/^(confirmed|started)$/) });
    await until(async () => expect(await stateOf(name)).toMatchObject(expected));
  });

  it("does not take an assumed state for a confirmation", async () => {
    const { call } = await connect();
    const name = "switch.decorative_lights";
    expect(await call("device_set", { name, action: "off" })).toMatchObject({ outcome: "unconfirmed" });
    expect(await stateOf(name)).toMatchObject({ state: "off", attributes: { assumed_state: true } });
  });

  it("claims what it has from the broker, exposed or not", async () => {
    const broker = await startMosquitto();
    onTestFinished(() => broker.stop());
    await server.addMqtt(broker.port);
    const home = await startSource(server);
    const device = { name: "Shed", identifiers: ["zigbee2mqtt_0x00158d0001020304"] };
    const publish = (topic, config) =>
      server.rest("services/mqtt/publish", { topic, payload: JSON.stringify(config), retain: true });
    await publish("homeassistant/lock/a/config", { command_topic: "a/set", unique_id: "shed_lock", device });
    await publish("homeassistant/lock/b/config", { command_topic: "b/set", name: "Side Gate" });
    const marks = ["entity lock shed_lock", "hardware 00158d0001020304", "name lock side gate"];
    await home.eventually(() => expect(home.claim).toEqual(expect.arrayContaining(marks)));
    expect(home.get("lock.side_gate")).toBeUndefined();
  });

  it("gives readings and forecasts, and says when a sensor last reported", async () => {
    const { call } = await connect();
    const read = async (name) => (await call("device_get", { name })).text;
    expect(await read("sensor.outside_temperature")).toMatch(/15\.6 °C/);
    expect(await read("binary_sensor.movement_backyard")).toMatch(/triggered/);
    expect(await read("weather.demo_weather_south")).toMatch(/sunny.*tomorrow/);

    // With this clock an hour behind, only Home Assistant can say how old the reading is.
    const home = await startSource(server);
    const now = home.clock.now() - 3_600_000;
    home.clock.now = () => now;
    Object.assign(home.get("sensor.outside_temperature"), { ageMs: undefined });
    await home.get("sensor.outside_temperature").refresh();
    expect(home.get("sensor.outside_temperature").ageMs).toBeLessThan(3_600_000);
  });

  it("hides a lock that is not exposed, and holds what reaches it to be risky", async () => {
    const { device } = await connect();
    expect(device("lock.openable_lock")).toBeUndefined();
    const risky = ["scene.evening", "scene.welcome", "script.dusk", "script.arrive"].filter((id) => device(id).risky);
    expect(risky).toEqual(["scene.welcome", "script.arrive"]);
  });

  it("has a rename, a move and an un-exposure apply while running", async () => {
    const { device, reply } = await connect();
    const entity_id = "light.ceiling_lights";
    const { floor_id } = await server.call("config/floor_registry/create", { name: "Upstairs" });
    const { area_id } = await server.call("config/area_registry/create", { name: "Den", aliases: ["Snug"], floor_id });
    const { device_id } = await server.call("config/entity_registry/get", { entity_id });
    await server.call("config/device_registry/update", { device_id, area_id, name_by_user: "Chandelier" });
    await server.call("config/entity_registry/update", { entity_id, aliases: [null, "Big lamp"] });
    const expected = { name: "Chandelier", area: "Den", aliases: expect.arrayContaining(["Big lamp"]) };
    await until(() => expect(device(entity_id)).toMatchObject(expected));
    expect(await reply("turn off the big lamp")).toMatch(/^Turned off/);
    expect((await stateOf(entity_id)).state).toBe("off");

    await expose([entity_id], false);
    await until(() => expect(device(entity_id)).toBeUndefined());
  });

  it("has Mote as its conversation agent, over Wyoming", async () => {
    const port = await freePort();
    await connect({ WYOMING_PORT: port });
    await server.addIntegration("wyoming", { host: "127.0.0.1", port });
    const ask = async (text) => {
      const request = { text, agent_id: "conversation.mote", language: "en" };
      return (await server.call("conversation/process", request)).response;
    };
    await server.rest("services/light/turn_on", { entity_id: "light.bed_light" });
    expect(await ask("turn off the bed light")).toMatchObject({
      response_type: "action_done",
      speech: { plain: { speech: expect.stringMatching(/^Turned off/) } },
    });
    expect((await stateOf("light.bed_light")).state).toBe("off");

    await server.rest("services/lock/lock", { entity_id: "lock.front_door" });
    expect((await ask("unlock the front door")).speech.plain.speech).toMatch(/owner/);
    expect((await stateOf("lock.front_door")).state).toBe("locked");
  });

  it("refuses a wrong token, and one that is not an administrator's", async () => {
    expect((await startSource(server, { HA_TOKEN: "wrong" })).problem).toMatch(/refused the token/);
    expect((await startSource(server, { HA_TOKEN: server.userToken })).problem).toMatch(/not an administrator's/);
  });

  it("is found again after a restart", async () => {
    const { device, reply, runtime } = await connect();
    const ids = () => runtime.home.devices.map(({ id }) => id).sort();
    const before = ids();
    await server.halt();
    await until(() => expect(device("light.bed_light").available).toBe(false));
    expect(await reply("turn on the bed light")).toMatch(/Home Assistant is not connected/);

    await server.start();
    await until(() => expect(device("light.bed_light")?.available).toBe(true));
    await until(() => expect(ids()).toEqual(before));
    expect((await stateOf("light.bed_light")).state).toBe("off");
    expect(await reply("turn on the bed light")).toMatch(/^Turned on/);
  });
});

it("trusts a private certificate only with HA_CA_FILE", async () => {
  const cwd = tempFolder();
  const subject = "-subj /CN=mock -addext subjectAltName=IP:127.0.0.1";
  await run("openssl", `req -x509 -newkey rsa:2048 -nodes -keyout key -out cert ${subject}`.split(" "), { cwd });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  const mock = await startServer({ "light.lamp": ["on"] }, {}, "", { key, cert });
  expect((await startSource(mock)).problem).toMatch(/certificate .* is not trusted.*HA_CA_FILE/);
  expect((await startSource(mock, { HA_CA_FILE: join(cwd, "cert") })).devices.size).toBe(1);
});
