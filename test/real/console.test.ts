import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { tempFolder } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { delta, mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";
import { barriersOn, launchChromium, openPage } from "./support/browser.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
const VIEWS = [
  ...["chat", "devices", "timeline", "journal", "timers", "rules", "tasks"],
  ...["memory/notes", "memory/documents", "memory/experience", "nodes/boards", "nodes/phones", "health", "settings"],
];

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** A page, with the words that a test uses for it. */
async function visit(origin, options) {
  const { page, faults } = await openPage(browser, origin, options);
  const button = (name) => page.getByRole("button", { name, exact: true }).first();
  const enter = async (label, text) => {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  return {
    ...{ page, faults, button, enter },
    go: (view) => page.evaluate((hash) => location.assign(hash), `#/${view}`),
    see: (text, within = page) => within.getByText(text).first().waitFor(),
    tile: (name) => page.getByRole("listitem").filter({ has: page.getByRole("heading", { name, exact: true }) }),
  };
}

/** A Mote in this process, and a page that its link has logged in. */
async function loggedIn(settings = {}, options = {}) {
  const mote = await startMote({ WS: true, WS_PORT: 0, ...settings });
  const origin = `http://127.0.0.1:${mote.runtime.http.port}`;
  const visitor = await visit(origin, options);
  await visitor.page.goto(`/#token=${mote.runtime.config.WS_TOKEN}`);
  await visitor.see("What can I do for you?");
  return { ...mote, ...visitor, origin };
}

test("in the demo, logs in, commands, sees the device change, approves an unlock, undoes and changes a setting", async () => {
  const home = tempFolder();
  const mote = cli({}, { home });
  const demo = mote.start(["demo"]);
  await eventually(() => expect(demo.stderr).toContain("The console is at"));
  const token = (await mote.run(["config", "get", "WS_TOKEN"])).stdout.trim();
  expect(demo.stderr).not.toContain(token);
  const { page, faults, button, enter, go, see, tile } = await visit(demo.stderr.match(/is at (http:[^ ]+)\/\./)[1]);

  await page.goto("/");
  await page.locator("[type=password]:focus").waitFor();
  await enter("Token", "not-the-token");
  await see(/token/i, page.getByRole("alert"));
  expect(await barriersOn(page)).toEqual([]);
  await enter("Token", token);
  await page.locator("textarea:focus").waitFor();
  await page.getByRole("link", { name: "Devices" }).click();
  await see("Off", tile("Kitchen Light"));

  await go("chat");
  await enter("Message", "turn on the kitchen light");
  await see("Confirmed");
  await see("Turned on the Kitchen Light.", page.locator(".assistant"));
  await button("Send").waitFor();
  await enter("Message", "unlock the front door");
  await button("Approve").waitFor();
  await page.reload();
  await see("Confirmed", page.getByRole("log"));
  await see("reflex", page.getByRole("log"));
  await button("Approve").click();
  await see("Unlocked the Front Door.", page.locator(".assistant"));

  await go("devices");
  await see(/^On/, tile("Kitchen Light"));
  await see(/^Unlocked$/, tile("Front Door"));
  await mote.run(["ask", "turn on the porch light"]);
  await see(/^On$/, tile("Porch Light"));
  await button("Lock Front Door").click();
  await see(/^Locked$/, tile("Front Door"));
  await button("Unlock Front Door").click();
  await see("Unlock the Front Door?", page.getByRole("dialog"));
  expect(await barriersOn(page)).toEqual([]);
  await page.keyboard.press("Escape");
  await see(/^Locked$/, tile("Front Door"));
  await page.keyboard.press("Enter");
  await button("Approve").click();
  await see(/^Unlocked$/, tile("Front Door"));

  await go("journal");
  await button("Undo: turn on the Kitchen Light").click();
  await see(/^Undone$/);
  expect(await button("Undo: turn on the Kitchen Light").count()).toBe(0);
  await go("devices");
  await see(/^Off$/, tile("Kitchen Light"));

  await go("settings");
  await page.getByLabel("Search settings").fill("backups");
  await enter("BACKUPS_MAX", "7");
  await see("Saved BACKUPS_MAX.");
  expect((await mote.run(["config", "get", "BACKUPS_MAX"])).stdout).toBe("7\n");
  await button("Reset BACKUPS_MAX").click();
  await eventually(async () => expect(await page.getByRole("spinbutton").inputValue()).toBe("3"));
  await page.getByLabel("Search settings").fill("MQTT_PASSWORD");
  await enter("MQTT_PASSWORD", "hunter2-hunter2");
  await see("Restart Mote to apply MQTT_PASSWORD");
  expect(await page.getByLabel("MQTT_PASSWORD", { exact: true }).inputValue()).toBe("");
  expect(readFileSync(join(home, "config.json"), "utf8")).toContain("hunter2-hunter2");

  await button("Log out").click();
  await see("Welcome home");
  expect(faults).toEqual([]);
});

test("every view shows markup as text and passes axe, wide and light, and at 360 px and dark", async () => {
  const llm = await mockLlm(() => `${MARKUP} is a tag.`);
  const remote = { LLM_REMOTE_URL: llm.url, LLM_REMOTE_MODEL: "mock", HUB: true };
  const { page, faults, add, call, say, runtime, button, enter, go, see } = await loggedIn(remote);
  expect(page.url()).not.toContain("token");
  add("light", MARKUP, { area: "<b>Attic</b>", state: { value: "on", level: 40 } });
  add("light", "Lamp");
  add("cover", "Blind");
  add("sensor", "Climate", { verbs: ["temperature", "mode"], modes: ["heat"], kind: "climate", state: { target: 20 } });
  runtime.home.setAvailable(add("switch", "Pump").id, false);
  await enter("Message", "tell me a story about tags");
  await page.locator(".tier").waitFor();
  expect(await page.getByRole("log").textContent()).toContain(`${MARKUP} is a tag.`);
  await go("memory/notes");
  await enter("New note", MARKUP);
  await see(MARKUP, page.getByRole("listitem"));
  await go("timers");
  await enter("When", "in 10 minutes");
  await button("Pause Timer").click();
  await button("Resume Timer").waitFor();
  await go("rules");
  await enter("New rule", "when the blind opens, turn on the lamp");
  await button("Approve").click();
  await page.getByRole("switch", { checked: true }).click();
  await see(/^Paused$/);
  await go("tasks");
  await enter("Goal", "turn on the lamp, wait 10 minutes, then turn it off");
  await see("Confirmed", page.getByRole("region", { name: "Agents and steps" }));
  await call("memory_remember", { text: "x".repeat(200) });
  await say("when I say cinema, turn off the lamp");
  await go("devices");
  await see(MARKUP);
  await see("<b>Attic</b>");

  for (const { viewport, colorScheme } of [{ viewport: { width: 1280, height: 800 }, colorScheme: "light" }, PHONE]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    for (const view of VIEWS) {
      await go(view);
      await page.getByRole("heading", { level: 1, name: view.split("/")[0] }).waitFor();
      await page.getByRole("progressbar").waitFor({ state: "detached" });
      expect(await page.locator("main img:not(.logo), main b").count(), view).toBe(0);
      expect(await page.getByText("That did not load").count(), view).toBe(0);
      expect.soft(await barriersOn(page), `${view}, ${colorScheme}`).toEqual([]);
    }
  }

  for (const [view, name, yes, left] of [
    ["timers", "Cancel Timer", undefined, "Nothing is planned"],
    ["rules", /^Remove the rule/, "Remove", "No rules yet"],
    ["memory/experience", /^Delete the lesson/, "Delete", "No lessons yet"],
    ["memory/notes", `Forget: ${MARKUP}`, "Forget", "Forgot"],
    ["tasks", "Cancel", undefined, /^Cancelled$/],
  ]) {
    await go(view);
    await button(name).click();
    if (yes) await button(yes).click();
    await see(left);
  }
  await go("chat");
  await button("History").click();
  await page
    .getByRole("dialog")
    .getByRole("button", { name: /^Delete the chat/ })
    .click();
  await button("Delete").click();
  await see("What can I do for you?");
  expect(faults).toEqual([]);
});

test("a device shows only what it reported, and a thousand are shown a page at a time", async () => {
  const { page, faults, add, runtime, go, see, tile } = await loggedIn();
  const heater = add("switch", "A Heater", { silent: true });
  const lamp = add("light", "A Lamp", { state: { value: "on", level: 40 } });
  for (let n = 0; n < 998; n++) add("light", `Light ${n}`, { id: `light-${n}` });
  await go("devices");
  await see("1,000 devices");
  expect(await page.locator(".tile").count()).toBe(120);
  await page.getByLabel("Filter devices").fill("light 997");
  await tile("Light 997").waitFor();
  await page.getByLabel("Filter devices").fill("a ");

  const power = page.getByRole("switch", { name: "A Heater" });
  await power.click();
  await see(/^Unconfirmed$/, tile("A Heater"));
  expect(await power.isChecked()).toBe(false);
  runtime.home.setAvailable(heater.id, false);
  await see("Offline", tile("A Heater"));
  expect(await power.count()).toBe(0);

  await page.getByRole("slider", { name: "A Lamp brightness" }).press("End");
  await see("100%", tile("A Lamp"));
  expect(lamp.sent).toEqual([{ verb: "set", value: 100 }]);
  expect(faults).toEqual([]);
});

test("a thermostat tells what was asked from what was reported, and a player follows its reports", async () => {
  const { page, faults, add, button, go, see, tile } = await loggedIn({}, PHONE);
  const heating = add("climate", "Heating", {
    ...{ verbs: ["temperature", "mode"], modes: ["heat", "off"], reports: ["value", "target"] },
    ...{ silent: true, state: { value: "heat", target: 20 } },
  });
  const radio = add("media_player", "Radio", { verbs: ["play", "pause"], silent: true, state: { value: "paused" } });
  await go("devices");
  await button("Heating warmer").click();
  await see("Asked: 20.5°", tile("Heating"));
  expect((await page.getByLabel("Heating target").boundingBox()).height, "at most two lines").toBeLessThan(70);
  await eventually(() => expect(heating.sent).toEqual([{ verb: "temperature", value: 20.5 }]));
  heating.report({ target: 20.5 });
  await see(/^20.5°$/, tile("Heating"));
  await page.getByLabel("Heating mode").selectOption("off");
  await eventually(() => expect(heating.sent).toHaveLength(2));
  expect(await page.getByLabel("Heating mode").inputValue()).toBe("heat");

  await button("Play Radio").click();
  await eventually(() => expect(radio.sent).toEqual([{ verb: "play" }]));
  expect(await button("Pause Radio").count()).toBe(0);
  radio.report({ value: "playing" });
  await button("Pause Radio").waitFor();
  expect(faults).toEqual([]);
});

test("a second Mote is approved as a node, lends its lamp, and is revoked", async () => {
  const { origin, faults, button, go, see, tile } = await loggedIn({ HUB: true });
  const shed = await startMote({ HUB_URL: origin.replace("http", "ws"), NODE_NAME: "shed" });
  shed.add("light", "Shed Lamp");
  await go("nodes");
  await button("Approve shed").click();
  await go("devices");
  await tile("Shed Lamp").getByRole("switch").click();
  await see(/^On/, tile("Shed Lamp"));
  await go("nodes");
  await button("Revoke shed").click();
  await button("Revoke").click();
  await button("Revoke shed").waitFor({ state: "detached" });
  expect(faults).toEqual([]);
});

test("a link that falls silent is noticed, and after a restart the page shows the state as it now is", async () => {
  const { page, add, runtime, folder, origin, go, see, tile } = await loggedIn();
  add("light", "Lamp");
  await page.clock.install();
  await go("devices");
  await page.reload();
  await see(/^Off$/, tile("Lamp"));
  const banner = page.getByText("Mote is out of reach");
  await page.clock.fastForward(36_000);
  await banner.waitFor();

  await runtime.stop();
  const again = await startMote({ WS: true, WS_PORT: Number(new URL(origin).port) }, { folder });
  again.add("light", "Lamp", { state: { value: "on" } });
  await see(/^On/, tile("Lamp"));
  expect(await banner.count()).toBe(0);
});

test("a reply streams and can be stopped, and the microphone's sound arrives as a WAV file", async () => {
  const llm = await mockLlm([
    { chunks: [delta({ content: "Once there was a fox. " }), delta({ content: "It" })], end: "hang" },
  ]);
  const { page, faults, runtime, button, enter, see } = await loggedIn({
    LLM_REMOTE_URL: llm.url,
    LLM_REMOTE_MODEL: "mock",
  });
  await enter("Message", "tell me a story");
  await see("Once there was a fox.");
  await button("Stop").click();
  await see(/cancel/i, page.getByRole("log"));

  const heard = vi.spyOn((await runtime.voice()).speech, "wordsIn").mockResolvedValue("lights off");
  await button("Speak").click();
  await page.waitForTimeout(1200);
  await button("Stop recording").click();
  await eventually(async () => expect(await page.getByRole("textbox").inputValue()).toBe("lights off"));
  const [[sound]] = heard.mock.calls;
  expect(sound.rate).toBe(16_000);
  expect(sound.samples.some((sample) => sample !== 0)).toBe(true);
  expect(faults).toEqual([]);
});

test("a phone gets a member's views by its link, and loses them when it is revoked", async () => {
  const owner = await loggedIn();
  owner.add("lock", "Door", { state: { value: "unlocked" } });
  await owner.go("nodes/phones");
  await owner.enter("Name of the phone", "Tablet");
  const link = await owner.page.getByRole("dialog").getByText("#token=").textContent();
  await owner.button("Close").click();

  const member = await visit(owner.origin);
  await member.page.goto(link);
  await member.see("What can I do for you?");
  expect(await member.page.getByRole("link").allTextContents()).toEqual([
    "Chat",
    "Devices",
    "Timers",
    "Rules",
    "Tasks",
    "Memory",
  ]);
  for (const view of VIEWS.filter((name) => /^(timers|rules|tasks|memory)/.test(name))) {
    await member.go(view);
    await member.see(/yet$|^Nothing is planned$/);
  }
  await member.go("devices");
  await member.button("Lock Door").click();
  await member.see(/^Locked$/, member.tile("Door"));
  expect(await member.button("Unlock Door").count()).toBe(0);
  expect(member.faults).toEqual([]);

  await owner.button("Revoke Tablet").click();
  await owner.button("Revoke").click();
  await member.see("your token was revoked");
});

test("it can be installed, keeps only its shell, and says so when Mote is away", async () => {
  const { page, runtime, see } = await loggedIn();
  const devtools = await page.context().newCDPSession(page);
  expect((await devtools.send("Page.getAppManifest")).errors).toEqual([]);
  const kept = await page.evaluate(async () => {
    await navigator.serviceWorker.ready;
    const cache = await caches.open((await caches.keys())[0]);
    const icon = await createImageBitmap(await (await cache.match("/icon-512.png")).blob());
    return { iconWidth: icon.width, urls: (await cache.keys()).map(({ url }) => url).join(" ") };
  });
  expect(kept).toEqual({ iconWidth: 512, urls: expect.not.stringContaining("/api") });
  await runtime.stop();
  await see("Mote is out of reach");
  await page.reload();
  await see("Mote did not answer");
});
