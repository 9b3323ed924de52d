/** Tasks whose later steps need facts that lie deep in the long results of earlier ones. */
import type { DraftStep } from "../../src/tasks/planned/format.js";

export interface Fact {
  /** Its group is the fact. */
  pattern: RegExp;
  /** The answer is the sum of all matches, so no part of the material may be missed. */
  isSum?: boolean;
}

export interface HandoffTask {
  name: string;
  goal: string;
  files: Record<string, string>;
  /** The author gave the plan. Otherwise the planner is asked for it. */
  isGiven?: boolean;
  /** Each assignment names the facts that it has to find. */
  steps: (DraftStep & { facts?: Fact[]; saveTo?: string; lookIn?: string })[];
  /** The result of the last step. */
  expected: string;
}

const pick = (words: string, n: number): string => words.split("|")[n % words.split("|").length] ?? "";
const two = (n: number): string => String(n).padStart(2, "0");
const day = (n: number): string => `2030-${two(1 + (Math.floor(n / 28) % 12))}-${two(1 + (n % 28))}`;
const room = (n: number): string => pick("kitchen|hall|study|garage|loft|bathroom|cellar", n);

/** Lines up to a size, with the given ones spread among them. */
function document(kb: number, title: string, line: (n: number) => string, ...planted: string[]): string {
  const lines = [title];
  while (Buffer.byteLength([...lines, line(lines.length), ...planted].join("\n")) <= kb * 1024) {
    lines.push(line(lines.length));
  }
  for (const [n, text] of planted.entries()) lines.splice(Math.floor(lines.length * (0.85 - 0.3 * n)), 0, text);
  return lines.join("\n");
}

const manual = (kb: number, thing: string, ...planted: string[]): string =>
  document(
    kb,
    `# ${thing}: owner's manual`,
    (n) =>
      `${n}. ${pick("Inspect|Clean|Tighten|Rinse|Replace", n)} the ${pick("seal|hose|valve|cover|filter|bracket|cable", n)} of the ${thing} every ${2 + (n % 11)} months, and note the date.`,
    ...planted,
  );
const journal = (kb: number, unit: string, ...planted: string[]): string =>
  document(
    kb,
    `Log of ${unit}`,
    (n) => `${day(n)} ${two(n % 24)}:${two((n * 7) % 60)} ${unit} ${pick("started|checked in|synced|went idle", n)}`,
    ...planted,
  );
const prices = (kb: number, shop: string, ...planted: string[]): string =>
  document(
    kb,
    `Price list of ${shop}`,
    (n) =>
      `${pick("oak|pine|steel|brass|nylon", n)} ${pick("hinge|bracket|screw|dowel|hook|rail|handle", n)}, size ${n}: ${3 + (n % 40)}.${two((n * 13) % 100)} EUR`,
    ...planted,
  );
const stock = (kb: number, ...planted: string[]): string =>
  document(
    kb,
    "item,place,count",
    (n) => `${pick("jars|candles|towels|tins|bulbs|boxes", n)} of batch ${n},${room(n)},${1 + (n % 9)}`,
    ...planted,
  );
const minutes = (kb: number, month: string, ...planted: string[]): string =>
  document(
    kb,
    `Minutes of the residents' meeting in ${month}`,
    (n) =>
      `Item ${n}: the ${pick("lighting|paint|door|railing|signage", n)} near the ${room(n)} was discussed and ${pick("left as it is|put off|noted", n)}.`,
    ...planted,
  );

const read = (id: string, path: string): DraftStep => ({ id, tool: "read_file", args: { path } });
const facts = (...patterns: RegExp[]): Fact[] => patterns.map((pattern) => ({ pattern }));
const readsOf = (files: Record<string, string>): DraftStep[] =>
  Object.keys(files).map((path, n) => read(`r${n + 1}`, path));

/** Reads every file side by side, then has one agent answer from them. */
function gather(
  task: Omit<HandoffTask, "steps">,
  assignment: string,
  wanted: Fact[],
  ...later: HandoffTask["steps"]
): HandoffTask {
  const reads = readsOf(task.files);
  const needs = reads.map(({ id }) => String(id));
  return {
    ...task,
    steps: [...reads, { id: "a", agent: "summarizer", do: assignment, needs, facts: wanted }, ...later],
  };
}

const METER = document(6, "date,kWh", (n) => `${day(n)},${4 + (n % 9)}`);
const METER_SUM = METER.split("\n").reduce((sum, line) => sum + (Number(line.split(",")[1]) || 0), 0);

