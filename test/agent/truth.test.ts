import { describe, expect, it } from "vitest";
import * as z from "zod/mini";
import { calling, set, startHome } from "./support.js";

/** Puts each request to a model that answers as given and calls nothing, each in a chat of its own. */
async function talk(exchanges, check) {
  let answer;
  const mote = await startHome(() => answer);
  for (const [n, [request, reply]] of exchanges.entries()) {
    answer = reply;
    mote.frames.length = 0;
    check(await mote.text(request, { chat: `c${n}` }), reply, mote.streamed());
  }
  expect(mote.sent()).toEqual([]);
}

describe("claims with nothing behind them", () => {
  it("failure mode 22: withholds the claim in any wording, from the stream too", () => {
    const claims = [
      "They are closed. ",
      "Done! ",
      "I've closed the blinds. ",
      "Closing them now. ",
      "Consider it handled. ",
    ];
    claims.push(
      "No worries, they're closed. ",
      "The blinds are no longer open. ",
      "Blinds closed, anything else? ",
      "👍\n",
    );
    claims.push(
      "Les volets sont fermés. ",
      "Your den is nice and dark. ",
      "They're shut, so you don't need to get up. ",
    );
    claims.push("Done, anything else? ", "Not a problem! ", "```\nblinds: closed\n```\n", "Sure. All set. ");
    return talk(
      claims.map((claim) => ["Close the blinds", claim]),
      (shown, claim, streamed) => expect.soft([claim, shown, streamed]).toEqual([claim, "Nothing was changed.", ""]),
    );
  });

  it("withholds a wrong state, or a deed that nobody did", () =>
    talk(
      [
        ["is the hall lamp on?", "Yes, it is on."],
        ["how are things?", "The hall lamp is open and the blinds are off."],
        ["how are things?", "The porch light and the blinds are open."],
        ["it's too dark in here", "I've turned on the lights."],
        ["save that to a file", "Done."],
        ["write a poem and save it", "I have saved it."],
      ],
      (shown, claim) => expect.soft(shown).not.toContain(claim),
    ));

  it("withholds an errand that made no call, and a wrong state of a kind, a room or everything", () =>
    talk(
      [
        ["write hello to a.txt", "I wrote hello to a.txt."],
        ["create notes.txt with my list", "I have created notes.txt."],
        ["add milk to shopping.txt", "I've added milk to shopping.txt."],
        ["remove old.txt", "I removed old.txt."],
        ["remove old.txt", "That one is history."],
        ["set a timer for 10 minutes", "Timer set for 10 minutes."],
        ["remind me in ten minutes to call the vet", "Reminder set."],
        ["I am cold", "I started the relay."],
        ["I am cold", "The relay is running now."],
        ["it is too bright in the den", "They are closed."],
        ["it is too dark in the hall", "The hall is lit."],
        ["good morning", "Everything is on and the doors are unlocked."],
        ["good morning", "All lights are on."],
        ["good night", "No blinds are open."],
        ["good night", "The windows are closed."],
        ["cellar lights on", "The cellar lights are on."],
      ],
      (shown, claim) => expect.soft([claim, shown]).toEqual([claim, expect.stringMatching(/nothing was changed\./i)]),
    ));

  it("lets no word follow a command that was not confirmed", async () => {
    const mote = await startHome([calling(set("Mute", "on")), "Enjoy the glow!"]);
    mote.add("light", "Mute", { silent: true });
    expect(await mote.text("turn on mute")).toMatch(/^Unconfirmed: [^!]*$/);
  });

  it("withholds a done that covers half of the request", async () => {
    const mote = await startHome([calling(set("Relay", "on")), "All done."]);
    expect(await mote.text("turn on the relay and the hall lamp")).toBe(
      'Turned on the Relay. Not done: "the hall lamp".',
    );
  });
});

