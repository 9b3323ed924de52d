/** Starts the console: who is here, whether Mote can be reached, and the service worker. */
import { type JSX, render } from "preact";
import { api, hub, messageOf, RETRY_MS, Unreachable, type Who, who } from "./api.js";
import { Logo } from "./icons.js";
import { route, Shell } from "./shell.js";
import { Store, useStore } from "./store.js";
import { Form, Toasts, toast } from "./ui.js";

const problem = new Store("");

async function logIn(token?: string): Promise<boolean> {
  try {
    const visitor = await api<Who>("POST", "session", { token });
    // What was loaded for one person must not be shown to the next.
    if (hasBeenIn) location.reload();
    else who.set(visitor);
    problem.set("");
    return true;
  } catch (error) {
    problem.set(messageOf(error));
    return false;
  }
}

const focus = (field: HTMLElement | null): void => field?.focus();

function Door(): JSX.Element {
  const [visitor, text] = [useStore(who), useStore(problem)];
  return (
    <main class="door stack">
      <Logo size={64} />
      <h1>{visitor === null ? "Welcome home" : "Looking for Mote"}</h1>
      {visitor === null && (
        <div class="card stack">
          <Form action="Log in" onSubmit={({ token }) => logIn(token)}>
            <input name="user" value="mote" autocomplete="username" hidden readOnly />
            <input
              type="password"
              name="token"
              aria-label="Token"
              placeholder="Your token"
              autocomplete="current-password"
              required
              ref={focus}
            />
          </Form>
          <p class="small">To see the token, run this where Mote is installed:</p>
          <pre>mote config get WS_TOKEN</pre>
        </div>
      )}
      <p class="note bad" role="alert">
        {text}
      </p>
    </main>
  );
}

function App(): JSX.Element {
  const visitor = useStore(who);
  return (
    <>
      {visitor ? <Shell visitor={visitor} /> : <Door />}
      <Toasts />
    </>
  );
}

/** A link's token leaves the address, and so the history, before anything else happens. */
function takeToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", "/");
  route.set(location.hash);
  return token || undefined;
}

/** Tries for as long as Mote is away. */
async function enter(token?: string): Promise<void> {
  if (token && (await logIn(token))) return;
  try {
    who.set(await api<Who>("GET", "session"));
    if (token) toast(`That link did not log you in, so you are still ${who.value?.name}.`, "warn");
    problem.set("");
  } catch (error) {
    if (who.value === null) return;
    problem.set(messageOf(error));
    if (error instanceof Unreachable) setTimeout(() => enter(token), RETRY_MS);
  }
}

/** The policy of the page lets a script's address through only as a trusted type. */
async function installWorker(): Promise<void> {
  const rules = { createScriptURL: (_: string): string => "/sw.js" };
  const { trustedTypes } = window as {
    trustedTypes?: { createPolicy(name: string, given: typeof rules): typeof rules };
  };
  const { serviceWorker } = navigator;
  let hadWorker = !!serviceWorker.controller;
  const worker = await serviceWorker.register(
    (trustedTypes?.createPolicy("worker", rules) ?? rules).createScriptURL(""),
  );
  // Mote is upgraded by a restart, which the page sees as a new stream.
  hub.addEventListener("open", () => worker.update().catch(() => {}));
  let isReplaced = false;
  serviceWorker.oncontrollerchange = () => {
    isReplaced = hadWorker;
    hadWorker = true;
  };
  // Not before it is out of sight, and not over something half written.
  addEventListener("visibilitychange", () => isReplaced && document.hidden && !isMidway() && location.reload());
}

const isMidway = (): boolean =>
  [...document.querySelectorAll<HTMLInputElement>("textarea, form input, dialog")].some(({ value }) => value !== "");

let hasBeenIn = false;
who.listeners.add((visitor) => {
  if (hasBeenIn && !visitor) problem.set("You are logged out: your token was revoked or replaced.");
  hasBeenIn ||= !!visitor;
});
addEventListener("hashchange", () => {
  const token = takeToken();
  if (token) void enter(token);
});
void enter(takeToken());
render(<App />, document.body.appendChild(document.createElement("div")));
// A browser has no workers on plain HTTP, or behind a certificate that it does not trust. All else works without.
installWorker().catch(() => {});