export const TASKS: HandoffTask[] = [
  gather(
    {
      name: "boiler fault",
      goal: "Work out what is wrong with the boiler from its log, with the remedy from its manual",
      files: {
        "boiler.log": journal(8, "boiler", "2030-04-02 05:12 boiler fault F28"),
        "boiler.md": manual(7, "boiler", "Fault F28, remedy: open the gas cock and reset."),
      },
      expected: "F28; open the gas cock and reset",
    },
    "Name the boiler's fault and its remedy",
    facts(/boiler fault (\w+)/, /F28, remedy: ([^.]+)/),
  ),
  gather(
    {
      name: "three quotes",
      goal: "Compare what the three shops ask for a cedar plank",
      isGiven: true,
      files: {
        "north.txt": prices(6, "North", "cedar plank at North: 18.40 EUR"),
        "mill.txt": prices(8, "Mill", "cedar plank at Mill: 16.95 EUR"),
        "yard.txt": prices(4, "Yard", "cedar plank at Yard: 21.00 EUR"),
      },
      expected: "18.40; 16.95; 21.00",
    },
    "Give each shop's price for a cedar plank",
    facts(/at North: ([\d.]+)/, /at Mill: ([\d.]+)/, /at Yard: ([\d.]+)/),
  ),
  gather(
    {
      name: "meeting brief",
      goal: "Brief me on what the residents decided about the roof over the spring",
      files: {
        "march.md": minutes(7, "March", "The roof survey was ordered for 900 EUR."),
        "april.md": minutes(5, "April", "The roof repair was set for 12 June."),
        "may.md": minutes(8, "May", "Each flat pays 340 EUR towards the roof."),
      },
      expected: "12 June; 340",
    },
    "Collect the decisions about the roof",
    facts(/ordered for (\d+)/, /set for (\d+ June)/, /flat pays (\d+)/),
    {
      ...{ id: "b", agent: "summarizer", needs: ["a"], do: "Say when the roof repair is, and what a flat pays" },
      facts: facts(/set for (\d+ June)/, /flat pays (\d+)/),
    },
  ),
  gather(
    {
      name: "spare part",
      goal: "Tell me which cartridge the water softener takes, with how many we have",
      files: {
        "softener.md": manual(8, "softener", "The cartridge to order is type WS-220."),
        "stock.csv": stock(7, "cartridge WS-220,cellar,2"),
      },
      expected: "WS-220; 2",
    },
    "Give the cartridge type and the count in stock",
    facts(/is type ([\w-]+)/, /WS-220,\w+,(\d+)/),
  ),
  gather(
    {
      name: "outage",
      goal: "Find out when the network went down, going by the logs of the router, the hub, the camera",
      isGiven: true,
      files: {
        "router.log": journal(8, "router", "2030-03-09 02:14 router link down"),
        "hub.log": journal(6, "hub", "2030-03-09 02:15 hub link down"),
        "camera.log": journal(3, "camera", "2030-03-09 02:19 camera link down"),
      },
      expected: "02:14; 02:15; 02:19",
    },
    "Give the time at which each link went down",
    facts(/(\S+) router link down/, /(\S+) hub link down/, /(\S+) camera link down/),
  ),
  // The words of this assignment are not those of its fact, so the agent has to read on.
  gather(
    {
      name: "other words",
      goal: "Find out how long the dishwasher is guaranteed, with the day we bought it",
      files: {
        "dishwasher.md": manual(
          7,
          "dishwasher",
          "Warranty: five years. It covers parts plus labour, provided that a registered fitter did all plumbing work.",
        ),
        "receipts.txt": prices(6, "past orders", "dishwasher, bought 2028-11-03: 499.00 EUR"),
      },
      expected: "five years; 2028-11-03",
    },
    "Say how long the guarantee lasts, and when the machine was bought",
    facts(/Warranty: ([^.]+)/, /bought (\d[\d-]+)/),
  ),
  // Every line counts here, so references save nothing until the critic.
  gather(
    {
      name: "sum of all",
      goal: "Total the electricity that the meter has counted",
      isGiven: true,
      files: { "meter.csv": METER },
      expected: String(METER_SUM),
    },
    "Add up the kWh",
    [{ pattern: /^\d{4}-\d\d-\d\d,(\d+)$/gm, isSum: true }],
  ),
  gather(
    {
      name: "write a file",
      goal: "Prepare service.txt with the oil for the mower plus the fuse for the pump",
      files: {
        "mower.md": manual(8, "mower", "Use oil of grade SAE 30."),
        "pump.md": manual(8, "pump", "The fuse is rated 6 A."),
      },
      expected: "SAE 30; 6 A",
    },
    "Give the grade of oil and the rating of the fuse",
    facts(/grade (SAE \d+)/, /rated (\d+ A)/),
    {
      ...{ id: "b", agent: "executor", needs: ["a"], do: "Save the oil and the fuse to service.txt" },
      ...{ facts: facts(/(SAE \d+)/, /; (\d+ A)/), saveTo: "service.txt" },
    },
    { ...read("c", "service.txt"), needs: ["b"] },
  ),
  {
    name: "researcher",
    goal: "Work out which bulb the study needs, with its price",
    files: {
      "lamps.md": manual(3, "lamp", "The study takes a bulb of type E14-470."),
      "north.txt": prices(8, "North", "bulb E14-470 at North: 4.20 EUR"),
      "mill.txt": prices(7, "Mill", "bulb E14-470 at Mill: 3.85 EUR"),
    },
    steps: [
      {
        ...{ id: "a", agent: "researcher", do: "Find the study's bulb in lamps.md" },
        ...{ lookIn: "lamps.md", facts: facts(/of type ([\w-]+)/) },
      },
      read("r1", "north.txt"),
      read("r2", "mill.txt"),
      {
        ...{ id: "b", agent: "summarizer", needs: ["a", "r1", "r2"], do: "Give that bulb's price at each shop" },
        facts: facts(/470 at North: ([\d.]+)/, /470 at Mill: ([\d.]+)/),
      },
    ],
    expected: "4.20; 3.85",
  },
];
