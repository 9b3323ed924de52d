import fc from "fast-check";
import { expect, test } from "vitest";
import { Sentences } from "../../src/voice/speakable.js";

function speak(chunks, language = "en") {
  const sentences = new Sentences(language);
  return [...[chunks].flat().flatMap((chunk) => sentences.push(chunk)), ...sentences.end()];
}

test("failure mode 32: reasoning and markup are removed, and the minus sign and decimal survive", () => {
  const reply = "<think>hm</think>**Shed:** -3.5°C";
  for (let cut = 0; cut < reply.length; cut++) {
    expect(speak([reply.slice(0, cut), reply.slice(cut)])).toEqual(["Shed: minus three point five degrees Celsius"]);
  }
});

test("a sentence is given as soon as it is finished, and no sooner", () => {
  const sentences = new Sentences("en-GB");
  expect(sentences.push("Dr. Lee wants 3.")).toEqual([]);
  expect(sentences.push("5, e.g. now.** ")).toEqual(["Doctor Lee wants three point five, for example now."]);
  expect(sentences.push("<think>Never. Closed. ")).toEqual([]);
  expect(sentences.end()).toEqual([]);
  expect(sentences.push("Again? ")).toEqual(["Again?"]);
  expect(new Sentences("zh").push("好的。灯")).toEqual(["好的。"]);
});

test("a long sentence is cut at a pause, and nothing is lost where there is none", () => {
  const clauses = speak("the lamp in the hall is on, ".repeat(20));
  expect(clauses.length).toBeGreaterThan(2);
  for (const clause of clauses) expect(clause).toMatch(/^the .{0,200} on$/);
  const pieces = speak("灯".repeat(1000), "zh");
  expect(pieces.map(({ length }) => length)).toEqual([401, 401, 198]);
});

test.each([
  ["# Rooms 😀\n- hall\n2. shed\n---\n> _Yes_, `it` is~~n't~~", "Rooms|hall|two, shed|Yes, it is"],
  ["| Room | Now |\n|---|--:|\n| Shed | -3 °C |", "Room, Now|Shed, minus three degrees Celsius"],
  ["Run:\n```sh\nls. -l\n```\nDone.\n```\nopen", "Run:|Done."],
  ['<tool_call>{"name":"x"}</tool_call>Yes. {"name":"}","arguments":{}} No. [TOOL_CALLS] x', "Yes.|No."],
  ["musing</think>Yes.<|im_end|> <thi", "Yes."],
  [`See https://me:pw@www.example.com/${"a".repeat(900)} or [this](http://a.test/b).`, "See example dot com or this."],
  ["No. It is No. 5, in the U.S. only. Wait... what?", "No.|It is number five, in the U.S. only.|Wait... what?"],
  ["1 W, 2.05kWh, 1,013 hPa", "one watt, two point zero five kilowatt hours, one thousand thirteen hectopascals"],
  [
    "1 km/h, 2700K, 1 ppm, 230 V. Off",
    "one kilometre per hour, two thousand seven hundred kelvin, one part per million, two hundred thirty volts.|Off",
  ],
  ["Flat 2A has a 4K TV, 3 in a row", "Flat two A has a four K TV, three in a row"],
  ["18-22 °F, −5 to -1°C", "eighteen to twenty-two degrees Fahrenheit, minus five to minus one degree Celsius"],
  ["Lamp 2 - 50%, then 10% - 20%", "Lamp two, fifty percent, then ten percent to twenty percent"],
  [
    "$1.50, £0.01, €3 million, $0.30/kWh",
    "one dollar and fifty cents, one penny, three million euros, thirty cents per kilowatt hour",
  ],
  ["It is 14:05 on Friday, 1 March 2030.", "It is two oh five PM on Friday, the first of March, twenty thirty."],
  ["7:00, 07:30, 0:00 or 9 p.m. Then stop", "seven o'clock, seven thirty AM, midnight or nine PM.|Then stop"],
  [
    "From 2019 to 2021, sensor.shed_top rose 5 ft",
    "From twenty nineteen to twenty twenty-one, sensor dot shed top rose five feet",
  ],
  ["at 1:05 of 3:00", "at one minute five seconds of three minutes"],
  [
    "2005-12-22, in 1999, the 1980s, 40th",
    "December twenty-second, two thousand five, in nineteen ninety-nine, the nineteen eighties, fortieth",
  ],
  ["eth0 is at 10.0.0.21.", "eth zero is at one zero dot zero dot zero dot two one."],
  [
    "my_notes.txt, v1.20.3, img-20301.jpg",
    "my notes dot txt, v one point twenty point three, img two zero three zero one dot jpg",
  ],
  ["5-3*2 = -1. 2/6 = 1/3", "five minus three times two equals minus one.|two divided by six equals one third"],
])("English: %j", (reply, said) => expect(speak(reply).join("|")).toBe(said));

test.each([
  ["de", "Es ist 14:05 Uhr am 2030-03-01.", "Es ist 14 Uhr 5 am 1. März 2030."],
  ["de", "Am 3. Mai -3,5 °C, 1 h, 1.500 W", "Am 3. Mai minus 3 Komma 5 Grad Celsius, eine Stunde, 1.500 Watt"],
  ["de", "1.234 kWh", "1 Komma 2 3 4 Kilowattstunden"],
  ["es", "Hora: 7:00. Hace -3.5 °C, 1 W", "Hora: 7 en punto.|Hace menos 3 coma 5 grados Celsius, un vatio"],
  ["zh", "14:30。-3.5°C，湿度45%！", "14点30分。|零下3点5摄氏度，湿度百分之45！"],
  ["fr", "**Il fait** -3.5°C", "Il fait -3.5°C"],
])("%s: %s", (language, reply, said) => expect(speak(reply, language).join("|")).toBe(said));

test("any chunking gives the same sentences, with no digit or markup left", () => {
  const parts = `<think>|</think>|<tool_call>|<|\`\`\`|\`|{"|}|**|_|\n| | |. |.|,|。|😀|-|3|05|1999|:|/|$|°C|%|s|Dr.|Lamp|is on|http://a.test/|${"word ".repeat(45)}`;
  const reply = fc.array(fc.constantFrom(...parts.split("|")), { maxLength: 30, size: "max" });
  const property = fc.property(reply, fc.array(fc.integer({ min: 1, max: 9 })), (words, sizes) => {
    const text = words.join("");
    const chars = text.split("");
    const chunks = [...sizes.map((size) => chars.splice(0, size).join("")), chars.join("")];
    const whole = speak(text);
    expect(speak(chunks)).toEqual(whole);
    expect(whole.join(" ")).not.toMatch(/[\d*`<{\n\ud800-\udfff]|undefined|NaN/);
  });
  fc.assert(property, { seed: 32, numRuns: 150 });
});
