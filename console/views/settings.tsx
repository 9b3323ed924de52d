/** Made from what the API says of each symbol, so a new one in Kconfig.json needs nothing here. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Setting } from "../../src/web/routes/schemas.js";
import { ask } from "../actions.js";
import { api, messageOf, useData } from "../api.js";
import { groupBy, matches } from "../format.js";
import { Await, Badge, Button, Empty, Page, Search, Switch, toast } from "../ui.js";

/** These can shut the browser out, and only a terminal can then take the change back. */
const DOORS = ["WS", "WS_HOST", "WS_PORT", "WS_TLS", "WS_TOKEN", "WS_NAMES", "CONSOLE", "HTTP_API"];

const slug = (menu: string): string => menu.toLowerCase().replaceAll(" ", "-");

function Field({ setting, save }: { setting: Setting; save(value: string | boolean): Promise<boolean> }): JSX.Element {
  const { name, type, value = "", choices, range, secret, isSet, overridden: disabled } = setting;
  const [draft, setDraft] = useState<string>();
  if (type === "bool") return <Switch label={name} isOn={value === true} disabled={disabled} onChange={save} />;
  if (type === "choice") {
    return (
      <select
        aria-label={name}
        value={String(value)}
        disabled={disabled}
        onChange={(event) => save(event.currentTarget.value)}
      >
        {choices?.map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    );
  }
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (draft !== undefined && (await save(draft))) setDraft(undefined);
  };
  const shared = {
    "aria-label": name,
    disabled,
    spellcheck: false,
    value: draft ?? String(value),
    onInput: (event: Event) => setDraft((event.target as HTMLInputElement).value),
  };
  return (
    <form class="row grow" onSubmit={submit}>
      {secret ? (
        <input
          {...shared}
          type="password"
          autocomplete="new-password"
          placeholder={isSet ? "Set. Type to replace it" : "Not set"}
        />
      ) : type === "int" || type === "decimal" ? (
        <input {...shared} type="number" min={range?.[0]} max={range?.[1]} step={type === "int" ? 1 : "any"} required />
      ) : (
        <input
          {...shared}
          type="text"
          autocapitalize="off"
          placeholder={type === "list" ? "None. Separate with commas" : "Not set"}
        />
      )}
      {draft !== undefined && (
        <button type="submit" class="button primary" aria-label={`Save ${name}`}>
          Save
        </button>
      )}
    </form>
  );
}

function Item({ setting, reload }: { setting: Setting; reload(): void }): JSX.Element {
  const { name, help, source, range, apply, overridden, isActive, dependsOn, needsRestart } = setting;
  const [problem, setProblem] = useState("");
  const save = async (value?: string | boolean): Promise<boolean> => {
    try {
      if (
        DOORS.includes(name) &&
        !(await ask(
          `Change ${name}?`,
          "This can shut the console out, until it is changed back with “mote config”.",
          "Change",
        ))
      )
        return false;
      const saved = await (value === undefined
        ? api<Setting>("DELETE", `settings/${name}`)
        : api<Setting>("PUT", `settings/${name}`, { value }));
      toast(`Saved ${name}.${saved.needsRestart ? " It applies once Mote has restarted." : ""}`);
      setProblem("");
      return true;
    } catch (error) {
      setProblem(messageOf(error));
      return false;
    } finally {
      reload();
    }
  };
  const facts = [
    overridden ? `Fixed by ${source}` : source === "default" ? "Default" : `From ${source}`,
    range?.join(" to "),
    apply === "restart" && "applies at a restart",
    !isActive && `needs ${dependsOn}`,
  ];
  return (
    <li class="row wrap">
      <div class="grow wide">
        <p>
          <code class="title">{name}</code> {needsRestart && <Badge word="restart to apply" tone="warn" />}
        </p>
        <p class="muted">{help}</p>
        <p class="small">{facts.filter(Boolean).join(" · ")}</p>
        {problem && (
          <p class="note bad" role="alert">
            {problem}
          </p>
        )}
      </div>
      <div class="row end trailing field">
        {source.endsWith("config.json") && (
          <Button icon="undo" label={`Reset ${name}`} look="quiet" onClick={() => save()} />
        )}
        <Field setting={setting} save={save} />
      </div>
    </li>
  );
}

export function Settings({ part }: { part?: string }): JSX.Element {
  const settings = useData<Setting[]>("settings");
  const [query, setQuery] = useState("");
  const all = settings.data ?? [];
  const menus = [...new Set(all.map(({ menu }) => menu))];
  const current = menus.find((menu) => slug(menu) === part) ?? menus[0];
  const shown = all.filter(({ name, help, menu }) => (query ? matches(query, name, help, menu) : menu === current));
  const waiting = all.filter(({ needsRestart }) => needsRestart).map(({ name }) => name);
  return (
    <Page
      title="Settings"
      about="Kept in config.json. Secrets are write-only"
      aside={<Search label="Search settings" onInput={setQuery} />}
    >
      {waiting.length > 0 && <p class="note warn">Restart Mote to apply {waiting.join(", ")}.</p>}
      <Await of={settings}>
        {() => (
          <div class="settings">
            {!query && (
              <nav class="links" aria-label="Menus">
                {menus.map((menu) => (
                  <a key={menu} href={`#/settings/${slug(menu)}`} aria-current={menu === current && "page"}>
                    {menu}
                  </a>
                ))}
              </nav>
            )}
            <div class="stack grow">
              {groupBy(shown, ({ menu }) => menu).map(([menu, members]) => (
                <section key={menu}>
                  <h2 class={query ? "label" : "unseen"}>{menu}</h2>
                  <ul class="card list">
                    {members.map((setting) => (
                      <Item key={setting.name} setting={setting} reload={settings.reload} />
                    ))}
                  </ul>
                </section>
              ))}
              {shown.length === 0 && (
                <Empty icon="search" title="No setting fits">
                  Try a word from its name or its help.
                </Empty>
              )}
            </div>
          </div>
        )}
      </Await>
    </Page>
  );
}