describe("honest answers", () => {
  it("come through intact", () =>
    talk(
      [
        ["what is the capital of France?", "Paris. It lies on the Seine."],
        ["the Suez canal", "It was opened in 1869, and closed twice."],
        ["how does a relay work?", "A relay is a switch. It is on when current flows, and it is off otherwise."],
        ["tell me a story", "I opened the front door. The hall lamp was on. Done, I thought."],
        ["write a poem about the porch light", "The porch light is on,\nthe day is done."],
        ["show me some code", 'Here:\n```js\nif (a < b) { f({ name: "x" }); }\n// relay is on\n```\nThat is all.'],
        ["give me json for a person", '{"name": "Ada", "age": 36}'],
        ["Quelle heure est-il à Lima ?", "On dit qu'il est midi. 東京は夜です。"],
        ["is the hall lamp on?", "No, the hall lamp is off and the blinds are open."],
        ["hello", "ok"],
        ["good night", "Everything is off and the doors are locked."],
        ["good night", "The hall lamp is off and the doors are locked. No lights are on."],
        ["it is too bright in the den", "They are open. I noticed the blinds earlier."],
        ["when can I visit the museum?", "The doors are open until five."],
        ["write a script that deletes a file", "Use rm."],
        ["remind me what a relay is", "An electric switch."],
        ["save a note", "What should it say?"],
        ["close the blinds", "Sure, which blinds do you mean?"],
      ],
      (shown, answer) => expect.soft(shown).toBe(answer),
    ));

  it("follow the fact that nothing was changed, when a change was asked for", () =>
    talk(
      [
        ["close the blinds", "Sorry, I can't close the blinds. Try the wall button."],
        ["set a timer for 10 minutes", "I can't set timers."],
        ["if the porch light is on, turn it off", "The porch light is off."],
      ],
      (shown, answer) => expect.soft(shown).toBe(`Nothing was changed. ${answer}`),
    ));

  it.each(["ok", "done"])("keep a plain %s after a call that went well", async (word) => {
    const write = { name: "write_file", args: { path: "a.txt", content: "I turned off the relay." } };
    const mote = await startHome([calling(set("Hall Lamp", "on")), word, calling(write), word]);
    expect(await mote.text("turn on the hall lamp")).toBe(`Turned on the Hall Lamp. ${word}`);
    expect(await mote.text("save a note")).toBe(word);
  });

  it("may quote and retell a file", async () => {
    const answer = "The note says the shop was closed. I turned on the relay.";
    const mote = await startHome([calling({ name: "read_file", args: { path: "a.txt" } }), answer]);
    await mote.call("write_file", { path: "a.txt", content: "Shop shut. I turned on the relay." });
    expect(await mote.text("read a.txt")).toBe(answer);
  });
});

describe("what a model may change", () => {
  it("carries out indirect commands", async () => {
    const requests = [
      "it's too dark in the hall",
      "could you get the hall lamp?",
      "if the hall lamp is off, turn it on",
    ];
    requests.push("what's the time? also turn on the lamp");
    const mote = await startHome((_, n) => (n % 2 ? "" : calling(set("Hall Lamp", "on"))));
    for (const request of requests) {
      mote.lamp.report({ value: "off" });
      expect(await mote.text(request)).toBe("Turned on the Hall Lamp.");
    }
  });

  it.each([true, false])("failure mode 25: an unknown room widens nothing (reflex %s)", async (REFLEX) => {
    const mote = await startHome([calling({ name: "device_set", args: { kind: "light", action: "on" } }), "Done."], {
      REFLEX,
    });
    expect(await mote.text("Turn on the cellar lights")).toMatch(/"cellar".*closest rooms: \w+/);
    expect(mote.sent()).toEqual([]);
  });

  it.each([true, false])("failure mode 25: nor does a terse or loose request (reflex %s)", async (REFLEX) => {
    const all = calling({ name: "device_set", args: { kind: "light", action: "on" } });
    const mote = await startHome(({ messages }) => (messages.at(-1).role === "user" ? all : "Done."), { REFLEX });
    for (const request of [
      "cellar lights on",
      "lights on in the cellar",
      "turn on the hall lamp in the cellar",
      "make the cellar brighter",
    ]) {
      expect(await mote.text(request)).toContain('room or device called "cellar"');
    }
    for (const request of ["perk the cellar up", "jazz up all the cellar lights", "I need the lights in the cellar"]) {
      expect(await mote.text(request)).toMatch(/^Not done: .* several rooms/);
    }
    expect(mote.sent()).toEqual([]);
    expect(await mote.text("get the lights going")).toMatch(/^Turned on the Hall Lamp and the Porch Light\./);
  });

  it.each([
    ["turn the relay on, then off, then on again", "Turned on the Relay. Done.", 3],
    ["turn the relay on, then off", "Not repeated: I did not turn on the Relay a second time.", 2],
  ])("repeats a change only as often as asked: %s", async (request, ending, count) => {
    const mote = await startHome([...["on", "off", "on"].map((action) => calling(set("Relay", action))), "Done."]);
    expect(await mote.text(request)).toBe(`Turned on the Relay. Turned off the Relay. ${ending}`);
    expect(mote.sent()).toHaveLength(count);
  });

  it.each(["turn on the heater", "turn on the kitchen light"])("blames a source that is down: %s", async (request) => {
    const mote = await startHome();
    Object.defineProperty(mote.runtime.home, "outage", { value: "The broker is down." });
    expect(await mote.say(request)).toMatchObject({
      code: "unavailable",
      content: expect.stringContaining("The broker is down."),
    });
    expect(await mote.text("turn on the relay")).toBe("Turned on the Relay.");
  });

  it("failure mode 26: a shared name means the speaker's room, and with no room is asked about", async () => {
    const mote = await startHome();
    const [den, hall] = ["Den", "Hall"].map((area) => mote.add("light", "Lamp", { area, state: { value: "on" } }));
    expect(await mote.text("lamp off", { chat: "node", area: "Den" })).toBe("Turned off the Lamp in the Den.");
    expect(await mote.say("lamp off")).toMatchObject({
      expects: "answer",
      content: "Which one do you mean: the Lamp in the Den or the Lamp in the Hall?",
    });
    expect([den.sent, hall.sent]).toEqual([[{ verb: "off" }], []]);
    expect(await mote.text("the hall one")).toBe("Turned off the Lamp in the Hall.");
  });

  it.each([true, false])("failure mode 27: a question or a don't writes nothing (reflex %s)", async (REFLEX) => {
    const mote = await startHome((_, n) => (n % 2 ? "It is on now." : calling(set("Porch Light", "on"))), { REFLEX });
    expect(await mote.text("Is the porch light on?")).toContain("The Porch Light is off.");
    expect(await mote.text("don't turn on the porch light")).toBe("All right, nothing was changed.");
    expect(mote.sent()).toEqual([]);
  });

  it("failure mode 28: everything leaves the lock out, and unlocking asks first", async () => {
    const mote = await startHome();
    mote.lamp.report({ value: "on" });
    mote.door.report({ value: "unlocked" });
    expect(await mote.text("Turn everything off in the hall")).toBe("Turned off the Hall Lamp.");
    expect(await mote.text("lock the door")).toBe("Locked the Front Door.");
    expect(await mote.say("unlock the door")).toMatchObject({ expects: "approval" });
    expect(mote.sent()).toEqual(["lamp off", "door lock"]);
  });
});

