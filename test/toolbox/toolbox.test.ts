import { describe, expect, it } from "vitest";
import * as classic from "zod";
import * as z from "zod/mini";
import { fakeClock } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";

const probe = (more = {}) => ({
  name: "probe",
  description: "",
  input: z.object({}),
  effect: "act",
  run: () => "ok",
  ...more,
});
const withTool = (more, settings = {}, options = {}) => startMote(settings, { tools: [probe(more)], ...options });

describe("the guard", () => {
  it("keeps a tool's switch over a restart", async () => {
    const { runtime, folder } = await withTool();
    runtime.registry.setEnabled(runtime.registry.named("probe"), false);
    await runtime.stop();
    const {
      call,
      runtime: { registry, toolbox },
    } = await withTool({}, {}, { folder });
    expect((await call("probe", {})).text).toBe("probe is disabled. The owner can run: mote tools enable probe");
    expect(toolbox.usableBy({ role: "owner" }).map(({ name }) => name)).not.toContain("probe");
    registry.setEnabled(registry.named("probe"), true);
    expect((await call("probe", {})).outcome).toBe("done");
  });

  it("gives each role its tools, and a plug-in to the owner alone", async () => {
    const { runtime, call } = await withTool();
    await runtime.registry.update();
    const names = (role) => runtime.toolbox.usableBy({ role }).map(({ name }) => name);
    const guests = "device_get get_current_time get_weather calculate checklist ask_user read_result";
    const members =
      "device_set web_search news_search get_cpu get_cpu_temperature get_memory get_disk get_battery get_network service_status read_skill";
    const memorys = "experience_forget experience_teach knowledge_search memory_forget memory_recall memory_remember";
    expect(names("guest").sort()).toEqual(guests.split(" ").sort());
    const isForLater = (name) => /^(schedule|cron|rule|task)_|^(device_why|delegate)$/.test(name);
    expect(
      names("member")
        .filter((name) => !isForLater(name))
        .sort(),
    ).toEqual(`${guests} ${members} ${memorys}`.split(" ").sort());
    expect(names("member").filter(isForLater)).toEqual(names("owner").filter(isForLater));
    expect(names("owner").length).toBeGreaterThan(30);
    for (const name of ["probe", "run_shell", "read_file", "write_file"]) {
      expect((await call(name, {}, { role: "member" })).text).toContain(`A member may not use ${name}`);
    }
    expect((await call("device_set", {}, { role: "guest" })).text).toContain("A guest may not");
  });

  it.each([
    ["always", ["runs", "asks", "asks"], ["runs", "refused", "refused"]],
    ["risky", ["runs", "runs", "asks"], ["runs", "runs", "refused"]],
    ["never", ["runs", "runs", "runs"], ["runs", "runs", "runs"]],
  ])("follows APPROVAL=%s", async (APPROVAL, owner, member) => {
    const tools = ["read", "act", "risky"].map((effect) => probe({ name: effect, effect, role: "member" }));
    const { call } = await startMote({ APPROVAL }, { tools });
    const fates = async (options) =>
      (await Promise.all(tools.map(({ name }) => call(name, {}, options)))).map(({ outcome, needsApproval }) =>
        needsApproval ? "asks" : outcome === "done" ? "runs" : outcome,
      );
    expect(await fates({ approve: false })).toEqual(owner);
    expect(await fates({ role: "member", approve: true })).toEqual(member);
    expect(await fates({ approve: true })).toEqual(["runs", "runs", "runs"]);
  });

  it("takes 32 KB of input, counted in bytes, and no deep nesting", async () => {
    const { call } = await withTool({ input: z.looseObject({}) });
    const fits = 32 * 1024 - '{"a":""}'.length;
    expect((await call("probe", { a: "x".repeat(fits) })).outcome).toBe("done");
    for (const a of ["x".repeat(fits + 1), "é".repeat(fits / 2 + 1)]) {
      expect((await call("probe", { a })).text).toContain("32 KB (TOOL_INPUT_MAX_KB)");
    }
    expect((await call("probe", `{"a":${"[".repeat(9000)}${"]".repeat(9000)}}`)).text).toContain("32 levels");
    for (const args of ["[1]", "{", 7]) expect((await call("probe", args)).text).toContain("one JSON object");
  });

  it("takes a classic zod schema, with its defaults and messages", async () => {
    const input = classic.object({
      count: classic.number().max(5),
      mode: classic.enum(["Slow", "Fast"]).default("Slow"),
    });
    const { call, runtime } = await withTool({ input, run: (args) => JSON.stringify(args) });
    expect((await call("probe", '{"count":"3","mode":""}')).text).toBe('{"count":3,"mode":"Slow"}');
    expect((await call("probe", { count: 1, mode: "fast" })).text).toBe('{"count":1,"mode":"Fast"}');
    expect((await call("probe", { count: 6 })).text).toMatch(/^Wrong arguments for probe: count: Too big/);
    expect(runtime.registry.parameters(runtime.registry.named("probe")).required).toEqual(["count"]);
  });

  it.each([{ role: "admin" }, { effect: "dangerous" }, { name: "run_shell" }, { name: "a b" }])(
    "does not start with a tool declared as %j",
    (more) => expect(withTool(more)).rejects.toMatchObject({ code: "usage" }),
  );

  it("refuses a call whose assessment comes late", async () => {
    const { call } = await withTool({ assess: async () => ({ summary: "fire", risky: true }) });
    expect((await call("probe", {}, { approve: false })).outcome).toBe("refused");
  });
});

