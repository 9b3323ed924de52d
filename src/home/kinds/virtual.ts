import type { State } from "../device.js";
import { fold } from "../names.js";
import { changes, type KindRules, type VerbRule } from "./rules.js";

const ITEMS_NAMED_MAX = 30;

/** A scene, script or button. What it sets off is hidden, so a name that promises a way in is taken at its word. */
export const trigger: KindRules = {
  verbs: {
    run: {
      ...changes("value"),
      isRisky: (_command, { name }) =>
        /\b(unlock|disarm|(open|opener) .*(door|gate|garage)|(door|gate|garage)( open\w*| buzzer| release)?$)/.test(
          fold(name),
        ),
    },
  },
  synonyms: { on: "run", start: "run", play: "run" },
  describe: (_state, _device, book) => book.state("ready"),
};

const count = ({ items = [] }: State, text?: string): number => items.filter((item) => item === text).length;

const leavesList: VerbRule = {
  text: "item",
  observes: ["items"],
  isEvent: true,
  isReached: (state, { text }, _device, before) =>
    state.items !== undefined && count(state, text) < count(before, text),
};

export const todo: KindRules = {
  verbs: {
    add: {
      text: "new item",
      observes: ["items"],
      isEvent: true,
      isReached: (state, { text }, _device, before) => count(state, text) > count(before, text),
    },
    complete: leavesList,
    remove: leavesList,
  },
  describe({ value, items }, _device, book) {
    const length = items?.length ?? (value === undefined ? undefined : Number(value));
    if (!length) return length === 0 ? book.state("empty") : undefined;
    const size = book.phrase("listSize", { count: length }, length !== 1);
    if (!items) return size;
    const named = items.slice(0, ITEMS_NAMED_MAX);
    if (length > named.length) named.push(book.phrase("moreItems"));
    return book.phrase("listItems", { size, items: book.list(named) });
  },
  restore: (_state, _device, { verb, text }) => ({ verb: verb === "add" ? "remove" : "add", text }),
};