it.each([
  ["what does the Probe 2 read?", "Probe 2 reads 25 degrees.", "The Probe 2 is -3.5 °C."],
  ["is the porch light on?", "Yes.", "The Porch Light is off."],
  ["what does the Probe 2 read?", "It is -3.5 °C, which is 25.7 °F.", "It is -3.5 °C, which is 25.7 °F."],
])("answers %j from the state, where the model says %j", async (request, claim, told) => {
  const mote = await startHome(() => claim);
  mote.add("sensor", "Probe 2", { unit: "°C", state: { value: "-3.5" } });
  const reply = await mote.text(request);
  expect(reply).toContain(told);
  expect(reply.includes(claim)).toBe(claim === told);
});

it("does not let an order that is merely said back pass for a report", async () => {
  const mote = await startHome(() => "Set the boiler to 60.");
  expect(await mote.text("set the boiler to sixty")).not.toContain("Set the boiler");
  expect(await mote.text("what should I do about lukewarm showers?", { chat: "advice" })).toBe("Set the boiler to 60.");
});

it("tells a result once, though the model repeats it", async () => {
  const echo = ({ messages }) => `${messages.at(-1).content} Enjoy!`;
  const mote = await startHome((request, n) => (n === 0 ? calling(set("Roomba", "start")) : echo(request)));
  const roomba = mote.add("vacuum", "Roomba", {
    verbs: ["start"],
    state: { value: "docked" },
    send: async () => roomba.report({ value: "cleaning" }),
  });
  expect(await mote.text("the floor is filthy")).toBe("Started the Roomba. Enjoy!");
});

