import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { freePort } from "../../support/basics.js";
import { callsOf, refuse, startBoth, startServer, startSource, until } from "./harness.js";

const LAMP = { "light.lamp": ["off"] };
const never = () => new Promise(() => {});

describe("the connection to Home Assistant", () => {
  it.each(["", "/", "/api", "/api/websocket", "/api/websocket/"])("takes HA_URL with a prefix and %j", async (end) => {
    const server = await startServer(LAMP, {}, "/ha");
    expect((await startSource(server, { HA_URL: server.url + end })).devices.size).toBe(1);
  });

  it("names a refused token without repeating it", async () => {
    const { problem } = await startSource(await startServer(), { HA_TOKEN: "a-wrong-secret" });
    expect(problem).toMatch(/refused the token.*HA_TOKEN/);
    expect(problem).not.toContain("a-wrong-secret");
  });

  it("names each other fault and its setting", async () => {
    const server = await startServer(
      {},
      { "homeassistant/expose_entity/list": refuse("unauthorized", "Unauthorized") },
    );
    const problemWith = async (settings) => (await startSource(server, settings)).problem;
    expect(await problemWith({})).toMatch(/HA_TOKEN is not an administrator's/);
    expect(await problemWith({ HA_TOKEN: "" })).toMatch(/HA_TOKEN is not set/);
    expect(await problemWith({ HA_CA_FILE: "/no/such.pem" })).toMatch(/HA_CA_FILE: cannot read/);
    expect(await problemWith({ HA_URL: `${server.url}/elsewhere` })).toMatch(/400.*HA_URL/);
    expect(await problemWith({ HA_URL: `http://127.0.0.1:${await freePort()}` })).toMatch(/unreachable.*ECONNREFUSED/);
  });

  it("blames the link while it is down, queues nothing, and takes the state on its return as stored", async () => {
    const { server, home } = await startBoth(LAMP);
    server.hangUp();
    await until(() => expect(home.get("light.lamp")).toMatchObject({ available: false, outage: expect.any(String) }));
    await expect(home.get("light.lamp").send({ verb: "on" })).rejects.toMatchObject({ code: "unavailable" });
    server.change("light.lamp", "on");
    await home.eventually(() => expect(home.problem).toBeUndefined());
    expect(home.get("light.lamp")).toMatchObject({ available: true, live: false, state: { value: "on" } });
    expect(callsOf(server)).toEqual([]);
  });

  it("says that a command may have left when its reply is lost, and never repeats it", async () => {
    const { server, home } = await startBoth(LAMP, { call_service: never });
    const send = () =>
      home
        .get("light.lamp")
        .send({ verb: "on" })
        .catch(({ code }) => code);
    const unanswered = send();
    const pings = () => server.requests.filter(({ type }) => type === "ping").length;
    const before = pings();
    await home.clock.advance(1000);
    await until(() => expect(pings()).toBe(before + 1));
    // What follows the pong shows that it has arrived.
    server.change("light.lamp", "on");
    await until(() => expect(home.get("light.lamp").state.value).toBe("on"));
    await home.clock.advance(9000);
    expect(await unanswered).toBe("timeout");
    const cutOff = send();
    await until(() => expect(callsOf(server)).toHaveLength(2));
    server.hangUp();
    expect(await cutOff).toBe("timeout");
    await home.eventually(() => expect(home.get("light.lamp").available).toBe(true));
    expect(callsOf(server)).toHaveLength(2);
  });

  it.each([
    ["home_assistant_error", "The bulb is melted", "refused", "The bulb is melted"],
    // What an integration's TimeoutError becomes.
    ["unknown_error", "", "timeout", "unknown error"],
  ])("passes on Home Assistant's %s", async (theirs, text, code, said) => {
    const { home } = await startBoth(LAMP, { call_service: refuse(theirs, text) });
    const message = `Home Assistant said: ${said}`;
    await expect(home.get("light.lamp").send({ verb: "on" })).rejects.toMatchObject({ code, message });
  });

  it("has given a silent connection up by the time that its command ends", async () => {
    const { server, home } = await startBoth(LAMP, { call_service: never });
    server.answers.ping = never;
    const lamp = home.get("light.lamp");
    const ending = lamp.send({ verb: "on" }).catch(({ message }) => message);
    await home.clock.advance(10_000);
    expect(await ending).toMatch(/connection to Home Assistant was lost/);
  });

  it("notices a server that has gone silent", async () => {
    const { server, home } = await startBoth(LAMP);
    server.answers.ping = never;
    await home.clock.advance(25_000);
    expect(home.problem).toMatch(/Lost the connection.*no answer/);
  });

  it("keeps devices and claims through a slow start, and settles when it is over", async () => {
    const { server, home } = await startBoth({
      "light.late": ["on"],
      "light.gone": ["on"],
      "switch.loose": ["on", { friendly_name: "Loose" }, { entry: null, exposed: false }],
    });
    const entries = server.answers["config/entity_registry/list"]();
    const running = server.answers.get_config;
    server.answers["config/entity_registry/list"] = () => entries;
    server.answers.get_config = () => ({ state: "NOT_RUNNING" });
    server.entities.clear();
    server.hangUp();
    await until(() => expect(home.problem).toBeDefined());
    await home.eventually(() => expect(home.problem).toBeUndefined());
    expect([home.devices.size, home.claim]).toEqual([2, ["name switch loose"]]);

    server.add("light.late", { state: "off", attributes: {} });
    await home.eventually(() => expect(home.get("light.late")).toMatchObject({ available: true, live: false }));
    server.answers.get_config = running;
    server.fire("homeassistant_started", {});
    await home.eventually(() => expect([[...home.devices.keys()], home.claim]).toEqual([["light.late"], []]));
  });

  it("claims all that it has before any device, and remembers that while it is down", async () => {
    const hardware = [
      { id: "z", identifiers: [["mqtt", "zigbee2mqtt_0x00158D0001020304"]] },
      { id: "t", connections: [["mac", "aa:bb:cc:00:11:22"]] },
      { id: "other", connections: [["mac", "aa:bb:cc:99:99:99"]] },
    ];
    const { server, home } = await startBoth(
      {
        "lock.door": ["locked", {}, { exposed: false, entry: { platform: "mqtt", unique_id: "d1", device_id: "z" } }],
        "switch.plug": ["on", {}, { entry: { platform: "tasmota", device_id: "t" } }],
        "switch.wifi": ["on", {}, { entry: { device_id: "other" } }],
      },
      { "config/device_registry/list": () => hardware },
    );
    const claim = ["entity lock d1", "hardware 00158d0001020304", "hardware aabbcc001122"];
    expect(home.claim).toEqual(claim);
    expect(home.order).toEqual(["claim", "claim", "put", "put"]);

    const path = join(home.folder, "home-assistant.json");
    const written = [statSync(path).ino, statSync(path).mtimeMs, readFileSync(path, "utf8")];
    server.fire("entity_registry_updated", {});
    await home.eventually(() => expect(home.order).toHaveLength(7));
    expect([statSync(path).ino, statSync(path).mtimeMs, readFileSync(path, "utf8")]).toEqual(written);

    home.stop();
    server.close();
    expect((await startSource(server, {}, home.folder)).claim).toEqual(claim);
  });
});
