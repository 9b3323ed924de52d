import { expect, it } from "vitest";
import { Tally } from "../../src/kernel/tally.js";
import { startApi } from "../support/api.js";

it("counts from the start, with nobody's words, and keeps the plots for owners", async () => {
  const { say, add, owner, phone, stranger } = await startApi();
  add("light", "Zebra lamp");
  add("lock", "Front door");
  for (const text of ["turn on the zebra lamp", "unlock the front door", "/help", "tell me a story"]) await say(text);
  const guest = await phone("guest");
  const text = await (await guest.raw("GET /metrics")).text();
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'mote_turns_total{tier="reflex",result="ok"} 2',
      'mote_turns_total{tier="none",result="unavailable"} 1',
      'mote_turn_duration_seconds_bucket{tier="reflex",le="+Inf"} 2',
      'mote_actions_total{outcome="confirmed"} 1',
      'mote_actions_total{outcome="refused"} 0',
      'mote_devices{state="online"} 2',
    ]),
  );
  expect(text).not.toMatch(/zebra|story/i);
  const history = await owner.ok("GET /api/history");
  expect(history.turns).toEqual({ reflex: 2, command: 1, none: 1 });
  expect(history.points[0].rssBytes).toBeGreaterThan(2 ** 24);
  expect((await guest.raw("GET /api/history")).status).toBe(403);
  expect((await stranger.raw("GET /metrics")).status).toBe(401);
});

it("keeps every turn and the peak in a bounded series, however long it runs", () => {
  let [seed, nowMs, peak] = [11, 0, 0];
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const tally = new Tally({ uptimeMs: () => nowMs });
  for (let n = 0; n < 3000; n++) {
    nowMs += 10 ** (8 * random());
    const rssBytes = Math.round(1e9 * random());
    peak = Math.max(peak, rssBytes);
    tally.memory(rssBytes);
    tally.turn({ result: "reflex", steps: [], ms: 1e5 * random() });
    if (tally.spans.length > 240) expect.unreachable("too many spans");
  }
  const spans = tally.spans.filter(Boolean);
  expect(spans.reduce((sum, { tiers }) => sum + tiers.reflex.count, 0)).toBe(3000);
  expect(Math.max(...spans.map(({ rssBytes }) => rssBytes))).toBe(peak);
  expect([spans.length > 100, tally.recent.length]).toEqual([true, 100]);
});
