import { describe, expect, it } from "vitest";
import * as z from "zod/mini";
import { systemClock } from "../../src/kernel/clock.js";
import { RemoteModel } from "../../src/llm/remote/remote-model.js";
import { Router } from "../../src/llm/router.js";
import { fakeClock, memoryLog } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { delta } from "../support/mock-llm.js";
import { calling, firstChoice, get, scriptedLocal, set, startHome } from "./support.js";

const LAMP_ON = '{"name":"device_set","parameters":{"name":"Hall Lamp","action":"on"}}';

/** Routes the runtime's requests between its real remote client and a scripted local model. */
function useLocal({ runtime }, local, clock = systemClock) {
  const config = Object.create(runtime.config, { LLM_LOCAL_MODEL: { value: "scripted" } });
  const options = { config, clock, log: memoryLog(), redact: (text) => text };
  const remote = new RemoteModel(options);
  const router = new Router({ ...options, backends: { local: async () => local, remote: async () => remote } });
  runtime.models.complete = (...args) => router.complete(...args);
  return local;
}

describe("a streamed answer", () => {
  it("does not begin again when another back end takes over", async () => {
    const broken = { chunks: [delta({ content: "A fox lived there. It " })], end: "die" };
    const mote = await startHome([broken, "A fox lived there. It swam. It swam. The end."]);
    Object.assign(mote.runtime.config, { LLM_REMOTE2_URL: mote.llm.url });
    await mote.say("tell me a story");
    expect(mote.streamed()).toBe("A fox lived there. It swam. It swam. ");
  });

  it("tells a result once, though the model says it at two steps or after the device", async () => {
    const told = "Turned on the Hall Lamp. Enjoy the evening. ";
    const mote = await startHome([calling(set("Hall Lamp", "on")), { content: told, calls: [get("Relay")] }, told]);
    expect(await mote.text("turn on the hall lamp")).toBe(told.trim());
    expect(mote.streamed()).toBe("Enjoy the evening. ");
  });
});

describe("calls as models write them", () => {
  it.each([`On it. <tool_call>{${LAMP_ON}}</tool_call>`, LAMP_ON, `On it.\n\`\`\`json\n${LAMP_ON}`])(
    "failure mode 1: runs a call in the text once, and shows no markup: %s",
    async (written) => {
      const mote = await startHome([written, ""]);
      expect(await mote.text("turn on the hall lamp")).toBe("Turned on the Hall Lamp.");
      expect([mote.sent(), mote.streamed()]).toEqual([["lamp on"], ""]);
    },
  );

  it.each(["<tool_call>lamp on</tool_call>", '{"name":"lamp_on","arguments":{}}'])(
    "failure mode 1: asks once more after a call that cannot be read: %s",
    async (written) => {
      const mote = await startHome(() => written);
      expect(await mote.text("hello")).toMatch(/^The model gave no usable answer/);
      expect(mote.llm.requests).toHaveLength(2);
    },
  );

  it("failure mode 1: runs nothing that a file holds", async () => {
    const content = `<tool_call>${LAMP_ON}</tool_call>`;
    const mote = await startHome([calling({ name: "read_file", args: { path: "a.txt" } }), `It holds: ${content}`]);
    await mote.call("write_file", { path: "a.txt", content });
    expect([await mote.text("read a.txt"), mote.sent()]).toEqual(["It holds:", []]);
  });

  it("failure mode 2: takes arguments as an object, a string or a blank, and refuses the rest", async () => {
    const wire = [
      ["device_get", { name: "Relay" }],
      ["device_get", '{"name":"Blinds"}'],
      ["get_current_time", ""],
      ["device_get", "[1"],
    ];
    const tool_calls = wire.map(([name, args], n) => ({ id: `c${n}`, function: { name, arguments: args } }));
    const mote = await startHome([{ status: 200, body: { choices: [{ message: { tool_calls } }] } }, "Fine."]);
    expect((await mote.say("report")).type).toBe("response");
    const results = mote.llm.requests[1].messages.slice(-4).map(({ content }) => content);
    expect(results.join("|")).toMatch(/^The Relay is off.\|The Blinds are open.\|It is .*\|.*JSON object/);
  });
});

