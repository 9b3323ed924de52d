import { EventEmitter, once } from "node:events";
import { describe, expect, it, vi } from "vitest";
import { abortable } from "../../src/kernel/clock.js";
import { plainDetector } from "../../src/voice/audio/detector.js";
import { Endpointer, framesIn, MARGIN_FRAMES } from "../../src/voice/endpointer.js";
import { isEcho } from "../../src/voice/overheard.js";
import { Reply } from "../../src/voice/reply.js";
import { FRAME_SAMPLES } from "../../src/voice/speech.js";
import { fakeClock } from "../support/basics.js";
import { DONE, delta, mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";
import { seeded } from "../support/seeded.js";

const wakers = vi.hoisted(() => []);
vi.mock("../../src/voice/wyoming/wake.js", () => ({
  wyomingWaker(_, onWake) {
    wakers.push(onWake);
    return { hear() {}, close() {} };
  },
}));

const WAKER = { VOICE_WAKE: "tcp://127.0.0.1:1" };
const until = (check) => vi.waitFor(check, { interval: 1, timeout: 20_000 });
const tick = () => new Promise(setImmediate);
const never = new Promise(() => {});

/** A frame of speech is filled with the number of its phrase, which the transcriber looks up. */
async function setUp(settings = {}, script = undefined) {
  const clock = fakeClock();
  const llm = script && { LLM_REMOTE_URL: (await mockLlm(script)).url };
  const mote = await startMote({ VOICE_ROLE: "owner", ...llm, ...settings }, { clock });
  const voice = await mote.runtime.voice();
  const [phrases, turns, spoken, transcribed] = [[""], [], [], []];
  mote.runtime.bus.tap((event) => event.direction === "in" && turns.push(event.text));
  voice.speech.engine.warm = async () => {};
  voice.speech.detector = () => ({ hear: async (frame) => [frame[0] !== 0], close() {} });
  voice.speech.transcribe = async ({ samples, isPrivate }) => {
    const numbers = new Set(samples.filter((_, n) => n % FRAME_SAMPLES === 0));
    const text = [...numbers].flatMap((n) => phrases[n] || []).join(" ");
    transcribed.push({ text, isPrivate });
    return text;
  };
  voice.speech.speak = async function* (reply, signal) {
    for await (const sentence of reply.read(signal)) yield { rate: 16_000, samples: new Int16Array(1), sentence };
  };

  function station(name = "hall", extras = {}) {
    const [queue, events, changes] = [[], [], new EventEmitter()];
    const self = {
      name,
      events,
      /** What `play` waits for after its last sound. */
      playing: undefined,
      cutOff: 0,
      async *listen(signal) {
        while (!signal.aborted) {
          if (queue.length > 0) yield queue.shift();
          else await once(changes, "more", { signal }).catch(() => {});
        }
      },
      async play(sounds, signal) {
        for await (const { sentence } of sounds) spoken.push(sentence);
        await abortable(Promise.resolve(self.playing), signal).catch(() => self.cutOff++);
      },
      show: ({ type }) => events.push(type),
      async feed(frames) {
        queue.push(...frames);
        changes.emit("more");
        do await tick();
        while (queue.length > 0);
      },
      sound: (text, ms = 640) =>
        self.feed(Array(framesIn(ms)).fill(new Int16Array(FRAME_SAMPLES).fill(phrases.push(text) - 1))),
      pause: () => self.feed(Array(20).fill(new Int16Array(FRAME_SAMPLES))),
      hear: (text, ms) => self.sound(text, ms).then(self.pause),
      idle: () => until(() => expect(events.at(-1)).toBe("idle")),
      ...extras,
    };
    return Object.assign(self, voice.converse(self));
  }

  const lamp = mote.add("light", "Hall Lamp", { area: "Hall" });
  const door = mote.add("lock", "Front Door", { area: "Hall" });
  const said = (count) => until(() => expect(spoken.length).toBeGreaterThanOrEqual(count)).then(tick);
  const warnings = () => mote.runtime.health.warnings().map(({ detail }) => detail);
  return { ...mote, voice, clock, station, lamp, door, turns, spoken, transcribed, said, warnings };
}

describe("failure modes", () => {
  it("failure mode 29: hiss after a wake reaches no transcriber, and approves nothing", async () => {
    const { voice, station, door, turns, spoken, said, clock } = await setUp();
    const [scripted, plain, below] = [voice.speech.detector(), plainDetector(), seeded(29).below];
    let detector = scripted;
    voice.speech.detector = () => ({ hear: (frame) => detector.hear(frame), close() {} });
    const hall = station();
    await hall.hear("hey jarvis unlock the front door");
    await said(1);
    detector = plain;
    voice.speech.transcribe = vi.fn(async () => "Yes.");
    const asked = [...spoken];
    hall.conversation.wake();
    await hall.feed(Array.from({ length: 94 }, () => new Int16Array(FRAME_SAMPLES).map(() => below(2000) - 1000)));
    await hall.pause();
    await clock.advance(8000);
    await hall.idle();
    expect(voice.speech.transcribe).not.toHaveBeenCalled();
    expect([turns.length, door.sent, spoken]).toEqual([1, [], asked]);
  });

  it("failure mode 30: its own question approves nothing, while a late play lasts or after it", async () => {
    const { station, door, turns, spoken, said, clock } = await setUp();
    const hall = station();
    let release;
    hall.playing = new Promise((resolve) => (release = resolve));
    await hall.hear("hey jarvis unlock the front door");
    await said(1);
    await clock.advance(3000);
    for (const echo of [spoken.join(" "), "yes"]) await hall.hear(echo);
    await hall.sound("say");
    release();
    await tick();
    await hall.hear("yes");
    await clock.advance(3000);
    for (const echo of [spoken.join(" "), ...spoken]) await hall.hear(echo);
    expect([turns.length, door.sent]).toEqual([1, []]);

    await clock.advance(6000);
    expect(hall.events).not.toContain("idle");
    await hall.hear("yes");
    await hall.idle();
    expect(door.sent).toMatchObject([{ verb: "unlock" }]);
  });

  it("failure mode 30: no piece of an echoed 'Say yes to unlock' is a yes", async () => {
    const { station, door, turns, said } = await setUp();
    const hall = station();
    await hall.hear("hey jarvis unlock the front door");
    await said(1);
    await hall.conversation.say("Say yes to unlock.");
    for (const echo of ["Say yes to unlock.", "Say yes.", "Yes, to unlock.", "They yes to unlock"])
      await hall.hear(echo);
    await hall.hear("Yes.", 1800);
    expect([turns.length, door.sent]).toEqual([1, []]);
    await hall.hear("Yes.");
    await hall.idle();
    expect(door.sent).toHaveLength(1);
  });

  it("failure mode 30: follow-ups are capped", async () => {
    const { station, turns, said } = await setUp({ VOICE_FOLLOW_UPS_MAX: 2, REFLEX: false }, () => "And then?");
    const hall = station();
    for (const [n, text] of ["hey jarvis tell a story", "a fox", "a hen"].entries()) {
      expect(hall.events).not.toContain("idle");
      await hall.hear(text);
      await said(n + 1);
    }
    await hall.idle();
    await hall.hear("a dog");
    expect(turns).toEqual(["tell a story", "a fox", "a hen"]);
  });

  it("failure mode 31: two stations that hear one request make one change, and a later repeat another", async () => {
    const { station, turns, spoken, clock, lamp } = await setUp();
    const [hall, den] = [station(), station("den")];
    await hall.hear("hey jarvis turn on the hall lamp");
    await hall.idle();
    await clock.advance(150);
    await den.hear("hey jarvis turn on the whole lamp");
    await den.idle();
    expect([turns.length, lamp.sent.length, spoken.length]).toEqual([1, 1, 1]);
    await clock.advance(3000);
    await den.hear("hey jarvis turn on the hall lamp");
    expect(turns).toHaveLength(2);
  });
});

describe("waking", () => {
  const byWaker = (hall) => hall.sound("hey jarvis").then(() => wakers.at(-1)());
  it.each([
    ["the spotter", {}, {}, (hall) => hall.sound("Hey, Jarvis.")],
    ["a Wyoming server", WAKER, {}, byWaker],
    ["a satellite", {}, { wakesItself: true }, (hall) => hall.feed(["wake"])],
    ["the button", { VOICE_WAKE: "none" }, {}, (hall) => hall.sound("private").then(() => hall.conversation.wake())],
  ])("by %s, in one breath, after a pause, or for nothing", async (_, settings, extras, wake) => {
    const { station, turns, transcribed, clock, lamp } = await setUp(settings);
    const hall = station("hall", extras);
    await hall.hear("a private word: turn on the hall lamp");
    expect(hall.events).toEqual([]);
    await wake(hall);
    await hall.hear("turn on the hall lamp");
    await hall.idle();
    await wake(hall);
    await hall.pause();
    await hall.hear("turn off the hall lamp");
    await hall.idle();
    await wake(hall);
    await hall.pause();
    await clock.advance(8000);
    await hall.hear("another private word");
    expect(turns).toEqual(["turn on the hall lamp", "turn off the hall lamp"]);
    expect(lamp.sent).toHaveLength(2);
    expect(hall.events.filter((type) => /woken|idle/.test(type)).join()).toBe("woken,idle,woken,idle,woken,idle");
    expect(transcribed.filter(({ text, isPrivate }) => text.includes("private") && !isPrivate)).toEqual([]);
  });

  it("takes what follows a wake word that is still being read, but not what came before a button", async () => {
    const { voice, station, turns } = await setUp();
    const { transcribe } = voice.speech;
    const held = [];
    voice.speech.transcribe = (utterance) => new Promise((done) => held.push(() => done(transcribe(utterance))));
    const release = () => Promise.all(held.splice(0).map((go) => go())).then(tick);
    const hall = station();
    await hall.hear("unlock the front door");
    hall.conversation.wake();
    await release();
    expect(turns).toEqual([]);
    const den = station("den");
    await den.hear("hey jarvis");
    await den.hear("turn on the hall lamp");
    await release();
    expect(turns).toEqual(["turn on the hall lamp"]);
  });

  it("waits anew when the wake word is said again", async () => {
    const { station, turns, clock } = await setUp();
    const hall = station();
    for (const text of ["hey jarvis", "hey jarvis", "turn on the hall lamp"]) {
      await clock.advance(7000);
      await hall.hear(text);
    }
    expect(turns).toEqual(["turn on the hall lamp"]);
  });

  it("tells of an overlong request, and of no other long talk", async () => {
    const { station, turns, spoken } = await setUp({ VOICE_SPEECH_MAX_S: 2 });
    const hall = station();
    await hall.hear("and now the news", 5000);
    expect(hall.events).toEqual([]);
    await hall.hear("hey jarvis so anyway", 5000);
    await hall.idle();
    hall.conversation.wake();
    await hall.hear("so anyway", 5000);
    await hall.idle();
    expect(spoken.filter((sentence) => /longer than two seconds\./.test(sentence))).toHaveLength(2);
    expect(turns).toEqual([]);
  });
});

describe("speaking", () => {
  const STORY = "Once a fox lived at the top of a quiet hill.";
  const endless = () => ({ chunks: [delta({ content: `${STORY} It ` })], end: "hang" });

  it("starts at the first sentence, and says each once", async () => {
    let finish;
    const write = (response, ...chunks) => chunks.map((chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`));
    const { station, spoken, said } = await setUp({ REFLEX: false }, [
      (response) => {
        write(response.writeHead(200, { "content-type": "text/event-stream" }), delta({ content: `${STORY} It ` }));
        finish = () =>
          write(response, delta({ content: "ran. It ran. The end" }), delta({}, "stop")) && response.end(DONE);
      },
    ]);
    const hall = station();
    await hall.hear("hey jarvis tell a story");
    await said(1);
    finish();
    await hall.idle();
    expect(spoken).toEqual([STORY, "It ran.", "It ran.", "The end"]);
  });

  it("keeps the question of a reply that is cut, and a sentence before a tool", async () => {
    const reply = new Reply("en");
    reply.stream("Let me look.");
    reply.pause();
    reply.finish(`${`${STORY} `.repeat(40)}Unlock it? Say yes or no.`);
    for await (const _ of reply.read(new AbortController().signal));
    expect([reply.said[0], ...reply.said.slice(-2)]).toEqual(["Let me look.", "Unlock it?", "Say yes or no."]);
    expect(reply.said.length).toBeLessThan(35);
  });

  it("falls silent and cancels the turn for a stop or the wake word, never for its own voice", async () => {
    const { runtime, station, turns, said } = await setUp({ REFLEX: false }, endless);
    const ends = [];
    runtime.bus.tap(({ frame }) => frame?.type === "error" && ends.push(frame.code));
    const hall = station();
    const calls = ["Stop!", "once a fox lived at the top of stop a hill", "a fox lived hey jarvis at the top"];
    for (const [n, call] of calls.entries()) {
      await hall.hear("hey jarvis tell a story");
      await said(n + 1);
      for (const own of [STORY, "quiet", "lived at the stop of a"]) await hall.hear(own, 3000);
      expect([ends.length, hall.events.at(-1)]).toEqual([n, "heard"]);
      await hall.hear(call);
      await until(() => expect(ends).toEqual(Array(n + 1).fill("cancelled")));
      await until(() => expect(hall.events.at(-1)).toBe(n < 2 ? "idle" : "woken"));
    }
    await hall.hear("stop");
    await hall.idle();
    expect(turns).toHaveLength(3);
  });

  it("takes a request that is made over its voice, and is not woken by its own wake word", async () => {
    const { station, turns, transcribed, clock } = await setUp(WAKER);
    const hall = station("hall", { playing: never });
    await tick();
    void hall.conversation.say("Call me with hey jarvis.");
    await hall.sound("Call me with hey jarvis");
    wakers.at(-1)();
    await hall.pause();
    expect(hall.cutOff).toBe(0);
    await hall.hear("stop");
    await hall.idle();
    expect([hall.cutOff, transcribed.every(({ isPrivate }) => isPrivate)]).toEqual([1, true]);

    await clock.advance(6000);
    void hall.conversation.say("Say yes to unlock.");
    await hall.sound("Say yes");
    await hall.sound("hey jarvis");
    wakers.at(-1)();
    await hall.hear("turn on the hall lamp");
    expect([hall.cutOff, turns]).toEqual([2, ["turn on the hall lamp"]]);
  });

  it("takes an answer in the question's words, with no wake word and no idle before it", async () => {
    const { station, add, lamp, said } = await setUp();
    add("light", "Desk Lamp", { area: "Den" });
    const hall = station();
    await hall.hear("hey jarvis turn on the lamp");
    await said(1);
    expect([lamp.sent, hall.events.includes("idle")]).toEqual([[], false]);
    await hall.hear("the hall lamp");
    await hall.idle();
    expect(lamp.sent).toMatchObject([{ verb: "on" }]);
  });

  it.each([
    ["Yes, unlock front door", ["Unlock Front Door?"], false],
    ["the hall lamp", ["Which one?", "The hall lamp or the desk lamp?"], false],
    ["Unlock front door. Say yes.", ["Unlock Front Door?", "Say yes or no."], true],
    ["yes or", ["Say yes or no."], true],
  ])("tells whether %j is an echo", (text, said, expected) => expect(isEcho(text, said)).toBe(expected));
});

describe("faults", () => {
  it("warns of a failing transcriber or loudspeaker, and listens on", async () => {
    const { voice, station, lamp, door, spoken, warnings } = await setUp();
    const hall = station();
    vi.spyOn(voice.speech, "transcribe").mockRejectedValueOnce(new Error("No ears."));
    hall.conversation.wake();
    await hall.hear("turn on the hall lamp");
    await hall.idle();
    expect([warnings(), spoken]).toEqual([["No ears."], ["No ears."]]);

    vi.spyOn(hall, "play").mockRejectedValueOnce(new Error("No mouth."));
    await hall.hear("hey jarvis unlock the front door");
    await hall.idle();
    await hall.hear("yes");
    expect([warnings(), door.sent]).toEqual([["No mouth."], []]);

    await hall.hear("hey jarvis turn on the hall lamp");
    await hall.idle();
    expect([warnings(), lamp.sent.length]).toEqual([[], 1]);
  });

  it("stops amid a turn, speech and a transcription", async () => {
    const { voice, station, turns, warnings } = await setUp({ REFLEX: false }, () => "hang");
    const [hall, den] = [station(), station("den", { playing: never })];
    await hall.hear("hey jarvis tell a story");
    void den.conversation.say("Good evening.");
    const signals = [];
    voice.speech.transcribe = (_, signal) => signals.push(signal) && never;
    await den.hear("hello");
    await voice.stop();
    expect([turns.length, den.cutOff, signals.map(({ aborted }) => aborted), warnings()]).toEqual([1, 1, [true], []]);
  });
});

it("the endpointer keeps its marks in order and its utterances within bounds, whatever it hears", () => {
  const below = seeded(7).below;
  const frame = new Int16Array(FRAME_SAMPLES);
  let marks = "";
  for (let round = 0; round < 30; round++) {
    const config = { VOICE_PAUSE_MS: 200 + below(2801), VOICE_SPEECH_MAX_S: 2 + below(27) };
    const endpointer = new Endpointer(config);
    const push = (isSpeech) => (marks += endpointer.push(frame, isSpeech)?.[0] ?? "");
    for (let run = 0; run < 40; run++) {
      for (let left = below([5, 30, 120, 400][below(4)]); left > 0; left--) push(run % 2 === 0);
      if (below(8) === 0) endpointer.keepLast(below(20));
      const framesMax = MARGIN_FRAMES + framesIn(config.VOICE_SPEECH_MAX_S * 1000) + framesIn(config.VOICE_PAUSE_MS);
      expect(endpointer.frames).toBeLessThanOrEqual(framesMax);
      expect(endpointer.samples().length).toBeLessThanOrEqual(endpointer.frames * FRAME_SAMPLES);
    }
    for (let n = 0; n < framesIn(config.VOICE_PAUSE_MS); n++) push(false);
  }
  expect(marks).toMatch(/^(s(l?r)*(l?e|o))+$/);
  expect(marks).toContain("o");
});
