/** The parts that every view is made of. */
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Loaded, messageOf } from "./api.js";
import { words } from "./format.js";
import { Icon, type IconName } from "./icons.js";
import { Store, useStore } from "./store.js";

export type Parent<Props = unknown> = Props & { children?: ComponentChildren };
export type Tone = "good" | "warn" | "bad" | "busy" | "violet" | "plain";

const TOASTS_MAX = 32;
const TOAST_MS = 5000;
const TONES: Record<string, string> = {
  good: "done confirmed completed online reflex",
  warn: "unconfirmed unknown paused offline",
  bad: "failed refused error",
  busy: "started begun running planning validating_plan validating_result local",
  violet: "remote",
};

/** The colour of an outcome, a status or a tier. */
export const toneOf = (word: string): Tone =>
  (Object.keys(TONES).find((tone) => TONES[tone]?.split(" ").includes(word)) ?? "plain") as Tone;

export const Badge = ({ word, tone = toneOf(word) }: { word: string; tone?: Tone }): JSX.Element => (
  <span class={`badge ${tone}`}>{words(word)}</span>
);

const toasts = new Store<{ text: string; tone: Tone }[]>([]);
const dismiss = (gone: object): void => toasts.set(toasts.value.filter((each) => each !== gone));

/** Good news goes away by itself, and bad news with the next. A notice, which is `busy`, stays until it is dismissed. */
export function toast(text: string, tone: Tone = "good"): void {
  const added = { text, tone };
  toasts.set([...toasts.value.filter((each) => each.tone === "busy" || tone === "busy"), added].slice(-TOASTS_MAX));
  if (tone === "good") setTimeout(dismiss, TOAST_MS, added);
}

export function Toasts(): JSX.Element {
  return (
    <div class="toasts" role="status" aria-atomic="false">
      {useStore(toasts).map((each) => (
        <div key={each} class={`card row ${each.tone}`}>
          <Icon name={each.tone === "good" ? "check" : each.tone === "busy" ? "bell" : "alert"} />
          <p class="grow">{each.text}</p>
          <Button icon="cross" label="Dismiss" look="quiet" onClick={() => dismiss(each)} />
        </div>
      ))}
    </div>
  );
}

/** Runs one piece of work at a time, and tells of its failure. */
export function useWork(): [isBusy: boolean, run: (work: () => unknown) => Promise<void>] {
  const [isBusy, setBusy] = useState(false);
  const run = async (work: () => unknown): Promise<void> => {
    if (isBusy) return;
    setBusy(true);
    try {
      await work();
    } catch (error) {
      toast(messageOf(error), "bad");
    }
    setBusy(false);
  };
  return [isBusy, run];
}

type ButtonProps = Parent<{ icon?: IconName; label?: string; look?: string; onClick(): unknown }>;