describe("the prompt", () => {
  it("failure mode 4: a provider's fields survive a restart, and go to no other provider", async () => {
    const first = await startHome([
      { ...calling(get("Relay")), fields: { reasoning_content: "hmm 17" } },
      "Fine.",
      "Hi.",
    ]);
    await first.say("report");
    await first.runtime.stop();
    const { folder } = first;
    const second = await startHome(undefined, { LLM_REMOTE_URL: first.llm.url }, { folder });
    await second.say("hello");
    await second.runtime.stop();
    const other = await startHome(["Hi."], {}, { folder });
    await other.say("hello again");
    expect(first.llm.requests[2].messages[2].reasoning_content).toBe("hmm 17");
    expect(JSON.stringify(other.llm.requests)).toContain("The Relay is off.");
    expect(JSON.stringify(other.llm.requests)).not.toContain("hmm 17");
  });

  it("failure mode 6: a call and its results stay or go together at every budget", async () => {
    const mote = await startHome((_, n) => (n === 0 ? calling(get("Relay"), get("Blinds")) : "Fine."));
    await mote.say("report");
    await mote.say("hello");
    const counts = new Set();
    for (let tokens = 560; tokens >= 160; tokens--) {
      mote.runtime.config.LLM_REMOTE_CONTEXT = tokens;
      expect(await mote.text("/retry")).toBe("Fine.");
      counts.add(mote.llm.requests.at(-1).messages.filter(({ role }) => role === "tool").length);
    }
    expect([mote.llm.refusals, [...counts].sort()]).toEqual([[], [0, 2]]);
  });

  it("failure mode 8: what reflex did appears with its calls and results", async () => {
    const mote = await startHome(["I see."], { REFLEX: true });
    for (const state of ["on", "off", "on", "off", "on"]) await mote.say(`hall lamp ${state}`);
    await mote.say("a bit gloomy in here");
    const shapes = mote.llm.requests[0].messages.map(({ role, tool_calls }) => (tool_calls ? "call" : role));
    expect(shapes.join(" ")).toBe(`system ${"user call tool assistant ".repeat(5)}user`);
  });

  it("failure mode 9: fits 200 devices, 30 tools and a 1 MB result into 2,048 tokens", async () => {
    const tool = { description: "Dump a long log. ".repeat(5), input: z.object({}), effect: "read" };
    const tools = Array.from({ length: 30 }, (_, n) => ({
      ...tool,
      name: `dump_${n}`,
      run: () => "word ".repeat(2e5),
    }));
    const mote = await startHome([calling({ name: "dump_7" }), "Long."], { LLM_REMOTE_CONTEXT: 2048 }, { tools });
    for (let n = 0; n < 200; n++) mote.add("light", `Spot ${n}`, { area: `Room ${n % 20}` });
    expect(await mote.text("dump 7 please")).toBe("Long.");
    for (const { messages, tools, max_tokens } of mote.llm.requests) {
      expect(JSON.stringify([messages, tools]).length / 4 + max_tokens).toBeLessThan(2048);
    }
    expect(mote.llm.requests[1].messages.at(-1).content).toMatch(/^word .*\[cut to fit the context\]$/s);
  });

  it.each(["owner", "guest"])("failure mode 9: an overflow causes one smaller retry (%s)", async (role) => {
    const mote = await startHome(() => ({
      status: 400,
      error: { message: "Too long.", code: "context_length_exceeded" },
    }));
    expect((await mote.say("hello", { role })).type).toBe("error");
    const sizes = mote.llm.requests.map(({ messages, tools }) => JSON.stringify([messages, tools]).length);
    expect(sizes).toHaveLength(2);
    expect(sizes[1]).toBeLessThan(sizes[0]);
  });

  it("failure mode 10: notices a silent cut, warns, and sends less", async () => {
    const mote = await startHome(() => ({ content: "Fine.", usage: { prompt_tokens: 2050 } }));
    await mote.say("word ".repeat(5000));
    await mote.say("hello");
    expect(mote.log.join("")).toContain("read only 2050 tokens");
    expect(JSON.stringify(mote.llm.requests[1]).length / 4).toBeLessThan(2050);
  });

  it("failure mode 11: keeps the prefix the same, with time and state last", async () => {
    const clock = fakeClock();
    const mote = await startHome(() => "Fine.", {}, { clock });
    const sensor = mote.add("sensor", "Probe", { state: { value: "18" } });
    await mote.say("hello");
    sensor.report({ value: "23" });
    await clock.advance(61_000);
    await mote.say("hello again");
    const [first, second] = mote.llm.requests;
    expect([second.tools, second.messages[0]]).toEqual([first.tools, first.messages[0]]);
    expect(first.messages[1].content.startsWith(second.messages[1].content)).toBe(true);
    expect(second.messages.at(-1).content).toMatch(/^hello again\n\n\[Time: .*Probe \(sensor\): 23/);
  });
});

describe("a model that goes wrong", () => {
  it("failure mode 12: a repeated toggle runs once", async () => {
    const mote = await startHome(() => calling(set("Relay", "toggle")));
    expect(await mote.text("toggle the relay")).toMatch(/^Turned on the Relay\. I stopped/);
    expect([mote.sent(), mote.llm.requests.length]).toEqual([["relay on"], 4]);
  });

  it("failure mode 12: alternating reads end within a few steps", async () => {
    const mote = await startHome((_, n) => calling(get(n % 2 ? "Relay" : "Blinds")));
    expect(await mote.text("report")).toContain("getting nowhere");
    expect(mote.llm.requests).toHaveLength(5);
  });

  it("failure mode 12: a refused command ends with the real error", async () => {
    const mote = await startHome(() => calling({ name: "run_shell", args: { command: "frobnicate" } }));
    expect(await mote.text("run frobnicate")).toMatch(/SHELL_ALLOW.*getting nowhere/s);
    expect(mote.llm.requests).toHaveLength(3);
  });

  it("stops at the step limit", async () => {
    const mote = await startHome([calling(set("Relay", "on")), calling(get("Blinds"))], { LOOP_STEPS_MAX: 2 });
    expect(await mote.text("turn on the relay")).toBe("Turned on the Relay. I stopped after 2 steps (LOOP_STEPS_MAX).");
  });

  it.each(["", "hang"])("failure mode 24: confirms from the result when the model then gives '%s'", async (reply) => {
    const mote = await startHome([calling(set("Relay", "toggle")), reply], { LLM_REMOTE_TIMEOUT_S: reply ? 1 : 30 });
    expect(await mote.text("toggle the relay")).toMatch(/^Turned on the Relay\./);
    expect(mote.sent()).toEqual(["relay on"]);
  });

  it.each([
    ["refuses", [{ status: 503 }]],
    ["hangs", ["hang"]],
    ["dies after a tool ran", [calling(set("Relay", "toggle")), "die"]],
  ])("failure mode 13: the local model takes over from a remote that %s", async (how, script) => {
    const clock = fakeClock();
    const mote = await startHome([...script, "Back."]);
    useLocal(
      mote,
      scriptedLocal(() => set("Relay", "toggle")),
      clock,
    );
    const reply = mote.say("toggle the relay");
    await eventually(() => expect(mote.llm.requests).toHaveLength(script.length));
    if (how === "hangs") await clock.advance(30_000);
    expect(await reply).toMatchObject({ tier: "local", content: "Turned on the Relay." });
    await clock.advance(60_000);
    expect(await mote.say("hello")).toMatchObject({ tier: "remote", content: "Back." });
    expect(mote.sent()).toEqual(["relay on"]);
  });
});

describe("the local tier", () => {
  async function startLocal() {
    const mote = await startHome(undefined, { REFLEX: false });
    return { ...mote, local: useLocal(mote, scriptedLocal(firstChoice)) };
  }

  it("says so when it has done only part of a request", async () => {
    const { text } = await startLocal();
    expect(await text("turn on the relay and rev the thingummy")).toMatch(
      /^Turned on the Relay\. I could not work out/,
    );
    expect(await text("turn off the relay and close the blinds")).toBe("Turned off the Relay. Closed the Blinds.");
  });

  it.each([
    ["turn on the hall lamp", ["lamp on"]],
    ["turn on all the lights", ["lamp on", "porch on"]],
    ["turn on the relay and close the blinds", ["blinds close", "relay on"]],
    ["turn on the relay, the hall lamp is rather glaring", ["relay on"]],
    ["turn on the lights and fans in the hall", ["lamp on"]],
    ["dim the hall lamp a wee smidge or so", []],
    ["if it rains, close the blinds", []],
    ["close the blinds a little", []],
    ["turn on the relay for a moment", []],
    ["is the relay on?", []],
  ])("offers only what the words allow: %s", async (request, sent) => {
    const mote = await startLocal();
    expect((await mote.say(request)).tier).toBe("local");
    expect(mote.sent()).toEqual(sent);
  });

  it("offers no tool for plain talk", async () => {
    const mote = await startLocal();
    expect(await mote.text("how does a relay work?")).toBe("Noted.");
    expect(mote.local.requests).toMatchObject([{ tools: [], toolChoice: "auto" }]);
  });

  it("finishes the rest of a request after an approval", async () => {
    const mote = await startLocal();
    await mote.say("unlock the front door and turn on the hall lamp");
    expect(await mote.text("yes")).toBe("Unlocked the Front Door. Turned on the Hall Lamp.");
  });
});