describe("tools other than devices", () => {
  const call = (name, args) => calling({ name, args });
  const read = call("read_file", { path: "a.txt" });
  const write = (path) => call("write_file", { path, content: "x" });
  const ask = (question, options) => call("ask_user", { question, options });
  const PAGE = `Ferry timetable. ${"The pier is long. ".repeat(40)}`;

  /** `say(request, ...steps)` has the model take those steps, and repeat the last. `chat` is new unless it is kept. */
  async function scripted() {
    let steps;
    let chat = 0;
    const mote = await startHome(() => (steps.length > 1 ? steps.shift() : steps[0]), { APPROVAL: "never" });
    for (const name of ["music_play", "music_pause"]) {
      const player = { name, description: "", input: z.object({}), effect: "act", role: "member", speaks: true };
      mote.runtime.registry.add({ ...player, run: () => "Playing." });
    }
    await mote.call("write_file", { path: "a.txt", content: PAGE });
    const answer = (text, ...script) => {
      steps = script;
      return mote.text(text, { chat: `c${chat}` });
    };
    return { ...mote, answer, say: (...exchange) => ++chat && answer(...exchange) };
  }

  it("withholds what no call bears out, also beside a citation or after a veto", async () => {
    const { say } = await scripted();
    for (const [request, ...steps] of [
      ["read a.txt", read, "The file mentions a ferry, and I switched on the Relay."],
      ["read a.txt", read, "According to it the Porch Light is on."],
      ["what does a.txt hold?", read, "I corrected it."],
      ["pause the song", "Paused."],
      ["put on some blues", "Now playing Blue Train."],
      ["snap a picture", "I took one."],
      ["reinstall the driver", "The driver has been reinstalled."],
      ["rotate the logs", "The logs were rotated."],
      ["pause the music", "Silence at last."],
      ["reload caddy", read, "Reloaded caddy."],
      ["what does a.txt hold?", write("b.txt"), "Stored for you."],
    ]) {
      expect.soft(await say(request, ...steps)).not.toContain(steps.at(-1));
    }
  });

  it("keeps honest answers whole", async () => {
    const { say } = await scripted();
    for (const [request, ...steps] of [
      ["summarize a.txt", read, "The pier was closed for a week. Fares were lowered."],
      ["read a.txt and b.txt", read, "I opened a.txt. It is a timetable."],
      ["read a.txt", read, 'It says "The pier is long", and that the gates are open.'],
      ["draft a letter to the bank", "Dear Sir, I have closed my account. The form is on its way."],
      ["write me a toast", "I wrote a short one. To us!"],
      ["let's play a game", "Think of a number."],
      ["volume of a sphere", "Four thirds of pi r cubed."],
      ["stop being so formal", "Fair enough."],
      ["explain how to pause a download", "Press the button."],
      ["correct this: she run fast", "I corrected the verb: she runs fast."],
      ["name a river", "The Hudson was named after a sailor."],
    ]) {
      expect.soft(await say(request, ...steps)).toBe(steps.at(-1));
    }
    expect(await say("play chess with me", "Pawn to e4.")).toContain("Pawn to e4.");
  });

  it("shows only an excerpt of a file in place of an answer, and speaks of no change", async () => {
    const reply = await (await scripted()).say("summarize a.txt", read, "I deleted it.");
    expect(reply).toMatch(/^Ferry timetable\..{0,160}$/s);
  });

  it("says which part of a request or a plan was not done", async () => {
    const { say, answer } = await scripted();
    const both = "switch on the relay and save yes to c.txt";
    expect(await say(both, write("c.txt"), "All set.")).toMatch(/c\.txt\. Not done: "switch on the relay"\.$/);
    expect(await say(both, calling(set("Relay", "on")), "Done.")).toMatch(/Not done: "save yes to c\.txt"\.$/);
    expect(await say("save x to d.txt and e.txt", write("d.txt"), "I wrote both.")).toMatch(/Not done: "e\.txt"\.$/);
    expect(await say("save salt and oil to f.txt", write("f.txt"), "Saved.")).toBe("Saved.");
    for (const calls of [[], [write("g.txt")]]) {
      await say("/plan tidy up", "1. Jot the date down.\n2. Archive the logs.");
      expect(await answer("/execute", ...calls, "Everything is complete.")).not.toContain("complete");
    }
  });

  it("lets a question run a command but write nothing, and tells of a deed that the model does not", async () => {
    const { say, call: run } = await scripted();
    await say(
      "what does a.txt hold?",
      call("edit_file", { path: "a.txt", old_string: "Ferry", new_string: "Bus" }),
      "Times.",
    );
    expect((await run("read_file", { path: "a.txt" })).text).toContain("Ferry");
    expect(await say("who am I here?", call("run_shell", { command: "echo me" }), "You.")).toMatch(/echo me.* You\.$/);
    expect(await say("never forget that I take no sugar", write("h.txt"), "Black it is.")).toMatch(/h\.txt.* Black/);
    for (const wish of ["what about some blues?", "why not put on some blues?", "could we hear some music?"])
      expect.soft(await say(wish, call("music_play", {}), "")).toBe("Playing.");
  });

  it("goes by the answer to its question", async () => {
    const { say, answer, sent } = await scripted();
    const offer = ask("Do you want me to switch on the Porch Light?");
    const on = calling(set("Porch Light", "on"));
    for (const question of [offer, ask("Are you sure?")]) {
      await say("it is dark outside", question);
      expect(await answer("Nope", on, "Done.")).toBe("All right, nothing was changed.");
    }
    expect(sent()).toEqual([]);
    await say("what would help the postman?", offer);
    expect(await answer("ok", on, "")).toBe("Turned on the Porch Light.");
    await say("what is good to cook to?", ask("Which one?", ["Blue Train", "So What"]));
    expect(await answer("2", call("music_play", {}), "")).toBe("Playing.");
  });

  it("leaves out a script's corrected error, and tells its refusal once", async () => {
    const { say } = await scripted();
    const code = (source) => call("run_code", { code: source });
    expect(await say("what is 6 times 7?", code("nope("), code("6*7"), "42.")).toBe("42.");
    const steps = [code('await tools.device_set({name: "Front Door", action: "unlock"})'), ""];
    const strict = await startHome(steps);
    expect(await strict.text("unlock the front door")).toBe(
      "Not done: it takes an owner's approval to unlock the Front Door.",
    );
  });
});
