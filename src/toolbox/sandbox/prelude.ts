/**
 * Runs inside QuickJS before the job. It is given three functions of the host, which take only strings and enforce the
 * limits themselves, so a job gains nothing by tampering with it.
 */
export const PRELUDE = String.raw`(print, call, finish, mode, file, args) => {
  const plain = (_, value) =>
    typeof value === "bigint" || value instanceof Error ? String(value)
    : value instanceof Map || value instanceof Set ? [...value]
    : value;
  const show = (value) =>
    typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value, plain) : String(value);

  const log = (...values) => print(values.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  const tool = (name) => async (input) => {
    // Made before the wait, while the stack still shows the caller's line.
    const error = new Error();
    const { isOk, text } = JSON.parse(await call(name, JSON.stringify(input ?? {})));
    if (isOk) return text;
    throw Object.assign(error, { message: text });
  };
  // These are what await and JSON.stringify look for on any object.
  const isToolName = (name) => typeof name === "string" && name !== "then" && name !== "toJSON";
  const tools = new Proxy({}, { get: (_, name) => (isToolName(name) ? tool(name) : undefined) });
  if (mode !== "declare") globalThis.tools = tools;

  const modes = {
    code: ({ value }) => value,
    declare({ default: script }) {
      if (typeof script?.run !== "function") throw "it must have: export default { description, run(args, tools) {} }";
      return { ...script, run: undefined };
    },
    run: ({ default: script }) => script.run(JSON.parse(args), tools),
  };

  const fail = (error) => {
    const line = String(error?.stack).split(file + ":")[1]?.match(/^\d+/);
    const isHost = /^'(require|process|fetch|std|os|module|Buffer|set(Timeout|Interval))' is not|could not load module/;
    const hint = isHost.test(error?.message) ? ". The sandbox has no modules, timers or host: only tools.NAME(args)." : "";
    const cause = error?.name === "Error" ? error.message : show(error);
    finish("failed", file + (line ? ":" + line : "") + ": " + cause + hint);
  };
  const follow = async (evaluated) => {
    const value = await modes[mode](await evaluated);
    finish("done", value === undefined ? "" : show(value));
  };
  return { fail, follow: (evaluated) => follow(evaluated).catch(fail) };
}`;
