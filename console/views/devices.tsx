import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Device } from "../../src/web/routes/schemas.js";
import { useData, useEvents } from "../api.js";
import { count, groupBy, matches } from "../format.js";
import { Await, Button, Empty, Page, Search } from "../ui.js";
import { isActive, Tile } from "./device.js";

const PAGE = 120;
const { compare } = new Intl.Collator(undefined, { numeric: true });

/** By room, those with none last. In a room, what can be switched stands before what is only read. */
const order = (a: Device, b: Device): number =>
  Number(!a.area) - Number(!b.area) ||
  compare(a.area ?? "", b.area ?? "") ||
  Number(!a.verbs.length) - Number(!b.verbs.length) ||
  compare(a.name, b.name);

/** Preact skips an element that it has seen before, so a report redraws only its own tile. */
const Steady = ({ device }: { device: Device }): JSX.Element => useMemo(() => <Tile device={device} />, [device]);

export function Devices(): JSX.Element {
  const list = useData<Device[]>("devices", ["devices"]);
  const sorted = useMemo(() => list.data?.toSorted(order) ?? [], [list.data]);
  const [reports] = useState(() => new Map<string, { device: Device; at: number }>());
  const [, setLatest] = useState<Device>();
  useEvents(["device"], (device) => reports.set(device.id, { device, at: performance.now() }) && setLatest(device));
  // A report can overtake a list that is on its way.
  const all = sorted.map((listed) => {
    const report = reports.get(listed.id);
    return report && report.at >= (list.askedAt ?? 0) ? report.device : listed;
  });
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(PAGE);
  const found = query
    ? all.filter(({ name, area, kind, state, aliases, available }) =>
        matches(query, name, area, kind, available ? state : "offline", ...aliases),
      )
    : all;
  const away = all.filter(({ available }) => !available).length;
  const about = [
    count(all.length, "device"),
    `${all.filter(isActive).length} active`,
    ...(away ? [`${away} offline`] : []),
  ].join(" · ");
  const rooms = groupBy(found.slice(0, limit), ({ area }) => area ?? "No room").map(([room, devices]) => (
    <section key={room} class="room" style={{ "--count": devices.length }}>
      <h2 class="label clip">{room}</h2>
      <ul>
        {devices.map((device) => (
          <Steady key={device.id} device={device} />
        ))}
      </ul>
    </section>
  ));
  const none =
    all.length > 0 ? (
      <Empty icon="search" title="No device fits">
        Try a name, a room, a kind or a state.
      </Empty>
    ) : (
      <Empty icon="devices" title="No devices yet">
        They appear by themselves once Mote knows your MQTT broker or Home Assistant. Run: <pre>mote init</pre>
      </Empty>
    );
  return (
    <Page
      title="Devices"
      about={list.data ? about : "Your home, by room"}
      aside={<Search label="Filter devices" onInput={setQuery} />}
    >
      <Await of={list}>{() => (rooms.length > 0 ? <div class="rooms">{rooms}</div> : none)}</Await>
      {found.length > limit && (
        <Button onClick={() => setLimit(limit + PAGE)}>Show more ({found.length - limit} left)</Button>
      )}
    </Page>
  );
}
