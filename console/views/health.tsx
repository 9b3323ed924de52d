import type { JSX } from "preact";
import type { History, Status } from "../../src/web/routes/schemas.js";
import { useData } from "../api.js";
import { capital, count, duration, moment } from "../format.js";
import { Await, Badge, List, Page, type Parent, Row, Stat, toneOf } from "../ui.js";

const POLL_MS = 10_000;
const MB = 1024 * 1024;

const megabytes = (bytes: number): string => `${Math.round(bytes / MB)} MB`;
const percentile = (sorted: number[], share: number): string =>
  sorted.length > 0 ? duration(sorted[Math.ceil(share * sorted.length) - 1] ?? 0) : "–";

type PlotProps = Parent<{ title: string; summary: string; ticks: [share: number, label: string][]; ends: string[] }>;

/** Positions are shares of the frame, so a plot fits any width and its text keeps its size. */
function Plot({ title, summary, ticks, ends, children }: PlotProps): JSX.Element {
  return (
    <section class="card">
      <h2>{title}</h2>
      <p class="small">{summary}</p>
      <div class="plot">
        <svg role="img" aria-label={`${title}: ${summary}`}>
          {ticks.map(([share, label]) => (
            <svg key={label} y={`${100 - 100 * share}%`} role="presentation">
              <line x2="100%" />
              <text x={-8} y={4} text-anchor="end">
                {label}
              </text>
            </svg>
          ))}
          <text y="100%" dy={20}>
            {ends[0]}
          </text>
          <text x="100%" y="100%" dy={20} text-anchor="end">
            {ends[1]}
          </text>
          {children}
        </svg>
      </div>
    </section>
  );
}

function MemoryPlot({ points, budgetBytes, startedAt }: History): JSX.Element {
  const read = points.flatMap(({ at, rssBytes }) => (rssBytes ? { at, rssBytes } : []));
  const peak = Math.max(0, ...read.map(({ rssBytes }) => rssBytes));
  const top = Math.max(peak, budgetBytes) * 1.12;
  const spanMs = (read.at(-1)?.at ?? 0) - startedAt;
  const line = read.map(({ at, rssBytes }) => `${spanMs > 0 ? (at - startedAt) / spanMs : 1} ${1 - rssBytes / top}`);
  const path = `M0 ${1 - (read[0]?.rssBytes ?? 0) / top}${line.map((point) => `L${point}`).join("")}`;
  const budget = `${100 - (100 * budgetBytes) / top}%`;
  const ticks = [0, budgetBytes / 2, budgetBytes].map((bytes): [number, string] => [bytes / top, megabytes(bytes)]);
  return (
    <Plot
      title="Memory"
      summary={`At most ${megabytes(peak)}, of a budget of ${megabytes(budgetBytes)}`}
      ticks={ticks}
      ends={[moment(startedAt), "now"]}
    >
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="presentation">
        <path class="area" d={`${path}V1H0z`} />
        <path class="curve" d={path} />
      </svg>
      <line class="budget" x2="100%" y1={budget} y2={budget} />
      <text x="100%" y={budget} dy={-6} text-anchor="end">
        budget
      </text>
    </Plot>
  );
}

/** On a scale of powers of ten, since a reflex and a model are a thousand times apart. */
function LatencyPlot({ recent }: History): JSX.Element {
  const decades = Math.max(2, Math.ceil(Math.log10(Math.max(1, ...recent.map(({ ms }) => ms)))));
  const ticks = Array.from({ length: decades + 1 }, (_, n): [number, string] => [n / decades, duration(10 ** n)]);
  return (
    <Plot
      title="Latency"
      summary={recent.length > 0 ? `The last ${count(recent.length, "turn")}, coloured by tier` : "No turns yet"}
      ticks={ticks}
      ends={["older", "newer"]}
    >
      {recent.map((turn, n) => (
        <circle
          key={turn}
          class={toneOf(turn.tier)}
          r={4}
          cx={`${(100 * (n + 0.5)) / recent.length}%`}
          cy={`${100 - (100 * Math.log10(Math.max(1, turn.ms))) / decades}%`}
        >
          <title>{`${turn.tier}, ${duration(turn.ms)}, ${moment(turn.at)}`}</title>
        </circle>
      ))}
    </Plot>
  );
}

function TierShares({ turns }: History): JSX.Element {
  const shares = Object.entries(turns).sort(([, a], [, b]) => b - a);
  const before = (n: number): number => shares.slice(0, n).reduce((sum, [, each]) => sum + each, 0);
  const percent = (part: number): number => (100 * part) / before(shares.length);
  return (
    <section class="card stack">
      <h2>Share by tier</h2>
      <svg class="shares" aria-hidden="true">
        {shares.map(([tier, part], n) => (
          <rect
            key={tier}
            class={toneOf(tier)}
            x={`${percent(before(n))}%`}
            width={`${percent(part)}%`}
            height="100%"
          />
        ))}
      </svg>
      <div class="row wrap">
        {shares.map(([tier, part]) => (
          <p key={tier} class="small">
            <Badge word={tier === "none" ? "unanswered" : tier} /> {Math.round(percent(part))}% · {count(part, "turn")}
          </p>
        ))}
        {shares.length === 0 && <p class="small">No turns yet</p>}
      </div>
    </section>
  );
}

export function Health(): JSX.Element {
  const status = useData<Status>("status", [], POLL_MS);
  const history = useData<History>("history", ["turn"], POLL_MS);
  const times = history.data?.recent.map(({ ms }) => ms).sort((a, b) => a - b) ?? [];
  const resident = history.data?.points.findLast(({ rssBytes }) => rssBytes)?.rssBytes;
  return (
    <Page title="Health" about="How Mote has been doing since it started">
      <Await of={status}>
        {({ units, warnings, version, uptimeS, ready }) => (
          <>
            <div class="stats">
              <Stat label="Status" value={ready ? "Ready" : "Not ready"}>
                {units.filter(({ up }) => up).length} of {units.length} up · {count(warnings.length, "warning")}
              </Stat>
              <Stat label="Running for" value={duration(uptimeS * 1000)}>
                version {version}
              </Stat>
              <Stat label="Memory" value={resident ? megabytes(resident) : "–"}>
                with its models
              </Stat>
              <Stat label="Median turn" value={percentile(times, 0.5)}>
                95% within {percentile(times, 0.95)}
              </Stat>
            </div>
            <List
              rows={warnings.map((warning) => (
                <Row key={warning} icon="alert" tone="warn" title={capital(warning.name)} detail={warning.detail} />
              ))}
            />
            <Await of={history}>
              {(data) => (
                <>
                  <div class="plots">
                    <MemoryPlot {...data} />
                    <LatencyPlot {...data} />
                  </div>
                  <TierShares {...data} />
                </>
              )}
            </Await>
            <List
              rows={units.map(({ name, up, detail }) => (
                <Row key={name} icon={up ? "check" : "alert"} tone={up ? "good" : "bad"} title={name} detail={detail}>
                  <Badge word={up ? "up" : "down"} tone={up ? "good" : "bad"} />
                </Row>
              ))}
            />
          </>
        )}
      </Await>
    </Page>
  );
}