describe("the rate limit", () => {
  it("slides, does not count refusals, and ignores the wall clock", async () => {
    const steady = fakeClock();
    let stepMs = 0;
    const clock = { ...steady, now: () => steady.now() + stepMs };
    const { call } = await withTool({ effect: "risky" }, { TOOL_RATE_MAX: 2 }, { clock });
    for (let n = 0; n < 3; n++) await call("probe", {}, { approve: false });
    expect((await call("probe", {})).outcome).toBe("done");
    await clock.advance(40_000);
    expect((await call("probe", {})).outcome).toBe("done");
    for (stepMs of [0, 3_600_000, -3_600_000]) {
      expect((await call("probe", {})).text).toContain("2 calls in 60 s (TOOL_RATE_MAX). Try again in 20 s.");
    }
    await clock.advance(20_000);
    expect((await call("probe", {})).outcome).toBe("done");
    expect((await call("probe", {})).text).toContain("Try again in 40 s.");
  });

  it.each(["act", "read"])("holds for %s calls made side by side, and over a restart", async (effect) => {
    const clock = fakeClock();
    const first = await withTool({ effect, sensitive: true }, {}, { clock });
    const actions = await Promise.all(Array.from({ length: 15 }, () => first.call("probe", {})));
    expect(actions.filter(({ outcome }) => outcome === "done")).toHaveLength(10);
    await first.runtime.stop();
    const later = fakeClock(clock.now() + 45_000);
    const { call } = await withTool({ effect, sensitive: true }, {}, { clock: later, folder: first.folder });
    expect((await call("probe", {})).text).toContain("Try again in 15 s.");
    await later.advance(15_000);
    expect((await call("probe", {})).outcome).toBe("done");
  });
});

describe("a tool that misbehaves", () => {
  it.each([
    ["act", "unknown"],
    ["read", "failed"],
  ])("hangs: %s ends as %s and frees its block", async (effect, outcome) => {
    const clock = fakeClock();
    const run = (_, { output }) => output() && new Promise(() => {});
    const { call, runtime } = await withTool({ effect, run }, {}, { clock });
    const action = call("probe", {});
    await eventually(() => expect(runtime.pool.usage.used).toBe(1));
    await clock.advance(31_000);
    expect(await action).toMatchObject({ outcome, text: expect.stringContaining("TOOL_TIMEOUT_S") });
    expect(runtime.pool.usage.used).toBe(0);
  });

  it("floods: the text is cut between characters and marked", async () => {
    const { call } = await withTool({ run: () => "€".repeat(1e6) }, { TOOL_OUTPUT_MAX_KB: 1 });
    expect((await call("probe", {})).text).toMatch(
      /^€{341}\n\[cut: 1023 of 3000000 bytes shown \(TOOL_OUTPUT_MAX_KB\). The first 1 MB is kept/,
    );
  });

  it("throws: the call fails with the cause, less any secret", async () => {
    const run = () => {
      throw new Error("bad token hunter2hunter2");
    };
    const { call } = await withTool({ run }, { WS: true, WS_PORT: 0, WS_TOKEN: "hunter2hunter2" });
    const { outcome, text } = await call("probe", {});
    expect(outcome).toBe("failed");
    expect(text).toMatch(/^probe failed: bad token (?!hunter2)/);
  });

  it("returns rubbish: the outcome is unknown, because it did run", async () => {
    const rubbish = [null, 42, [], { text: 5 }, { text: "a", outcome: "great" }, { text: "a", undo: "b" }];
    const { call } = await withTool({ run: () => rubbish.pop() });
    while (rubbish.length > 0) {
      expect(await call("probe", {})).toMatchObject({
        outcome: "unknown",
        text: expect.stringContaining("neither text"),
      });
    }
  });
});
