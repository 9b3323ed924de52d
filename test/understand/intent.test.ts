import { describe, expect, it } from "vitest";
import { readIntent } from "../../src/understand/prose/intent.js";
import { objectionTo } from "../../src/understand/prose/permission.js";
import { plainHome } from "./support.js";

const home = plainHome();
const mayChange = (text, name) =>
  objectionTo(readIntent(text, { home }), [home.devices.find((device) => device.name === name).id], home) === undefined;

describe("what the user's words let a model change", () => {
  it.each([
    ["it's too dark in the kitchen", "Kitchen Light"],
    ["could you get the hall lamp?", "Hall Lamp"],
    ["if the porch light is on, turn it off", "Back Porch Light"],
    ["what's the time? also turn on the lamp", "Hall Lamp"],
    ["is the hall lamp on? if so turn it off", "Hall Lamp"],
    ["turn on the hall lamp so I don't trip", "Hall Lamp"],
    ["it's gloomy tonight, turn on the hall lamp", "Hall Lamp"],
    ["could we have the hall lamp on?", "Hall Lamp"],
    ["would you mind turning on the hall lamp?", "Hall Lamp"],
    ["don't touch the hall fan but turn on the hall lamp", "Hall Lamp"],
    ["turn off the hall lamp without touching the hall fan", "Hall Lamp"],
    ["turn off the lights but not the hall lamp", "Kitchen Light"],
    ["don't worry about it, hall lamp on", "Hall Lamp"],
    ["what time is it? hall lamp on", "Hall Lamp"],
    ["turn on the kitchen and hall fans", "Kitchen Fan"],
    ["we're playing cards, blinds down and hall lamp at 10", "Hall Lamp"],
    ["for the card game, hall lamp at 5 and blinds down", "Hall Lamp"],
    ["it's murky in this place, get it to 40", "Hall Lamp"],
    ["leave a faint light in the hall for the cat", "Hall Lamp"],
    ["do it", "Back Porch Light"],
    ["Why is it so dark on the porch? Fix it.", "Back Porch Light"],
    ["Is the porch dark? Sort it out.", "Back Porch Light"],
    ["see to the porch light", "Back Porch Light"],
    ["Not enough light on the porch", "Back Porch Light"],
    ["I was wondering if you could get the hall lamp", "Hall Lamp"],
    ["leave the hall fan off and turn on the hall lamp", "Hall Lamp"],
    ["mach bitte das Licht im Flur an", "Hall Lamp"],
  ])("%s: may change %s", (text, name) => expect(mayChange(text, name)).toBe(true));

  it.each([
    ["is the hall lamp on", "Hall Lamp"],
    ["are the hall lamp and the hall fan on", "Hall Fan"],
    ["don't turn the hall lamp and the hall fan off", "Hall Fan"],
    ["should I lock the door and close the blinds?", "Study Blinds"],
    ["I don't want you to open the blinds", "Study Blinds"],
    ["make sure not to turn on the hall lamp", "Hall Lamp"],
    ["explain how to unlock the front door", "Front Door"],
    ["turn off the lights except the hall lamp", "Hall Lamp"],
    ["turn off everything but leave the hall fan on", "Hall Fan"],
    ["is the hall fan on? turn on the hall lamp", "Hall Fan"],
    ["we're playing cards, hall lamp on at 10", "Hall Lamp"],
    ["we're playing cards, turn on the hall fan and the hall lamp at 10", "Hall Lamp"],
    ["we're playing cards, start the hall fan at 10", "Hall Fan"],
    ["we're playing cards, hall lamp at 10 pm", "Hall Lamp"],
    ["I'd rather you didn't light up the hall", "Hall Lamp"],
    ["when I get back, turn on the hall lamp", "Hall Lamp"],
    ["I wonder if the porch light is on", "Back Porch Light"],
    ["I was wondering whether the porch light is on", "Back Porch Light"],
    ["any idea if the porch light is on", "Back Porch Light"],
    ["Keep the porch light as it is", "Back Porch Light"],
    ["leave the porch light off", "Back Porch Light"],
    ["leave the lights on", "Hall Lamp"],
    ["leave the hall lamp and the hall fan alone", "Hall Fan"],
    ["turn on the cellar lights", "Hall Lamp"],
  ])("%s: spares %s", (text, name) => expect(mayChange(text, name)).toBe(false));

  it.each(["write a poem about a dim door", "can you explain how a lock works?", "make a list of light dinners"])(
    "sees no change in: %s",
    (text) => expect(readIntent(text, { home }).wantsChange).toBe(false),
  );
});
