import type { JSX } from "preact";
import type { JournalEntry, Turn } from "../../src/web/routes/schemas.js";
import { act } from "../actions.js";
import { useData } from "../api.js";
import { capital, count, duration, moment, words } from "../format.js";
import { Icon } from "../icons.js";
import { Await, Badge, Button, Empty, List, Page, Row, type Tone, toneOf } from "../ui.js";

type Step = Turn["steps"][number];

const toneOfStep = ({ step, facts }: Step): Tone =>
  toneOf(String(facts.outcome ?? facts.tier ?? (step === "interpreter" ? "local" : step)));

/** A step is stamped when it ends, so it began when the one before it ended. */
function Bar({ turn, n }: { turn: Turn; n: number }): JSX.Element | undefined {
  const [step, from] = [turn.steps[n], turn.steps[n - 1]?.ms ?? 0];
  const share = (ms: number): string => `${(100 * ms) / (turn.ms || 1)}%`;
  return step && <i class={toneOfStep(step)} style={{ left: share(from), width: share(step.ms - from) }} />;
}

function Facts({ facts: { summary, text, outcome, ...rest } }: Step): JSX.Element {
  const named = Object.entries(rest).map(([name, value]) => `${name.replace(/[A-Z]/g, " $&").toLowerCase()}: ${value}`);
  return (
    <div class="small">
      {outcome && (
        <p>
          <Badge word={String(outcome)} /> {capital(String(summary ?? ""))}
        </p>
      )}
      {text && (
        <p>
          {outcome ? "Observed" : "Wrote"}: {text}
        </p>
      )}
      <p>{named.join(" · ")}</p>
    </div>
  );
}

function TurnRow({ turn, isOpen }: { turn: Turn; isOpen: boolean }): JSX.Element {
  const { at, channel, text, reply, result, ms, steps } = turn;
  const prompt = Math.max(0, ...steps.map(({ facts }) => Number(facts.promptTokens ?? 0)));
  const calls = steps.filter(({ step }) => step === "call").length;
  return (
    <li>
      <details open={isOpen}>
        <summary class="row wrap">
          <span class="grow wide">
            <span class="title clip">{text}</span>
            <span class="small">
              {moment(at)} · {channel} · {prompt ? `prompt of ${count(prompt, "token")}` : "no prompt"} ·{" "}
              {count(calls, "call")}
            </span>
          </span>
          <Badge word={result.split(":")[0] ?? ""} />
          <span class="track">
            {steps.map((step, n) => (
              <Bar key={step} turn={turn} n={n} />
            ))}
          </span>
          <span class="time">{duration(ms)}</span>
          <Icon name="close" />
        </summary>
        <ol class="waterfall">
          {steps.map((step, n) => (
            <li key={step}>
              <span class="title">{words(step.step)}</span>
              <span class="track">
                <Bar turn={turn} n={n} />
              </span>
              <span class="time">{duration(step.ms - (steps[n - 1]?.ms ?? 0))}</span>
              <Facts {...step} />
            </li>
          ))}
          <li>
            <span class="title">Reply</span>
            <p>{reply}</p>
          </li>
        </ol>
      </details>
    </li>
  );
}

export function Timeline(): JSX.Element {
  const empty = (
    <Empty icon="activity" title="No turns yet">
      Say something to Mote, and each step of its answer shows here.
    </Empty>
  );
  return (
    <Page title="Timeline" about="Each turn: what was asked, done and observed">
      <Await of={useData<Turn[]>("turns?limit=50", ["turn"])}>
        {(turns) => (
          <List
            empty={empty}
            rows={turns.map((turn, n) => (
              <TurnRow key={`${turn.at} ${turn.chat} ${turn.ms}`} turn={turn} isOpen={n === 0} />
            ))}
          />
        )}
      </Await>
    </Page>
  );
}

export function Journal(): JSX.Element {
  const journal = useData<JournalEntry[]>("journal", ["journal"]);
  const row = (entry: JournalEntry): JSX.Element => {
    const { id, at, summary, text, outcome, channel, cause, approved, undoes, isUndone, canUndo } = entry;
    const undo = (): Promise<boolean> => act(`journal/${encodeURIComponent(id)}/undo`, {}, journal.reload);
    const tone = toneOf(outcome ?? "running");
    const detail = [moment(at), cause ?? channel, approved && "approved", text].filter(Boolean).join(" · ");
    return (
      <Row
        key={id}
        icon={undoes ? "undo" : tone === "good" ? "check" : tone === "busy" ? "timer" : "alert"}
        tone={tone}
        title={capital(summary)}
        detail={detail}
      >
        <Badge word={isUndone ? "undone" : (outcome ?? "running")} />
        {canUndo && (
          <Button icon="undo" label={`Undo: ${summary}`} onClick={undo}>
            Undo
          </Button>
        )}
      </Row>
    );
  };
  const empty = (
    <Empty icon="undo" title="Nothing has been changed">
      Whatever Mote does is written down here, and most of it can be undone.
    </Empty>
  );
  return (
    <Page title="Journal" about="What Mote has changed, the latest first">
      <Await of={journal}>{(entries) => <List empty={empty} rows={entries.map(row)} />}</Await>
    </Page>
  );
}
