import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"];
const MICROPHONE = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];

export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on the PATH. Install it: apt-get install chromium");
  return chromium.launch({ executablePath, args: [...QUIET, ...MICROPHONE] });
}

/**
 * A page with cookies of its own, closed when the current test ends. `faults` collects its uncaught errors, console
 * errors, violations of its policy, and requests that leave `origin`.
 */
export async function openPage(browser, origin, options = {}) {
  const context = await browser.newContext({ baseURL: origin, reducedMotion: "reduce", ...options });
  onTestFinished(() => context.close());
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    // The cookie is hidden from scripts, so a 401 is how the page learns that nobody is logged in.
    const isLoggedOut = message.location().url.endsWith("/api/session") && message.text().includes("401");
    if (message.type() === "error" && !isLoggedOut) faults.push(`${message.text()} ${message.location().url}`);
  });
  context.on("request", (request) => request.url().startsWith(`${origin}/`) || faults.push(request.url()));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) => console.error(`policy: ${event.violatedDirective}`)),
  );
  return { page, faults };
}

/** What axe-core finds wrong with the page as it stands, and whether it scrolls sideways. */
export async function barriersOn(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  return page.evaluate(async () => {
    // Colours that are on their way from one theme to the other have any contrast.
    await new Promise(requestAnimationFrame);
    for (const change of document.getAnimations()) if (change instanceof CSSTransition) change.finish();
    const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false });
    const wide = [...document.querySelectorAll("html, main")].filter((box) => box.scrollWidth > box.clientWidth);
    return [
      ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      ...wide.map(({ tagName }) => `${tagName} scrolls sideways`),
    ];
  });
}
