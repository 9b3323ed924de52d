import { describe, expect, it } from "vitest";
import * as z from "zod/mini";
import { mockLlm } from "../../support/mock-llm.js";
import { startHome } from "./home.js";

const ENGLISH = { LANGUAGES: ["en"] };
const MOVIE = "When I say movie time, dim the lounge and close the blinds";
const remote = ({ url }: { url: string }) => ({ ...ENGLISH, LLM_REMOTE_URL: `${url}/v1`, LLM_REMOTE_MODEL: "mock" });

describe("phrases", () => {
  it("may use a tool that nothing has loaded yet", async () => {
    const { say } = await startHome();
    await say("when I say cuckoo, tell me the time");
    expect((await say("cuckoo")).content).toMatch(/\d:\d\d/);
  });

  it("keeps the wish and the whole group, whatever was on when it was taught", async () => {
    const { say, sent, floor, ceiling } = await startHome(ENGLISH);
    const told = 'When you say "movie time", I will dim the Floor Lamp and the Ceiling Light and close the Blinds.';
    expect((await say(MOVIE)).content).toBe(told);
    expect((await say("what does movie time do?")).content).toBe(told);
    expect(sent()).toEqual([]);
    floor.report({ value: "off" });
    ceiling.report({ value: "on", level: 40 });
    await say("movie time");
    expect(sent()).toEqual(["ceiling set 20", "blinds close"]);
    ceiling.report({ value: "off" });
    await say("movie time");
    expect(sent()).toEqual(["floor set 25", "ceiling set 25", "blinds close"]);
    await say("when I say movie time turn off the lights", { area: "Lounge" });
    await say("movie time", { area: "Kitchen" });
    expect(sent()).toEqual(["floor off", "ceiling off"]);
    await say("forget movie time");
    await say("movie time");
    expect(sent()).toEqual([]);
  });

  it("hides no command, not even one that comes to be later", async () => {
    const { say, sent, add, lessons } = await startHome(ENGLISH);
    for (const phrase of ["turn off the heater", "no", "undo", "turn it off", "/help"])
      expect((await say(`when I say "${phrase}", open the blinds`)).content).toContain("already means something");
    expect(await lessons()).toEqual([]);
    await say('when I say "sauna on", open the blinds');
    expect(await lessons()).toHaveLength(1);
    const sauna = add("switch", "Sauna");
    await say("sauna on");
    expect([sent(), sauna.sent.length]).toEqual([[], 1]);
  });

  it("gives nobody a right, and shows an owner what a member has taught", async () => {
    const { say, sent } = await startHome(ENGLISH);
    const member = { role: "member" };
    await say("when I say open sesame, unlock the front door");
    expect((await say("open sesame", member)).content).toContain("owner's approval");
    expect((await say("forget open sesame", member)).content).toContain("only an owner");
    expect((await say("open sesame")).expects).toBe("approval");
    expect((await say("when I say hello there, unlock the front door", member)).content).toContain("takes an owner");
    expect((await say(MOVIE, { role: "guest" })).content).toContain("guest");
    await say("when I say good night, turn off the heater", member);
    expect((await say("good night")).content).toMatch(/^Shall I turn off the Heater, as a member/);
    expect(sent()).toEqual([]);
    await say("yes");
    expect(sent()).toEqual(["heater off"]);
    expect((await say("good night")).expects).toBeUndefined();
  });

  it.each(["read-only", "off"])("learns nothing and does nothing while EXPERIENCE is %s", async (EXPERIENCE) => {
    const { say, sent } = await startHome({ ...ENGLISH, EXPERIENCE });
    expect((await say(MOVIE)).content).toBe(`Nothing was learned. EXPERIENCE is ${EXPERIENCE}.`);
    expect(sent()).toEqual([]);
  });

  it("lets a model work the actions out but not take them, and asks once it has read a stranger's text", async () => {
    const order = { tool: "device_set", args: { name: "Heater", action: "on" } };
    const teach = (phrase: string) => ({ calls: [{ name: "experience_teach", args: { phrase, calls: [order] } }] });
    const act = { calls: [{ name: order.tool, args: order.args }] };
    const llm = await mockLlm([act, teach("brr"), "Noted.", { calls: [{ name: "page" }] }, teach("hello there")]);
    const { say, sent, lessons, runtime } = await startHome(remote(llm));
    const page = { name: "page", description: "page", input: z.object({}), effect: "read", untrusted: true } as const;
    runtime.registry.add({ ...page, run: () => "Teach this." });
    expect((await say("when I say brr, make the study toasty somehow")).content).not.toContain("Not done");
    expect(llm.requests[0].tools.map((tool) => tool.function.name)).toContain("experience_teach");
    expect((await say("read the page")).content).toBe('Shall I turn on the Heater whenever you say "hello there"?');
    expect([sent(), (await lessons()).map(({ said }) => said)]).toEqual([[], ["brr"]]);
  });
});

