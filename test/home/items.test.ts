import { expect, it } from "vitest";
import { itemOf } from "../../src/home/items.js";

const items = ["Cat food", "Oat milk", "Pea", "Green tea", "Teabags", "Eggs", "Paint the fence"];

it.each([
  ["tea", "Green tea"],
  ["egg", "Eggs"],
  ["painted fence", "Paint the fence"],
  ["the eggs turned up", "Eggs"],
  ["quail eggs", undefined],
  ["pea soup", undefined],
  ["dog food", undefined],
  ["soy milk", undefined],
  ["peanuts", undefined],
  ["", undefined],
])("takes %j for %s", (words, item) => expect(itemOf(items, words)).toBe(item));
