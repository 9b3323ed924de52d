import type { IncomingMessage, ServerResponse } from "node:http";
import { type Gate, noToken } from "../kernel/net/http-gate.js";
import { checkHost } from "../kernel/net/http-origin.js";
import { pathOf } from "../kernel/net/http-port.js";
import { once } from "../kernel/once.js";
import type { Runtime } from "../runtime.js";
import { isLogin, tokenIn } from "./access/login.js";
import { consoleFile, sendFile } from "./files.js";

const API_PATH = /^\/(api|v1)(\/|$)|^\/(metrics|openapi\.json)$/;
/** How long a route has to say its last word to a visitor whose pass was withdrawn. */
const FAREWELL_MS = 250;

const api = once(() => import("./routes/index.js"));

/** Serves the console to anyone, and the API to those whom the gate lets in. False if the path is of neither. */
export async function serveWeb(
  runtime: Runtime,
  request: IncomingMessage,
  response: ServerResponse,
  gate: Gate,
): Promise<boolean> {
  const { config } = runtime;
  const path = pathOf(request);
  const isApi = API_PATH.test(path);
  const file = !isApi && config.CONSOLE && consoleFile(path);
  if (!file && !(isApi && config.HTTP_API)) return false;
  checkHost(request, config);
  await (file ? sendFile(file, request, response) : visit(runtime, request, response, gate));
  return true;
}

async function visit(runtime: Runtime, request: IncomingMessage, response: ServerResponse, gate: Gate): Promise<void> {
  const pass = await (isLogin(request) ? gate.admitToken(request, await tokenIn(request)) : gate.admit(request));
  if (!pass) throw noToken();
  const signal = gate.watch(pass, response);
  signal.addEventListener("abort", () => {
    if (!response.writableEnded) setTimeout(() => response.writableEnded || response.destroy(), FAREWELL_MS).unref();
  });
  const { sender, name, role } = pass;
  await (await api()).serveApi(runtime, { sender, name, role }, signal, request, response);
}