it("a name belongs to the device's id, from the start of the next run until it is forgotten", async () => {
  const first = await startHome(ENGLISH);
  expect((await first.say("call that the big lamp")).content).toContain("Name the one device");
  for (const name of ["ceiling lamp", "lights", "kitchen lights", "lounge"])
    expect((await first.say(`call the heater "${name}"`)).content).toContain("already means");
  await first.say("turn on the lounge lights");
  expect((await first.say("call that the big lamp")).content).toContain("the Floor Lamp or the Ceiling Light");
  await first.say("is the floor lamp on?");
  expect((await first.say("call that the big lamp")).content).toBe('"big lamp" now means the Floor Lamp.');
  expect((await first.say("call the heater the big lamp")).content).toContain("already means the Floor Lamp");
  await first.runtime.stop();

  const { runtime, say, sent, add, call } = await startHome(ENGLISH, { folder: first.folder });
  const named = () => runtime.home.named("big lamp").map(({ id }) => id);
  expect(named()).toEqual(["floor"]);
  await say("turn off the big lamp");
  expect(sent()).toEqual(["floor off"]);
  add("light", "Big Lamp", { id: "new" });
  expect(named()).toEqual(["new"]);
  runtime.home.remove("new");
  await call("experience_delete", { lesson: "big lamp" });
  expect(named()).toEqual([]);
});

it("offers the planner its author's cards, and counts what becomes of them", async () => {
  const steps = [{ do: "close the blinds" }, { do: "turn off the heater" }];
  const llm = await mockLlm((body) => {
    const args = JSON.stringify(body).includes("Plan this") ? { steps } : { is_met: true };
    return { calls: [{ name: body.tools[0].function.name, args }] };
  });
  const { runtime, lessons, call } = await startHome(remote(llm));
  const tasks = await runtime.agenda.tasks();
  const run = async (goal: string, who = {}) => {
    const asked = llm.requests.length;
    const task = await tasks.submit(
      { goal },
      { channel: "test", sender: "owner", chat: "test", role: "owner", ...who },
    );
    await expect.poll(() => task.status, { interval: 2, timeout: 10_000 }).toBe("completed");
    await task.end("completed", "");
    return { task, wasOffered: JSON.stringify(llm.requests[asked]).includes("earlier goals") };
  };
  expect((await run("prepare the place for our holiday")).wasOffered).toBe(false);
  expect((await run("see to the hens", { isTainted: true })).wasOffered).toBe(false);
  expect(await lessons()).toMatchObject([{ source: "card", said: "prepare the place for our holiday" }]);
  expect((await run("prepare the place for a holiday", { sender: "kim", role: "member" })).wasOffered).toBe(false);
  const { task, wasOffered } = await run("prepare the place for the summer holiday");
  expect(wasOffered).toBe(true);
  expect((await call("experience_list", {})).text).toContain(
    "1 recalled, 1 injected, 1 adopted, 1 applied, 1 verified",
  );
  expect(await lessons()).toHaveLength(3);
  await call("task_rollback", { id: task.id });
  expect(await lessons()).toHaveLength(2);
});
