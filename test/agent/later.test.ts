import { expect, it } from "vitest";
import { calling, set, startHome } from "./support.js";

it("completes a request about later with the answer to its question, and runs nothing now", async () => {
  const { say, text, sent, add } = await startHome();
  const [north, south] = ["North Fan", "South Fan"].map((name) => add("switch", name));
  expect(await say("turn on the fan at 7 and off at 9")).toMatchObject({ expects: "answer", tier: "reflex" });
  expect(await text("the south one")).toMatch(/turn on the South Fan.*turn off the South Fan/is);
  expect(await text("remind me to unlock the Front Door")).toBe("When?");
  expect(await text("in an hour")).toMatch(/unlock the Front Door/);
  await say("set a timer");
  expect(await text("ten minutes")).toMatch(/10 minutes/);
  await say("set a pasta timer for 5 minutes");
  expect(await text("cancel the timer")).toMatch(/several/);
  expect(await text("the pasta one")).toMatch(/cancelled.*pasta/i);
  expect(await text("/remind 600 Take the bread out")).toMatch(/Take the bread out/);
  await say("turn on the hall lamp in an hour");
  await say("and the porch light");
  expect([...sent(), ...north.sent, ...south.sent]).toEqual([]);
  await say("remind me to stretch");
  await say("turn on the relay");
  expect(sent()).toEqual(["relay on"]);
});

it("lets a model schedule a request about later, but not carry it out now or only claim to", async () => {
  const later = { name: "schedule_add", args: { when: "in ten minutes", steps: [{ do: "turn on the hall lamp" }] } };
  const promise = "I will turn on the Hall Lamp in ten minutes.";
  const claim = "I have set a timer for ten minutes.";
  const script = [
    calling(set("Hall Lamp", "on")),
    calling(later),
    `${promise} I turned on the Porch Light.`,
    claim,
    claim,
    "Both timers are set.",
    "Both timers are set.",
  ];
  const { text, sent } = await startHome(script);
  const reply = await text("turn on the hall lamp in ten minutes");
  expect(reply).toContain(promise);
  expect(reply).not.toMatch(/Nothing was changed|Porch/);
  expect(await text("set a timer for ten minutes")).toBe("Nothing was changed.");
  expect(await text("set two timers")).toBe("Nothing was changed.");
  expect(sent()).toEqual([]);
});

it.each(["when it gets dark turn on the relay", "turn on the relay on Friday"])(
  "holds a model back from doing %s now",
  async (request) => {
    const { text, sent } = await startHome([calling(set("Relay", "on")), "I will turn it on."]);
    expect(await text(request)).toMatch(/^Nothing was changed: that is for later[^.]*\.$/);
    expect(sent()).toEqual([]);
  },
);
