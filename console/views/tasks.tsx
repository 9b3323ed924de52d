import type { JSX } from "preact";
import type { Task, TaskDetail } from "../../src/web/routes/schemas.js";
import { callTool, useCan } from "../actions.js";
import { useData } from "../api.js";
import { capital, count, duration, groupBy, moment, words } from "../format.js";
import { Await, Badge, Button, Empty, Form, Page, toneOf } from "../ui.js";

type Node = Task["steps"][number];

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [208, 62, 16, 34];
const isOver = ({ status }: Task): boolean => ["completed", "failed", "cancelled"].includes(status);

/** The steps, between the plan that they came from and the result that they lead to. */
function nodesOf(task: TaskDetail): Node[] {
  const { steps, status, log } = task;
  const ifUsed = (agent: string): string | undefined =>
    log.some((entry) => entry.agent === agent) ? agent : undefined;
  const leaves = steps.filter(({ id }) => !steps.some(({ needs }) => needs.includes(id))).map(({ id }) => `#${id}`);
  const planState = status.includes("plan") ? "begun" : steps.length > 0 ? "done" : "to do";
  const endState = isOver(task) ? status : status === "validating_result" ? "begun" : "to do";
  return [
    {
      id: "plan",
      needs: [],
      what: `Plan of ${count(steps.length, "step")}`,
      agent: ifUsed("planner"),
      state: planState,
    },
    ...steps.map((step) => ({
      ...step,
      id: `#${step.id}`,
      needs: step.needs.length > 0 ? step.needs.map((id) => `#${id}`) : ["plan"],
    })),
    {
      id: "result",
      needs: leaves.length > 0 ? leaves : ["plan"],
      what: "Result",
      agent: ifUsed("critic"),
      state: endState,
    },
  ];
}

/** Each node stands one row below the lowest that it needs. Mote refuses a plan with a cycle. */
function layOut(nodes: Node[]): { places: Map<string, { x: number; y: number }>; width: number; height: number } {
  const depths = new Map<string, number>();
  const depthOf = (id: string): number => {
    const depth =
      depths.get(id) ?? 1 + Math.max(-1, ...(nodes.find((node) => node.id === id)?.needs.map(depthOf) ?? []));
    depths.set(id, depth);
    return depth;
  };
  const rows = groupBy(nodes, ({ id }) => String(depthOf(id))).map(([, row]) => row);
  const width = Math.max(...rows.map(({ length }) => length)) * (WIDTH + GAP_X);
  const places = rows.flatMap((row) =>
    row.map(
      ({ id }, n) =>
        [
          id,
          { x: width / 2 + (n - (row.length - 1) / 2) * (WIDTH + GAP_X), y: depthOf(id) * (HEIGHT + GAP_Y) + 2 },
        ] as const,
    ),
  );
  return { places: new Map(places), width, height: rows.length * (HEIGHT + GAP_Y) - GAP_Y + 4 };
}

function Graph({ task }: { task: TaskDetail }): JSX.Element {
  const nodes = nodesOf(task);
  const { places, width, height } = layOut(nodes);
  const at = (id: string): { x: number; y: number } => places.get(id) ?? { x: 0, y: 0 };
  const edge = (from: string, { id, state }: Node): JSX.Element => {
    const [a, b] = [at(from), at(id)];
    return (
      <path
        key={`${from} ${id}`}
        class={toneOf(state)}
        d={`M${a.x} ${a.y + HEIGHT}V${b.y - GAP_Y}C${a.x} ${b.y} ${b.x} ${b.y - GAP_Y} ${b.x} ${b.y}`}
      />
    );
  };
  return (
    <section class="graph" aria-label="Agents and steps" tabindex={0}>
      <svg
        viewBox={`0 0 ${width} ${height}`}
        style={{ maxWidth: `${width}px`, minWidth: `${width * 0.7}px` }}
        role="presentation"
      >
        {nodes.flatMap((node) => node.needs.map((from) => edge(from, node)))}
        {nodes.map(({ id, what, state, agent, text }) => (
          <foreignObject key={id} x={at(id).x - WIDTH / 2} y={at(id).y} width={WIDTH} height={HEIGHT}>
            <div class={`node ${toneOf(state)}`} title={`${what}\n${text ?? ""}`}>
              <span class="title clip">{capital(what.replace(/^ask the .* agent: "(.*)"$/, "$1"))}</span>
              <Badge word={state === "begun" ? "running" : state} /> {agent && <Badge word={agent} tone="violet" />}
            </div>
          </foreignObject>
        ))}
      </svg>
    </section>
  );
}

function Detail({ id }: { id: string }): JSX.Element {
  const detail = useData<TaskDetail>(`tasks/${id}`, ["task"]);
  const can = useCan();
  const steer = (verb: string, label: string): JSX.Element | false =>
    can(`task_${verb}`) && <Button onClick={() => callTool(`task_${verb}`, { id }, detail.reload)}>{label}</Button>;
  return (
    <Await of={detail}>
      {(task) => (
        <section class="card stack">
          <div class="row wrap">
            <div class="grow wide">
              <h2>{capital(task.goal)}</h2>
              <p class="small" role="status">
                {words(task.status)} · priority {task.priority_level}
                {isOver(task) && ` · took ${duration(task.metrics.total_ms ?? 0)}`}
              </p>
            </div>
            <div class="row">
              {isOver(task)
                ? steer("rollback", "Roll back")
                : task.status === "paused"
                  ? steer("resume", "Resume")
                  : steer("pause", "Pause")}
              {!isOver(task) && steer("cancel", "Cancel")}
            </div>
          </div>
          <Graph task={task} />
          {task.result && <p class={`note ${toneOf(task.status)}`}>{task.result}</p>}
          <details>
            <summary class="small">Log</summary>
            <pre>
              {task.log
                .map(({ at, kind, agent, text }) => `${moment(at)}  ${kind}${agent ? ` (${agent})` : ""}: ${text}`)
                .join("\n")}
            </pre>
          </details>
        </section>
      )}
    </Await>
  );
}

export function Tasks({ part }: { part?: string }): JSX.Element {
  const tasks = useData<Task[]>("tasks", ["task"]);
  const shown = tasks.data?.find(({ id }) => id === part) ?? tasks.data?.[0];
  const started = (): void => {
    location.hash = "#/tasks";
    tasks.reload();
  };
  const row = ({ id, goal, status, steps, metrics }: Task): JSX.Element => (
    <li key={id}>
      <a href={`#/tasks/${id}`} aria-current={id === shown?.id}>
        <span class="title clip">{capital(goal)}</span>
        <Badge word={status} />{" "}
        <span class="small">
          {metrics.steps_done} of {count(steps.length, "step")}
        </span>
      </a>
    </li>
  );
  return (
    <Page title="Tasks" about="Work of several steps, done in the background">
      <Form action="Start" onSubmit={({ goal }) => callTool("task_submit", { goal }, started)}>
        <input name="goal" aria-label="Goal" placeholder="Open the blinds, wait 10 minutes, then close them" required />
      </Form>
      <Await of={tasks}>
        {(list) =>
          shown ? (
            <div class="split">
              <Detail key={shown.id} id={shown.id} />
              <ul class="sessions">{list.map(row)}</ul>
            </div>
          ) : (
            <Empty icon="tasks" title="No tasks yet">
              Give Mote a goal, and watch it work through the steps.
            </Empty>
          )
        }
      </Await>
    </Page>
  );
}
