import { systemClock } from "../../../src/kernel/clock.js";
import { startMote } from "../../support/mote.js";

export const set = (name, action, value) => ({ name: "device_set", args: { name, action, value } });

const THERMOSTAT = { verbs: ["temperature"], reports: ["target"], unit: "°C", state: { value: "heat", target: 20 } };

/** A home whose model makes the calls that `ask` was given, and whose clock leaps an hour before each request. */
export async function startLearner(settings = {}, { time = { leapMs: 0 }, ...options } = {}) {
  const clock = { ...systemClock, now: () => Date.now() + time.leapMs };
  const mote = await startMote(settings, { clock, ...options });
  const { runtime, add } = mote;
  const devices = {
    desk: add("light", "Desk Lamp", { id: "desk", area: "Office" }),
    sofa: add("light", "Sofa Lamp", { id: "sofa", area: "Lounge" }),
    door: add("lock", "Front Door", { id: "door", area: "Hall" }),
    brewer: add("switch", "Brewer", { id: "brewer", area: "Kitchen" }),
    heat: add("climate", "Thermostat", {
      ...THERMOSTAT,
      id: "heat",
      area: "Hall",
      send: async ({ value }) => void setImmediate(() => devices.heat.report({ target: value })),
    }),
  };
  let rounds = [];
  let asked = 0;
  runtime.models.complete = async (build) => {
    const profile = { name: "script", tier: "remote", contextTokens: 32000 };
    build(profile);
    const calls = rounds.shift()?.map((call) => ({ id: `c${asked++}`, ...call }));
    return { profile, message: { role: "assistant", content: calls ? "" : "All right.", calls }, usage: {} };
  };
  const soon = (text, calls = [], origin = {}) => {
    rounds = calls.length === 0 ? [] : Array.isArray(calls[0]) ? [...calls] : [calls];
    return mote.say(text, origin);
  };
  const ask = (...request) => {
    time.leapMs += 3_600_000;
    return soon(...request);
  };
  const tierOf = async (text, origin) => (await ask(text, [], origin)).tier;
  const list = async () => (await runtime.memory.experience()).list();
  const steps = () =>
    runtime.tracer.last(1)[0].steps.flatMap(({ step, facts }) => (step === "experience" ? facts : []));
  return { ...mote, ...devices, time, ask, soon, tierOf, list, steps };
}