/** It is never disabled, because it would lose the focus. */
export function Button({ icon, label, look = "", onClick, children }: ButtonProps): JSX.Element {
  const [isBusy, run] = useWork();
  const naming = { "aria-label": label, title: label, class: `button ${look} ${children ? "" : "square"}` };
  return (
    <button type="button" {...naming} aria-busy={isBusy} onClick={() => run(onClick)}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function Switch(props: {
  label: string;
  isOn: boolean;
  disabled?: boolean;
  onChange(isOn: boolean): unknown;
}): JSX.Element {
  const { label, isOn, disabled, onChange } = props;
  return (
    <button
      type="button"
      role="switch"
      aria-label={label}
      aria-checked={isOn}
      disabled={disabled}
      onClick={() => onChange(!isOn)}
    />
  );
}

/** Its fields are emptied once `onSubmit` says that all went well, so that a refused sentence can be corrected. */
export function Form({
  action,
  onSubmit,
  children,
}: Parent<{ action: string; onSubmit(fields: Record<string, string>): Promise<boolean> }>): JSX.Element {
  const [isBusy, run] = useWork();
  const submit = async (form: HTMLFormElement): Promise<void> => {
    const fields = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    if (await onSubmit(Object.fromEntries(fields.filter(([, value]) => value)))) form.reset();
  };
  return (
    <form
      class="row wrap"
      autocomplete="off"
      onSubmit={(event) => {
        event.preventDefault();
        void run(() => submit(event.currentTarget));
      }}
    >
      {children}
      <button type="submit" class="button primary" aria-busy={isBusy}>
        {action}
      </button>
    </form>
  );
}

export function Search({ label, onInput }: { label: string; onInput(query: string): void }): JSX.Element {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        onInput={(event) => onInput(event.currentTarget.value.trim())}
      />
    </label>
  );
}

/** A modal dialog, open for as long as it is rendered. The browser traps the focus and gives it back. */
export function Dialog({ title, onClose, children }: Parent<{ title: string; onClose(): void }>): JSX.Element {
  const [ref, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={ref} class="card" aria-labelledby={id} onClose={onClose}>
      <div class="stack">
        <div class="row">
          <h2 id={id} class="grow">
            {title}
          </h2>
          <Button icon="cross" label="Close" look="quiet" onClick={onClose} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

export function Page({
  title,
  about,
  aside,
  children,
}: Parent<{ title: string; about: string; aside?: ComponentChildren }>): JSX.Element {
  return (
    <div class="page stack">
      <header class="row wrap">
        <div class="grow">
          <h1>{title}</h1>
          <p class="muted">{about}</p>
        </div>
        {aside}
      </header>
      {children}
    </div>
  );
}

/** A page of several parts, of which the address chooses one. */
export function Tabs({
  title,
  about,
  part,
  parts,
}: {
  title: string;
  about: string;
  part?: string;
  parts: Record<string, () => JSX.Element>;
}): JSX.Element {
  const entries = Object.entries(parts);
  const [current, Part] = entries.find(([name]) => name === part) ?? entries[0] ?? [];
  const tabs = (
    <nav class="tabs" aria-label={title}>
      {entries.map(([name]) => (
        <a key={name} href={`#/${title.toLowerCase()}/${name}`} aria-current={name === current && "page"}>
          {words(name)}
        </a>
      ))}
    </nav>
  );
  return (
    <Page title={title} about={about} aside={tabs}>
      {Part && <Part />}
    </Page>
  );
}

export function Empty({ icon, title, children }: Parent<{ icon: IconName; title: string }>): JSX.Element {
  return (
    <div class="empty">
      <span class="disc">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      <div class="muted stack">{children}</div>
    </div>
  );
}

/** What was read, or that it is being read, or why it could not be. */
export function Await<T>({ of, children }: { of: Loaded<T>; children(data: T): ComponentChildren }): JSX.Element {
  if (of.data !== undefined) return <>{children(of.data)}</>;
  if (!of.error) return <div class="skeleton" role="progressbar" aria-label="Loading" />;
  return (
    <Empty icon="alert" title="That did not load">
      <p role="alert">{of.error}</p>
      <p>
        <Button onClick={of.reload}>Try again</Button>
      </p>
    </Empty>
  );
}

export const List = ({ rows, empty }: { rows: JSX.Element[]; empty?: JSX.Element }): JSX.Element | undefined =>
  rows.length > 0 ? <ul class="card list">{rows}</ul> : empty;

export function Row({
  icon,
  tone = "plain",
  title,
  detail,
  children,
}: Parent<{ icon: IconName; tone?: Tone; title: string; detail?: ComponentChildren }>): JSX.Element {
  return (
    <li class="row">
      <span class={`disc ${tone}`}>
        <Icon name={icon} />
      </span>
      <div class="row wrap grow">
        <div class="grow wide">
          <p class="title">{title}</p>
          <div class="small">{detail}</div>
        </div>
        {children && <div class="row trailing">{children}</div>}
      </div>
    </li>
  );
}

export const Stat = ({ label, value, children }: Parent<{ label: string; value: string | number }>): JSX.Element => (
  <div class="card stat">
    <p class="small">{label}</p>
    <p class="figure">{value}</p>
    <p class="small">{children}</p>
  </div>
);
