import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { StateFile } from "../../src/kernel/storage/state-file.js";
import { Jobs } from "../../src/tasks/jobs/jobs.js";
import { memoryLog, testConfig } from "../support/basics.js";
import { boardClock, command, DAY, startJobs } from "../support/jobs.js";

/**
 * 2030 has 365 days and starts on a Tuesday, so it has 53 Tuesdays, 261 weekdays and 104 weekend days. It has 8,760 real
 * hours in every zone, and seven months of 31 days.
 */
const YEAR = {
  daily: [{ cron: "15 2 * * *" }, 365],
  twice: [{ cron: "45 1,14 * * *" }, 730],
  weekdays: [{ cron: "30 6 * * 1-5" }, 261],
  tuesdays: [{ cron: "0 12 * * 2" }, 53],
  thirtyFirst: [{ cron: "0 9 31 * *" }, 7],
  lastDay: [{ cron: "0 9 L * *" }, 12],
  halfHourly: [{ cron: "10,40 * * * *" }, 17_520],
  sevenHourly: [{ every_s: 7 * 3600 }, 1251],
  sunset: [{ sun: "sunset", days: [0, 1, 2, 3, 4, 5, 6] }, 365],
  weekendDawn: [{ sun: "sunrise", offset_s: -1800, days: [0, 6] }, 104],
  nextSunrise: [{ sun: "sunrise" }, 1],
  midsummer: [{ at: "2030-06-21T12:00" }, 1],
  hundredDays: [{ in_s: 100 * 86_400 }, 1],
};

test.each([
  ["Europe/Berlin", "52.52,13.40", "+01:00"],
  ["America/St_Johns", "47.56,-52.71", "-03:30"],
  ["Australia/Lord_Howe", "-31.55,159.08", "+11:00"],
])(
  "a year in %s fires every job the right number of times",
  { timeout: 120_000 },
  async (TIME_ZONE, LOCATION, offset) => {
    // Twenty thousand runs would spend minutes in fsync.
    const save = vi.spyOn(StateFile.prototype, "save").mockReturnValue();
    const clock = boardClock(`2030-01-01T00:00${offset}`);
    const { text, told, add } = await startJobs(clock, { TIME_ZONE, LOCATION });
    const pump = add("switch", "Pump");
    for (const [say, [when]] of Object.entries(YEAR)) await text("add", { when, steps: [{ say }] });
    await text("add", { when: { cron: "50 1 * * 0" }, steps: [command("Pump", "on")], for_s: 3600 });
    for (let day = 0; day < 365; day++) {
      await clock.advance(DAY);
      save.mockClear();
    }
    save.mockRestore();

    const runsOf = (name) => told.filter(({ content }) => content === `Reminder: ${name}.`);
    const names = Object.keys(YEAR);
    expect(names.map((name) => [name, runsOf(name).length])).toEqual(names.map((name) => [name, YEAR[name][1]]));
    expect(pump.sent.map(({ verb }) => verb).join()).toBe(Array(52).fill("on,off").join());
    const shown = new Intl.DateTimeFormat("en-GB", { timeZone: TIME_ZONE, timeStyle: "short" });
    expect(new Set(runsOf("weekdays").map(({ at }) => shown.format(at)))).toEqual(new Set(["06:30"]));
    expect(runsOf("daily").filter(({ at }) => shown.format(at) !== "02:15")).toHaveLength(1);
  },
);

test("failure mode 36: jobs.json cut at any byte is kept aside, its copy loads, and the user is told", {
  timeout: 120_000,
}, async () => {
  const clock = boardClock("2030-01-15T12:00Z");
  const { text, folder, runtime } = await startJobs(clock);
  await text("add", { when: { in_s: 600 }, name: "tè" });
  await runtime.stop();
  const path = join(folder, "jobs.json");
  const whole = readFileSync(path);
  const config = await testConfig();
  const open = (tell) => new Jobs({ folder, clock, config, log: memoryLog(), warn() {}, tell });
  // Without only its last line break, it is whole.
  for (let bytes = 0; bytes < whole.length - 1; bytes++) {
    writeFileSync(path, whole.subarray(0, bytes));
    const tell = vi.fn();
    expect(
      open(tell)
        .list()
        .map(({ name }) => name),
    ).toEqual(["tè"]);
    expect(readFileSync(`${path}.damaged-1`)).toHaveLength(bytes);
    expect(tell).toHaveBeenCalledWith(
      expect.objectContaining({ chat: "test" }),
      expect.stringContaining("last good copy"),
    );
    rmSync(`${path}.damaged-1`);
  }
  for (const file of [path, `${path}.bak`]) writeFileSync(file, Buffer.alloc(64));
  const tell = vi.fn();
  expect(open(tell).list()).toEqual([]);
  expect([tell.mock.calls[0][1], existsSync(`${path}.damaged-1`)]).toEqual([
    expect.stringContaining("Set them again"),
    true,
  ]);
});
