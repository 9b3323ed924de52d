import * as z from "zod/mini";

/** Arguments that use every keyword that the grammar enforces, with JSON that it must accept and refuse. */
export const RICH = z.strictObject({
  mode: z.enum(["a", 'say "é"\\']),
  level: z.optional(z.int().check(z.gte(-5), z.lt(120))),
  share: z.optional(z.number().check(z.gt(0), z.lte(1))),
  who: z.optional(
    z.union([
      z.string().check(z.minLength(1), z.maxLength(3)),
      z.array(z.boolean()).check(z.minLength(1), z.maxLength(2)),
    ]),
  ),
  pair: z.optional(z.tuple([z.literal(1), z.nullable(z.string())])),
  tags: z.optional(z.record(z.string(), z.int())),
  inner: z.optional(z.strictObject({ x: z.optional(z.null()), y: z.optional(z.unknown()) })),
});

export const ACCEPTED = [
  { mode: "a" },
  { mode: 'say "é"\\', level: -5, share: 0.001 },
  { mode: "a", level: 119, who: "a\nb" },
  { mode: "a", share: 1, who: [true, false], pair: [1, null] },
  { mode: "a", tags: { k: 12, l: -3 }, inner: {} },
  { mode: "a", inner: { y: [{ deep: 1.5 }] } },
  { mode: "a", inner: { x: null, y: "z" } },
];

export const REFUSED = [
  {},
  { mode: "b" },
  { mode: "a", other: 1 },
  ...[-6, 120, 1.5, "1"].map((level) => ({ mode: "a", level })),
  ...[0, 1.01].map((share) => ({ mode: "a", share })),
  ...["", "four", [], [true, true, true], [1]].map((who) => ({ mode: "a", who })),
  { mode: "a", pair: [2, null] },
  { mode: "a", tags: { k: "v" } },
];
