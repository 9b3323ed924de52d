/** The frame round every view: a rail on a wide screen, and a bar on a narrow one. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Role } from "../src/kernel/trust.js";
import { Questions } from "./actions.js";
import { api, followEvents, hasRole, isOffline, useEvents, type Who } from "./api.js";
import { capital } from "./format.js";
import { Icon, type IconName, Logo } from "./icons.js";
import { remembered, Store, useStore } from "./store.js";
import { addNotice, currentChat } from "./threads.js";
import { Button, Dialog, toast } from "./ui.js";
import { Journal, Timeline } from "./views/activity.js";
import { Chat } from "./views/chat.js";
import { Devices } from "./views/devices.js";
import { Health } from "./views/health.js";
import { Memory } from "./views/memory.js";
import { Nodes } from "./views/nodes.js";
import { Rules, Timers } from "./views/routines.js";
import { Settings } from "./views/settings.js";
import { Tasks } from "./views/tasks.js";

type View = [name: string, icon: IconName, least: Role, show: (props: { part?: string }) => JSX.Element];

const HOME: View = ["chat", "chat", "guest", Chat];
const VIEWS: View[] = [
  HOME,
  ["devices", "devices", "guest", Devices],
  ["journal", "undo", "owner", Journal],
  ["timeline", "activity", "owner", Timeline],
  ["timers", "timer", "member", Timers],
  ["rules", "rule", "member", Rules],
  ["tasks", "tasks", "member", Tasks],
  ["memory", "memory", "member", Memory],
  ["nodes", "nodes", "owner", Nodes],
  ["health", "health", "owner", Health],
  ["settings", "settings", "owner", Settings],
];
const IN_BAR = 4;
const THEMES = [
  ["system", "screen"],
  ["light", "sun"],
  ["dark", "moon"],
] as const;

export const route = new Store("");

const theme = remembered("theme", "system");
const darkness = matchMedia("(prefers-color-scheme: dark)");

function applyTheme(): void {
  const root = document.documentElement;
  root.dataset.theme = theme.value === "system" ? (darkness.matches ? "dark" : "light") : theme.value;
  document
    .querySelector("meta[name=theme-color]")
    ?.setAttribute("content", getComputedStyle(root).getPropertyValue("--page"));
}
theme.listeners.add(applyTheme);
darkness.addEventListener("change", applyTheme);
applyTheme();

function Account({ visitor: { name, role } }: { visitor: Who }): JSX.Element {
  const chosen = useStore(theme);
  return (
    <div class="account stack">
      <div class="tabs">
        {THEMES.map(([each, icon]) => (
          <button
            key={each}
            type="button"
            aria-label={`${capital(each)} theme`}
            title={`${capital(each)} theme`}
            aria-pressed={each === chosen}
            onClick={() => theme.set(each)}
          >
            <Icon name={icon} />
          </button>
        ))}
      </div>
      <div class="row">
        <p class="grow title">
          {capital(name)} {name.toLowerCase() !== role && <span class="small">{role}</span>}
        </p>
        <Button
          icon="leave"
          label="Log out"
          look="quiet"
          onClick={() => api("DELETE", "session").then(() => location.replace("/"))}
        />
      </div>
    </div>
  );
}

export function Shell({ visitor }: { visitor: Who }): JSX.Element {
  const [, wanted, part] = useStore(route).split("/");
  const views = VIEWS.filter(([, , least]) => hasRole(least));
  const [current, , , Show] = views.find(([name]) => name === wanted) ?? HOME;
  const [isMoreOpen, setMoreOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  useEffect(followEvents, []);
  useEvents(["notice"], ({ chat_id, content }) => {
    addNotice(String(chat_id), content);
    if (current !== "chat" || chat_id !== currentChat.value) toast(content, "busy");
  });
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
    document.title = `${capital(current)} · Mote`;
  }, [current]);
  const link = ([name, icon]: View): JSX.Element => (
    <a key={name} href={`#/${name}`} aria-current={name === current && "page"} onClick={() => setMoreOpen(false)}>
      <Icon name={icon} />
      {capital(name)}
    </a>
  );
  return (
    <div class="shell">
      <nav class="rail links" aria-label="Views">
        <Button look="skip primary" onClick={() => main.current?.focus()}>
          Skip to content
        </Button>
        <p class="brand row">
          <Logo size={32} /> Mote
        </p>
        {views.map(link)}
        <button
          type="button"
          class="more"
          aria-current={views.slice(IN_BAR).some(([name]) => name === current)}
          onClick={() => setMoreOpen(true)}
        >
          <Icon name="more" />
          More
        </button>
        <Account visitor={visitor} />
      </nav>
      <main key={current} ref={main} tabindex={0}>
        <p class="note warn banner" role="alert">
          {useStore(isOffline) && "Mote is out of reach, so what you see may be old. Trying again…"}
        </p>
        <Show part={part} />
      </main>
      {isMoreOpen && (
        <Dialog title="More" onClose={() => setMoreOpen(false)}>
          <div class="links">{views.slice(IN_BAR).map(link)}</div>
          <Account visitor={visitor} />
        </Dialog>
      )}
      <Questions />
    </div>
  );
}
