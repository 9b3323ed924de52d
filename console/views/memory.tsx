import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Experience, Knowledge, Notes } from "../../src/web/routes/schemas.js";
import { ask, callTool, useCan } from "../actions.js";
import { type Loaded, useData } from "../api.js";
import { ago, capital, count } from "../format.js";
import { Await, Badge, Button, Empty, Form, List, Row, Search, Stat, Tabs } from "../ui.js";

const SHOWN_MAX = 200;
const TYPING_MS = 300;
const COUNTERS = {
  recalled: "fitted a request",
  injected: "shown to a model",
  adopted: "made the plan",
  applied: "carried out",
  verified: "seen to work",
};

/** A search may wake a model, so it waits until the typing stops. */
function useSearch<T>(part: string, label: string): [Loaded<T>, box: JSX.Element, query: string] {
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const loaded = useData<T>(`memory/${part}${query && `?query=${encodeURIComponent(query)}`}`, ["journal"]);
  return [loaded, <Search key="search" label={label} onInput={setTyped} />, query];
}

function Found<T>(props: { items: T[]; row(item: T): JSX.Element; query: string; empty: JSX.Element }): JSX.Element {
  const { items, row, query, empty } = props;
  const nothing = (
    <Empty icon="search" title="Nothing fits">
      Try other words.
    </Empty>
  );
  return (
    <>
      <List empty={query ? nothing : empty} rows={items.slice(0, SHOWN_MAX).map(row)} />
      {items.length > SHOWN_MAX && (
        <p class="small">
          These are {SHOWN_MAX} of {items.length}. Search for the rest.
        </p>
      )}
    </>
  );
}

function NoteList(): JSX.Element {
  const [loaded, search, query] = useSearch<Notes>("notes", "Search notes");
  const row = ({ id, text, namespace, day }: Notes["notes"][number]): JSX.Element => {
    const forget = async (): Promise<boolean> =>
      (await ask("Forget this for good?", text, "Forget")) && callTool("memory_forget", { id }, loaded.reload);
    return (
      <Row key={id} icon="memory" title={text} detail={`${day} · ${namespace}`}>
        <Button icon="trash" label={`Forget: ${text}`} look="quiet" onClick={forget} />
      </Row>
    );
  };
  const empty = (
    <Empty icon="memory" title="No notes yet">
      Tell Mote what to remember, here or in a chat.
    </Empty>
  );
  return (
    <>
      <div class="split">
        <Form action="Remember" onSubmit={({ text }) => callTool("memory_remember", { text }, loaded.reload)}>
          <input name="text" aria-label="New note" placeholder="The spare key is in the shed" required />
        </Form>
        {search}
      </div>
      <Await of={loaded}>
        {({ notes, problems }) => (
          <>
            {problems.map((problem) => (
              <p key={problem} class="note warn">
                {problem}
              </p>
            ))}
            <Found
              items={query ? notes : notes.toSorted((a, b) => b.time.localeCompare(a.time))}
              {...{ row, query, empty }}
            />
          </>
        )}
      </Await>
    </>
  );
}

function Documents(): JSX.Element {
  const [loaded, search, query] = useSearch<Knowledge>("knowledge", "Search documents");
  const row = (found: Knowledge[number]): JSX.Element =>
    "name" in found ? (
      <Row
        key={found}
        icon="document"
        title={found.title ?? found.name}
        detail={`${found.name} · ${count(found.passages, "passage")}`}
      />
    ) : (
      <Row key={found} icon="search" title={found.source} detail={found.text} />
    );
  const empty = (
    <Empty icon="document" title="No documents yet">
      Mote can answer from your manuals. To add some, run: <pre>mote knowledge add FILE</pre>
    </Empty>
  );
  return (
    <>
      {search}
      <Await of={loaded}>{(items) => <Found {...{ items, row, query, empty }} />}</Await>
    </>
  );
}

function Lessons(): JSX.Element {
  const [loaded, search, query] = useSearch<Experience>("experience", "Search lessons");
  const can = useCan();
  const row = ({ id, said, source, does, usedAt, demoted, counters }: Experience["lessons"][number]): JSX.Element => {
    const remove = async (): Promise<boolean> =>
      (await ask("Delete this lesson?", said, "Delete")) &&
      callTool("experience_delete", { lesson: id }, loaded.reload);
    const tally = Object.keys(COUNTERS).map((name) => `${counters[name] ?? 0} ${name}`);
    const detail = [does.join("; "), demoted && `Not used: ${demoted}`, [ago(usedAt), ...tally].join(" · ")];
    return (
      <Row
        key={id}
        icon="scene"
        tone={demoted ? "warn" : "violet"}
        title={`“${said}”`}
        detail={detail.map((line) => line && <p key={line}>{line}</p>)}
      >
        <Badge word={source} />
        {can("experience_delete") && (
          <Button icon="trash" label={`Delete the lesson ${said}`} look="quiet" onClick={remove} />
        )}
      </Row>
    );
  };
  const empty = (
    <Empty icon="scene" title="No lessons yet">
      When a model works a request out, Mote keeps what worked, and needs no model the next time.
    </Empty>
  );
  const totals = loaded.data?.counters;
  return (
    <>
      {totals && (
        <div class="stats">
          {Object.entries(COUNTERS).map(([name, meaning]) => (
            <Stat key={name} label={capital(name)} value={totals[name] ?? 0}>
              {meaning}
            </Stat>
          ))}
        </div>
      )}
      {search}
      <Await of={loaded}>{({ lessons }) => <Found items={lessons} {...{ row, query, empty }} />}</Await>
    </>
  );
}

export const Memory = ({ part }: { part?: string }): JSX.Element => (
  <Tabs
    title="Memory"
    about="What Mote was told, has read and has learned"
    part={part}
    parts={{ notes: NoteList, documents: Documents, experience: Lessons }}
  />
);
