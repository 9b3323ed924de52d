import { describe, expect, it } from "vitest";
import { Home } from "../../src/home/home.js";
import { actsOf } from "../../src/understand/acts.js";
import { parseLines, readLines } from "../../train/corpus.js";
import { buildWorld } from "../../train/homes.js";
import { impliedMeaning, meaningOf, placeOf } from "../../train/meaning.js";
import { Mix } from "../../train/mix.js";
import { Random } from "../../train/random.js";

function flat() {
  const home = new Home(10);
  const rooms = ["Den", "Bedroom", "Hall"].map((name) => ({ name, sort: name, key: name.toLowerCase(), said: [] }));
  home.setAreas(rooms);
  const lamp = { kind: "light", thing: "lamp", said: ["lamp", "light"], verbs: ["on", "off"] };
  const player = { kind: "media_player", thing: "speaker", said: ["speaker"], verbs: ["play", "pause"] };
  const items = [
    { ...lamp, name: "Sofa Lamp", room: rooms[0] },
    { ...lamp, name: "Mushroom", room: rooms[0] },
    { ...lamp, name: "Bed Lamp", room: rooms[1] },
    { ...player, name: "Sonos", room: rooms[0] },
    { ...player, name: "Radio", room: rooms[1] },
  ].map(({ name, kind, verbs, ...item }) => {
    home.put({ id: name, name, kind, verbs, area: item.room.name, source: "file", reports: [] });
    return { ...item, device: home.get(name) };
  });
  return { home, rooms, items };
}

const summary = ({ items, isMany }) => `${items.map(({ device }) => device.name).join(isMany ? " and " : " or ")}`;

describe("labels", () => {
  const world = flat();
  const meant = (reference, speaker?, act = "on") =>
    summary(meaningOf(reference, act, world.items, { world, speaker, recent: [] }));

  it("leave a vague word tied, unless the speaker's room settles it", () => {
    expect(meant({ noun: "lamp" })).toBe("Sofa Lamp or Mushroom or Bed Lamp");
    expect(meant({ noun: "lamp" }, world.rooms[1])).toBe("Bed Lamp");
  });

  it("take a plural in a room as a group", () => {
    expect(meant({ noun: "lights", isPlural: true, place: placeOf(world, "den") })).toBe("Sofa Lamp and Mushroom");
  });

  it("never move to another room or device when the one named will not do", () => {
    expect(meant({ noun: "light", place: placeOf(world, "hall") })).toBe("");
    expect(meant({ noun: "sofa light" })).toBe("Sofa Lamp");
    expect(meant({ noun: "sofa light" }, undefined, "down")).toBe("");
  });

  it("resume the player that is paused", () => {
    world.home.report("Radio", { value: "paused" }, true);
    const [line] = parseLines("[play media_player]\ncarry on");
    const situation = { world, speaker: world.rooms[0], recent: [] };
    expect(summary(impliedMeaning(line, line.template, undefined, situation))).toBe("Radio");
  });
});

describe("the generator", () => {
  const [corpus, plain] = [readLines("corpus"), readLines("plain")];
  const sample = (seed, count) => {
    const mix = new Mix(new Random(seed), corpus, plain, 20);
    return Array.from({ length: count }, () => mix.next());
  };

  it("refuses a line with an unknown act, subject or slot", () => {
    expect(() => parseLines("[dance light]\nx")).toThrow("dance light");
    expect(() => parseLines("[on spaceship]\nx")).toThrow("on spaceship");
    expect(() => parseLines("[on light]\n{thing} on")).toThrow("{thing} on");
    expect(readLines("corpus/held-out").length).toBeGreaterThan(500);
  });

  it("repeats itself for the same seed", () => {
    const texts = (seed) => sample(seed, 30).map(({ text }) => text);
    expect(texts(3)).toEqual(texts(3));
    expect(texts(3)).not.toEqual(texts(4));
  });

  it("fills every slot, and asks a device only for what it can do", () => {
    for (const { text, answer, items } of sample(1, 1000)) {
      expect(text).not.toMatch(/[{}|]|undefined/);
      expect(items.length === 0).toBe(["nothing", "other", "missing"].includes(answer));
      for (const { device } of items) expect(actsOf(device)).toContain(answer);
    }
  });

  it("builds homes both smaller and larger than a shortlist", () => {
    const random = new Random(1);
    const sizes = Array.from({ length: 100 }, () => buildWorld(random).home.devices.length);
    expect(Math.min(...sizes)).toBeLessThan(15);
    expect(Math.max(...sizes)).toBeGreaterThan(120);
  });
});
