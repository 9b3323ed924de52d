import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Job, Rule } from "../../src/web/routes/schemas.js";
import { ask, callTool, useCan } from "../actions.js";
import { useData } from "../api.js";
import { ago, capital, moment } from "../format.js";
import { Await, Badge, Button, Empty, Form, List, Page, Row, Switch } from "../ui.js";

const POLL_MS = 15_000;

/** It counts from what Mote said was left, since this device's clock may differ from the board's. */
function Countdown({ job }: { job: Job }): JSX.Element {
  const endsAt = useMemo(() => Date.now() + (job.left_s ?? 0) * 1000, [job]);
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const leftS = Math.max(0, Math.round((endsAt - Date.now()) / 1000));
  const clock = `${Math.floor(leftS / 60)}:${String(leftS % 60).padStart(2, "0")}`;
  return <span class="title time">{leftS < 3600 ? `${clock} left` : moment(Date.parse(job.next ?? ""))}</span>;
}

export function Timers(): JSX.Element {
  const jobs = useData<Job[]>("jobs", ["notice", "journal"], POLL_MS);
  const add = ({ when, what }: Record<string, string>): Promise<boolean> =>
    callTool("schedule_add", { when, steps: what ? [{ do: what }] : undefined }, jobs.reload);
  const row = (job: Job): JSX.Element => {
    const { id, name, kind, text, paused, next } = job;
    const title = capital(name ?? kind);
    return (
      <Row
        key={id}
        icon={kind === "action" ? "scene" : kind === "timer" ? "timer" : "bell"}
        tone={paused ? "plain" : "busy"}
        title={title}
        detail={kind === "timer" && next ? `Ends at ${moment(Date.parse(next))}` : text}
      >
        {paused ? <Badge word="paused" /> : next && <Countdown job={job} />}
        <Button
          icon={paused ? "play" : "pause"}
          label={`${paused ? "Resume" : "Pause"} ${title}`}
          look="quiet"
          onClick={() => callTool("schedule_change", { name: id, paused: !paused }, jobs.reload)}
        />
        <Button
          icon="trash"
          label={`Cancel ${title}`}
          look="quiet"
          onClick={() => callTool("schedule_cancel", { name: id }, jobs.reload)}
        />
      </Row>
    );
  };
  const empty = (
    <Empty icon="timer" title="Nothing is planned">
      Timers, reminders and schedules run with no model, and outlast a power cut.
    </Empty>
  );
  return (
    <Page title="Timers" about="Timers, reminders and schedules">
      <Form action="Add" onSubmit={add}>
        <input name="when" aria-label="When" placeholder="When: in 10 minutes, weekdays at 6:30" required />
        <input name="what" aria-label="What to do" placeholder="What to do, or nothing for a timer" />
      </Form>
      <Await of={jobs}>{(list) => <List empty={empty} rows={list.map(row)} />}</Await>
    </Page>
  );
}

export function Rules(): JSX.Element {
  const rules = useData<Rule[]>("rules", ["journal"], POLL_MS);
  const can = useCan();
  const row = ({ id, name, enabled, summary, ranMs, problems }: Rule): JSX.Element => {
    const remove = async (): Promise<boolean> =>
      (await ask("Remove this rule?", capital(summary), "Remove")) &&
      callTool("rule_remove", { name: id }, rules.reload);
    const detail = [name, ranMs ? `last ran ${ago(ranMs)}` : "has not run yet", ...problems].join(" · ");
    return (
      <Row
        key={id}
        icon={problems.length > 0 ? "alert" : "rule"}
        tone={problems.length > 0 ? "warn" : enabled ? "good" : "plain"}
        title={capital(summary)}
        detail={detail}
      >
        {!enabled && <Badge word="paused" />}
        {can("rule_change") && (
          <Switch
            label={`Rule ${name}`}
            isOn={enabled}
            onChange={(isOn) => callTool("rule_change", { name: id, enabled: isOn }, rules.reload)}
          />
        )}
        {can("rule_remove") && <Button icon="trash" label={`Remove the rule ${name}`} look="quiet" onClick={remove} />}
      </Row>
    );
  };
  const empty = (
    <Empty icon="rule" title="No rules yet">
      A rule acts whenever something happens. Say it in one sentence.
    </Empty>
  );
  return (
    <Page title="Rules" about="What Mote does by itself">
      {can("rule_add") && (
        <Form action="Add" onSubmit={({ words }) => callTool("rule_add", { words }, rules.reload)}>
          <input
            name="words"
            aria-label="New rule"
            placeholder="When the garage door opens, turn on the porch light"
            required
          />
        </Form>
      )}
      <Await of={rules}>{(list) => <List empty={empty} rows={list.map(row)} />}</Await>
    </Page>
  );
}
