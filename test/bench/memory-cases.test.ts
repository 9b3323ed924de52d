import { describe, expect, test } from "vitest";
import { notes, questions } from "../../bench/cases/recall/notes.js";
import { keyOf, loadMonth, MONTHS, type Request, WEEKS, weekOf } from "../../bench/harness/month.js";

describe("the recall cases", () => {
  const sets = [questions("practice"), questions("held-out")];
  const labelled = sets.flat().flatMap((one) => one.notes);

  test("have 100 and 200 questions, each about a note of its own, and some with no answer", () => {
    const counts = sets.map((set) =>
      [true, false].map((has) => set.filter((one) => one.notes.length > 0 === has).length),
    );
    expect(counts).toEqual([
      [100, 20],
      [200, 30],
    ]);
    expect(new Set(labelled).size).toBe(labelled.length);
  });

  test.each([1000, 10_000])("have %i distinct notes that hold every answer, a tenth or so in Chinese", (count) => {
    const all = new Set(notes(count));
    expect(all.size).toBe(count);
    expect(labelled.filter((note) => !all.has(note))).toEqual([]);
    expect([...all].filter((note) => /\p{Script=Han}/u.test(note)).length / count).toBeCloseTo(0.1, 1);
  });

  test("are the same each time, and refuse a count that they cannot fill", () => {
    expect(notes(200)).toEqual(notes(200));
    expect(() => notes(10_001)).toThrow(/up to 10000/);
  });
});

describe.each(MONTHS)("the %s month", (name) => {
  const { home, requests } = loadMonth(name);

  test.each(WEEKS)("has 40% repeats, 30% rewordings and 30% new requests or near misses in week %i", (week) => {
    const kinds = requests.filter((one) => weekOf(one) === week).map(({ kind }) => kind);
    const count = (...wanted: Request["kind"][]): number => kinds.filter((kind) => wanted.includes(kind)).length;
    expect([count("repeat"), count("rewording"), count("new", "near miss")]).toEqual([28, 21, 21]);
  });

  test("repeats only what came before, and rewords only what was asked for before", () => {
    const [said, asked] = [new Set<string>(), new Set<string>()];
    for (const request of requests) {
      const effect = JSON.stringify(request.calls);
      expect(said.has(keyOf(request)), request.say).toBe(request.kind === "repeat");
      if (request.kind === "rewording") expect(asked.has(effect), request.say).toBe(true);
      said.add(keyOf(request));
      asked.add(effect);
    }
  });

  test("names only devices and rooms that its home has at the time", () => {
    const ids = new Set([...home.entities, ...home.areas].map(({ id }) => id));
    for (const { change, expect: wanted = {}, area, say } of requests) {
      if (change?.gone) expect(ids.delete(change.id)).toBe(true);
      expect(
        [...Object.keys(wanted), area ?? ""].filter((id) => !ids.has(id)),
        say,
      ).toEqual([]);
    }
  });
});
