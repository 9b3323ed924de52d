/** One device. Its controls show what it last reported, and never what was merely asked of it. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Device, Ending } from "../../src/web/routes/schemas.js";
import { perform } from "../actions.js";
import { hasRole, messageOf, Unreachable } from "../api.js";
import { ago, capital, words } from "../format.js";
import { Icon, type IconName, isIcon } from "../icons.js";
import { Badge, Button, Form, Switch } from "../ui.js";

type Control = Device["controls"][number];
type Send = (action: Control["action"], argument?: { value?: number; text?: string }) => Promise<boolean>;
type Props = { device: Device; control: Control; send: Send };

/** Several presses of a key make one command. */
const SETTLE_MS = 350;
const ACTIVE = /^(on|open|opening|closing|unlocked|playing|cleaning|heat|cool|heat_cool|auto|dry|fan_only)$/;
const ICONS: Record<string, IconName> = {
  temperature: "climate",
  humidity: "drop",
  moisture: "drop",
  valve: "drop",
  weather: "sun",
  script: "scene",
  button: "scene",
  dock: "devices",
};
const LEVELS: Record<string, string> = { light: "brightness", fan: "speed", media_player: "volume" };
const KEYS = "previous play pause next start open stop close dock mute unmute lock unlock run".split(
  " ",
) as Control["action"][];

export const isActive = ({ values, available }: Device): boolean => available && ACTIVE.test(values.value ?? "");

const iconFor = (verb: string): IconName => (isIcon(verb) ? verb : (ICONS[verb] ?? "play"));

function iconOf({ kind, deviceClass = "", values }: Device): IconName {
  if (kind === "lock") return values.value === "unlocked" ? "unlock" : "lock";
  return [deviceClass, kind].map((name) => (isIcon(name) ? name : ICONS[name])).find(isIcon) ?? "sensor";
}

/** Holds a wanted value until its command has ended, and then goes back to the reported one. */
function useWanted(
  reported: number | undefined,
  { control, send }: Props,
): [number | undefined, (value: number, isFinal?: boolean) => void] {
  const [wanted, setWanted] = useState<number>();
  const timer = useRef(0);
  const want = (value: number, isFinal = true): void => {
    // A drag that ends where it began is no change, so nothing would release it.
    setWanted(isFinal || value !== reported ? value : undefined);
    clearTimeout(timer.current);
    const release = (): void => void setTimeout(() => setWanted((now) => (now === value ? undefined : now)), SETTLE_MS);
    if (isFinal) timer.current = window.setTimeout(() => send(control.action, { value }).then(release), SETTLE_MS);
  };
  return [wanted ?? reported, want];
}

function Slider(props: Props): JSX.Element {
  const {
    device: { name, kind, values },
    control: { action, range },
  } = props;
  const { low = 0, high = 100, unit = "" } = range ?? {};
  const isWhite = action === "white";
  const [value = low, want] = useWanted(isWhite ? values.kelvin : values.value === "off" ? 0 : values.level, props);
  return (
    <input
      type="range"
      class={action}
      aria-label={`${name} ${isWhite ? "white" : (LEVELS[kind] ?? "position")}`}
      aria-valuetext={`${value}${unit}`}
      {...{ min: low, max: high, value }}
      style={{ "--fill": `${((value - low) / (high - low)) * 100}%` }}
      onInput={(event) => want(event.currentTarget.valueAsNumber, false)}
      onChange={(event) => want(event.currentTarget.valueAsNumber)}
    />
  );
}

function Thermostat(props: Props): JSX.Element {
  const {
    device: { name, values },
    control: { range },
  } = props;
  const { low = 5, high = 35, unit = "°" } = range ?? {};
  const [target, want] = useWanted(values.target, props);
  const step = unit.includes("F") ? 1 : 0.5;
  const nudge = (by: number) => (): void =>
    want(Math.max(low, Math.min(high, Math.round((target ?? values.temperature ?? low) / step + by) * step)));
  return (
    <>
      <output class="figure" aria-label={`${name} target`}>
        {target !== values.target && <span class="small">Asked: </span>}
        {target ?? "–"}°
      </output>
      <div class="row keys">
        <Button icon="less" label={`${name} cooler`} onClick={nudge(-1)} />
        <Button icon="add" label={`${name} warmer`} onClick={nudge(1)} />
      </div>
    </>
  );
}

function Choice({ device: { name, values }, control: { action, options = [] }, send }: Props): JSX.Element {
  const label = action === "color" ? "colour" : "mode";
  return (
    <select
      aria-label={`${name} ${label}`}
      value={options.find((each) => each === values.value) ?? ""}
      onChange={(event) => send(action, { text: event.currentTarget.value })}
    >
      <option value="" disabled>
        {capital(label)}
      </option>
      {options.map((option) => (
        <option key={option} value={option}>
          {words(option)}
        </option>
      ))}
    </select>
  );
}

