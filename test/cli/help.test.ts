import { expect, it, vi } from "vitest";
import { dispatch } from "../../src/cli/dispatch.js";

it("fits the help into 100 columns", async () => {
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await dispatch(["help"]);
  const lines = write.mock.calls.flatMap(([chunk]) => String(chunk).split("\n"));
  write.mockRestore();
  expect(lines.length).toBeGreaterThan(40);
  expect(lines.filter((line) => line.length > 100)).toEqual([]);
});
