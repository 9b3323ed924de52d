import { describe, expect, it } from "vitest";
import { startDemoHome } from "../../src/cli/demo-home.js";
import { systemClock } from "../../src/kernel/clock.js";
import { fakeClock } from "../support/basics.js";
import { connectedLink, eventually, testBroker } from "../support/broker.js";
import { discovery, memoryMqtt } from "./sources/harness.js";

async function demo() {
  const [mqtt, clock] = [memoryMqtt(), fakeClock()];
  const home = await startDemoHome(mqtt, { prefix: "demo", clock });
  return { ...discovery({ mqtt, clock, prefix: "demo" }), home };
}

describe("the demo home", () => {
  it("announces devices that are all usable, online and in a known state", async () => {
    const { sink } = await demo();
    expect(sink.reasons()).toEqual([]);
    expect(
      sink
        .all()
        .map(({ name, area, state }) => `${area}: ${name} ${state.value}`)
        .sort(),
    ).toEqual([
      "Bedroom: Bedroom Light off",
      "Bedroom: Bedroom Window off",
      "Garage: Garage Door closed",
      "Hallway: Front Door locked",
      "Kitchen: Coffee Maker off",
      "Kitchen: Kitchen Light off",
      "Living Room: Floor Lamp on",
      "Living Room: Living Room Blinds open",
      "Living Room: Living Room Humidity 45.2",
      "Living Room: Living Room Temperature 21.5",
      "Porch: Porch Light off",
    ]);
    expect(sink.all().filter(({ available }) => !available)).toEqual([]);
    expect(sink.named("Garage Door").deviceClass).toBe("garage");
  });

  it.each([
    ["Kitchen Light", "set", 40, { value: "on", level: 40 }],
    ["Bedroom Light", "set", 40, { value: "on", level: 40 }],
    ["Floor Lamp", "off", undefined, { value: "off" }],
    ["Porch Light", "on", undefined, { value: "on" }],
    ["Coffee Maker", "on", undefined, { value: "on" }],
  ])("%s answers %s at once", async (name, verb, value, state) => {
    const { sink, send } = await demo();
    await send(sink.named(name), verb, value);
    expect(sink.named(name).state).toMatchObject(state);
  });

  it.each([
    ["Living Room Blinds", "close", "closing", "closed", 800],
    ["Garage Door", "open", "opening", "open", 4000],
    ["Front Door", "unlock", "unlocking", "unlocked", 300],
  ])("%s takes time to %s", async (name, verb, via, end, ms) => {
    const { sink, clock, send } = await demo();
    await send(sink.named(name), verb);
    await clock.advance(ms - 1);
    expect(sink.named(name).state.value).toBe(via);
    await clock.advance(1);
    expect(sink.named(name).state.value).toBe(end);
  });

  it("halts the blinds where they are", async () => {
    const { sink, clock, send } = await demo();
    const blinds = sink.named("Living Room Blinds");
    await send(blinds, "close");
    await clock.advance(200);
    await send(blinds, "stop");
    await clock.advance(5000);
    expect(blinds.state).toEqual({ value: "open", level: 75 });
  });

  it("ignores nonsense, and leaves nothing on the broker when stopped in mid-move", async () => {
    const { mqtt, sink, clock, send, home } = await demo();
    const before = sink.reports.length;
    for (const topic of sink.all().flatMap(({ commandTopics = [] }) => commandTopics)) mqtt.emit(topic, "{nonsense");
    expect(sink.reports).toHaveLength(before);
    await send(sink.named("Garage Door"), "open");
    await home.stop();
    await clock.advance(9000);
    expect([[...mqtt.retained.keys()], sink.all()]).toEqual([[], []]);
  });

  it("works through a real broker, and announces itself again when that has forgotten it", async () => {
    const broker = await testBroker();
    await startDemoHome(await connectedLink(broker), { prefix: "homeassistant", clock: systemClock });
    await broker.restart();
    const { sink } = discovery({ mqtt: await connectedLink(broker) });
    await eventually(() =>
      expect(sink.named("Kitchen Light")).toMatchObject({ available: true, state: { value: "off" } }),
    );
    await sink.named("Kitchen Light").send({ verb: "on" });
    await eventually(() => expect(sink.named("Kitchen Light").state.value).toBe("on"));
  });
});
