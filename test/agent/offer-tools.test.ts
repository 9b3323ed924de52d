import { expect, it } from "vitest";
import { offerFew } from "../../src/agent/offer.js";
import { readIntent } from "../../src/understand/prose/intent.js";
import { startMote } from "../support/mote.js";

it.each([
  ["save the recipe in a file called soup.txt", ["write_file"]],
  ["please read soup.txt", ["read_file"]],
  ["what does soup.txt say?", ["read_file"]],
  ["read a.txt and then save it as b.txt", ["read_file", "write_file"]],
  ["how long can a horse run?", []],
  ["how much time does rice need?", []],
  ["do you know what time it is?", ["get_current_time"]],
])("offers a small model only the tools that fit %j", async (request, names) => {
  const { registry, home } = (await startMote()).runtime;
  await registry.update();
  const tools = registry.all().map((tool) => ({ ...tool, parameters: registry.parameters(tool) }));
  expect(offerFew(tools, request, readIntent(request, { home }), []).tools.map(({ name }) => name)).toEqual(names);
});