function Items({ control: { options = [] }, send }: Props): JSX.Element {
  return (
    <div class="row wrap items">
      {options.map((text, n) => (
        <Button key={`${n}${text}`} icon="check" label={`Tick off ${text}`} onClick={() => send("complete", { text })}>
          {text}
        </Button>
      ))}
    </div>
  );
}

const NewItem = ({ device: { name }, send }: Props): JSX.Element => (
  <Form action="Add" onSubmit={({ text }) => send("add", { text })}>
    <input name="text" aria-label={`New item for ${name}`} placeholder="New item" required />
  </Form>
);

const WIDGETS: Partial<Record<Control["action"], (props: Props) => JSX.Element>> = {
  set: Slider,
  white: Slider,
  temperature: Thermostat,
  color: Choice,
  mode: Choice,
  complete: Items,
  add: NewItem,
};

/** Of two opposites, the one that would change nothing. */
function isIdle(action: string, { kind, values: { value, muted }, verbs }: Device): boolean {
  const isPlaying = value === "playing";
  const media = kind === "media_player" && { play: isPlaying, pause: !isPlaying, stop: verbs.includes("pause") };
  const idle: Record<string, boolean | undefined> = {
    lock: value === "locked",
    unlock: value === "unlocked",
    mute: muted,
    unmute: !muted,
    ...media,
  };
  return !!idle[action];
}

const offers = ({ available, controls }: Device, verb: string): boolean =>
  available && hasRole("member") && controls.some(({ action, barred }) => action === verb && !barred);

function Keys({ device, send }: Omit<Props, "control">): JSX.Element | false {
  const verbs = KEYS.filter((verb) => offers(device, verb) && !isIdle(verb, device));
  // Keyed by place, so that the focus stays when Lock turns into Unlock.
  const keys = verbs.map((verb, n) => (
    <Button key={n} icon={iconFor(verb)} label={`${capital(verb)} ${device.name}`} onClick={() => void send(verb)}>
      {verbs.length === 1 && capital(verb)}
    </Button>
  ));
  return keys.length > 0 && <div class="row wrap keys">{keys}</div>;
}

/** How the last command ended is kept until the device has something newer to say. */
function useCommands({ id, state }: Device): { send: Send; isPending: boolean; last?: Ending } {
  const [pending, setPending] = useState(0);
  const [last, setLast] = useState<Ending>();
  const endedAt = useRef(0);
  // The report that a failure rests on may arrive just after it.
  useEffect(() => void (Date.now() - endedAt.current > SETTLE_MS && setLast(undefined)), [state]);
  const send: Send = async (action, argument) => {
    setPending((n) => n + 1);
    const ending = await perform(`devices/${encodeURIComponent(id)}`, { action, ...argument }).catch(
      (error): Ending => ({ outcome: error instanceof Unreachable ? "unknown" : "failed", text: messageOf(error) }),
    );
    setPending((n) => n - 1);
    endedAt.current = Date.now();
    setLast(ending);
    return ending?.outcome === "confirmed";
  };
  return { send, isPending: pending > 0, last: pending > 0 ? undefined : last };
}

export function Tile({ device }: { device: Device }): JSX.Element {
  const { name, kind, state, values, available, outage, stale, ageS } = device;
  const { send, isPending, last } = useCommands(device);

  const isReading = kind === "sensor" && available && values.value !== undefined;
  const trouble = last && last.outcome !== "confirmed" && last.outcome !== "started" && last.outcome;
  return (
    <li class={`card tile ${isActive(device) ? "active" : ""} ${available ? "" : "away"}`}>
      <div class="row">
        <span class="disc">{isPending ? <span class="spinner" /> : <Icon name={iconOf(device)} />}</span>
        {!available && <Badge word="offline" />}
        {offers(device, "on") && (
          <Switch
            label={name}
            isOn={(values.value ?? "off") !== "off"}
            onChange={(isOn) => send(isOn ? "on" : "off")}
          />
        )}
      </div>
      <div class="grow">
        <h3>{name}</h3>
        <p class={isReading ? "figure" : "small"}>{available ? capital(state) : (outage ?? "It cannot be reached.")}</p>
        {stale && <p class="small">Stale{ageS !== undefined && `: ${ago(Date.now() - ageS * 1000)}`}</p>}
        <p class={trouble ? "small" : "unseen"} role="status">
          {trouble && <Badge word={trouble} />}{" "}
          {isPending ? "Waiting for the device" : last?.text.replace(/^Unconfirmed: /, "")}
        </p>
      </div>
      <Keys device={device} send={send} />
      {device.controls.map((control) => {
        const Widget = offers(device, control.action) && WIDGETS[control.action];
        return Widget && <Widget key={control.action} {...{ device, control, send }} />;
      })}
    </li>
  );
}
