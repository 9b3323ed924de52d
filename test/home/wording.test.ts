import { describe, expect, it, vi } from "vitest";
import * as z from "zod/mini";
import { COLORS } from "../../src/home/color.js";
import { Home } from "../../src/home/home.js";
import { phrasebook } from "../../src/home/phrasebook.js";
import { Wording } from "../../src/home/wording.js";
import { languageCodes, readLanguage } from "../../src/kernel/languages.js";
import { addDevice, startMote } from "../support/mote.js";

const CODES = ["en", "de", "es", "zh"];

/** Every text of a language, with the path to it. A singular and its plural share one. */
function formsOf(code) {
  const { joinersBefore: _, ...replies } = phrasebook(code).replies;
  const walk = (node, path) =>
    typeof node === "string"
      ? [[path, node]]
      : Object.entries(node).flatMap(([key, inner]) => walk(inner, Array.isArray(node) ? path : `${path}/${key}`));
  return walk(replies, "");
}

function inEach(say) {
  const home = new Home(20);
  const add = (...spec) => home.get(addDevice(home, ...spec).id);
  const word = say(add);
  return CODES.map((code) => word(new Wording(home, code)));
}

describe.each(languageCodes())("the language file %s", (code) => {
  const slotsOf = (language) =>
    new Set(formsOf(language).map(([path, form]) => `${path} ${form.match(/\{\w+\}/g)?.sort() ?? ""}`));

  it("has the keys and the slots that English has", () => {
    expect(slotsOf(code)).toEqual(slotsOf("en"));
    expect(Object.keys(phrasebook(code).replies.colors)).toEqual([...COLORS.keys()]);
    expect(readLanguage(code, z.object({ name: z.string() })).name).toMatch(/^[A-Z][a-z]+$/);
  });

  it("asks with an ASCII question mark, and only where English asks", () => {
    const questions = (language) => formsOf(language).flatMap(([path, form]) => (form.includes("?") ? path : []));
    expect(questions(code)).toEqual(questions("en"));
    expect(formsOf(code).filter(([, form]) => form.includes("？"))).toEqual([]);
  });

  it("lets no slot touch a Latin letter or another slot, since it may hold a number", () => {
    expect(formsOf(code).filter(([, form]) => /[\p{sc=Latin}}]\{|\}\p{sc=Latin}/u.test(form))).toEqual([]);
  });

  it("leaves names and items as they are", () => {
    const home = new Home(5);
    const [name, text] = ["a {value} 5% #1 $& {x}", "{names} $' # %"];
    const device = home.get(addDevice(home, "todo", name, { state: { items: [text, name] } }).id);
    const wording = new Wording(home, code);
    for (const said of [
      wording.state(device),
      wording.say("confirm", { summary: wording.toDo([device], { verb: "add", text }) }),
      wording.report({ verb: "add", text }, [{ device, status: "confirmed" }]),
      wording.report({ verb: "add", text }, [{ device, status: "failed", why: "is full" }]),
    ]) {
      expect(said).toContain(name);
      expect(said).toContain(text);
    }
  });
});

it.each(["fr", "../package", ""])("names the setting and the choices for the unknown language %j", (code) => {
  expect(() => readLanguage(code, z.unknown())).toThrow(/LANGUAGES can hold de, en, es and zh/);
});

it("joins lists as each language does", () => {
  expect(inEach(() => (wording) => wording.list(["A", "B", "C"], "or"))).toEqual([
    "A, B or C",
    "A, B oder C",
    "A, B o C",
    "A、B或C",
  ]);
  const spanish = phrasebook("es");
  expect(["Impresora", "hielo"].map((last) => spanish.list(["A", last]))).toEqual(["A e Impresora", "A y hielo"]);
  expect(spanish.list(["A", "Horno"], "or")).toBe("A u Horno");
});

describe("a state", () => {
  const forecast = [{ condition: "rainy", low: 3, high: 9.5 }, { condition: "partlycloudy" }];

  it.each([
    [
      "light",
      { value: "on", level: 40, color: [255, 0, 0] },
      "on at 40%, red",
      "an, auf 40%, Rot",
      "encendido al 40%, rojo",
      "已开启，40%，红色",
    ],
    ["fan", { value: "on", level: 33 }, "on at 33%", "an, auf 33%", "encendido al 33%", "已开启，33%"],
    ["cover", { value: "open", level: 70 }, "open at 70%", "offen, auf 70%", "abierto al 70%", "已打开，70%"],
    ["sensor", { value: "21.50" }, "21.50 °C", "21.50 °C", "21.50 °C", "21.50 °C"],
    ["lock", { value: "constructor" }, "constructor", "constructor", "constructor", "constructor"],
    [
      "climate",
      { value: "heat", temperature: 19.5, target: 21 },
      "at 19.5 °C, in heat mode, set to 21 °C",
      "19.5 °C gemessen, im Modus Heizen, auf 21 °C eingestellt",
      "temperatura de 19.5 °C, en modo calefacción, objetivo de 21 °C",
      "当前19.5 °C，制热模式，设定为21 °C",
    ],
    [
      "media_player",
      { value: "playing", track: "Rain", level: 20 },
      'playing "Rain", at 20% volume',
      "Wiedergabe von „Rain“, Lautstärke 20%",
      "reproduciendo «Rain», volumen al 20%",
      "正在播放“Rain”，音量20%",
    ],
    [
      "todo",
      { items: ["A", "B"] },
      "2 items long: A and B",
      "2 Einträge (A und B)",
      "2 elementos (A y B)",
      "共2项（A和B）",
    ],
    [
      "weather",
      { value: "fog", temperature: 4, forecast },
      "fog, 4 °C; today rainy, 3 °C to 9.5 °C; tomorrow partly cloudy",
      "Nebel, 4 °C; heute regnerisch, 3 °C bis 9.5 °C; morgen teils bewölkt",
      "niebla, 4 °C; hoy lluvioso, de 3 °C a 9.5 °C; mañana parcialmente nublado",
      "雾，4 °C；今天有雨，3 °C到9.5 °C；明天多云",
    ],
  ])("of a %s says all that is known", (kind, state, ...expected) => {
    const told = inEach((add) => {
      const device = add(kind, "X", { state, unit: "°C" });
      return (wording) => wording.brief(device);
    });
    expect(told).toEqual(expected);
  });
});

describe("the device tools", () => {
  async function house(language, settings) {
    const mote = await startMote(settings);
    const notices = [];
    const caller = { channel: "test", sender: "owner", chat: "test", role: "owner", language };
    const request = { caller, signal: new AbortController().signal, notify: (text) => notices.push(text) };
    return { ...mote, notices, call: (name, args) => mote.runtime.toolbox.perform({ name, args }, request) };
  }

  it.each([
    [
      "de",
      "A: eingeschaltet. Unbestätigt: Ich habe den Befehl „B einschalten“ gesendet, aber es kam keine Rückmeldung.",
      "A: an. B: aus.",
      "C aufschließen",
    ],
    [
      "es",
      "He encendido A. Sin confirmar: he enviado la orden de encender B, pero no ha llegado respuesta.",
      "Estado de A: encendido. Estado de B: apagado.",
      "desbloquear C",
    ],
    ["zh", "已打开A。未确认：已发送“打开B”的指令，但没有收到反馈。", "A：已开启。B：已关闭。", "解锁C"],
  ])("answer a caller in %s", async (language, result, states, summary) => {
    const { add, call } = await house(language);
    add("light", "A");
    add("light", "B", { silent: true });
    add("lock", "C");
    expect((await call("device_set", { kind: "light", action: "on" })).text).toBe(result);
    expect((await call("device_get", { kind: "light" })).text).toBe(states);
    expect((await call("device_set", { name: "C", action: "unlock" })).proposal.summary).toBe(summary);
  });

  it("give a late notice in the language of the command", async () => {
    const { add, call, notices } = await house("de");
    const blind = add("cover", "Rollo", { send: async () => blind.report({ value: "opening" }) });
    expect((await call("device_set", { name: "Rollo", action: "open" })).text).toBe("Rollo: Das Öffnen hat begonnen.");
    blind.report({ value: "closing", level: 30 });
    await vi.waitFor(() =>
      expect(notices).toEqual(["„Rollo öffnen“ ist fehlgeschlagen: gemeldet wird „beim Schließen, auf 30%“."]),
    );
  });
});
