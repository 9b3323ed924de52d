/** Calls that change something: the question that may come first, and the outcome that follows. */
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Ending, Tool } from "../src/web/routes/schemas.js";
import { api, hasRole, messageOf } from "./api.js";
import { capital } from "./format.js";
import { Store, useStore } from "./store.js";
import { Button, Dialog, toast, toneOf } from "./ui.js";

const questions = new Store<{ title: string; text: string; yes: string; answer(isYes: boolean): void }[]>([]);

export function ask(title: string, text: string, yes: string): Promise<boolean> {
  return new Promise((answer) => questions.set([...questions.value, { title, text, yes, answer }]));
}

export function Questions(): JSX.Element | undefined {
  const [first] = useStore(questions);
  if (!first) return undefined;
  const answer = (isYes: boolean) => (): void => {
    first.answer(isYes);
    questions.set(questions.value.filter((each) => each !== first));
  };
  return (
    <Dialog key={first} title={first.title} onClose={answer(false)}>
      <p>{first.text}</p>
      <div class="row end">
        <Button onClick={answer(false)}>Cancel</Button>
        <Button look="primary" onClick={answer(true)}>
          {first.yes}
        </Button>
      </div>
    </Dialog>
  );
}

/** Undefined if approval was asked for and not given. The yes is sent with the very words that were shown. */
export async function perform(path: string, body: object = {}): Promise<Ending | undefined> {
  let ending = await api<Ending>("POST", path, body);
  while (ending.needsApprovalTo) {
    const approve = ending.needsApprovalTo;
    if (!(await ask("This needs your approval", `${capital(approve)}?`, "Approve"))) return undefined;
    ending = await api<Ending>("POST", path, { ...body, approve });
  }
  return ending;
}

/** Performs a call, says how it ended, and gives whether that was well. */
export async function act(path: string, body: object | undefined, after: () => void): Promise<boolean> {
  const ending = await perform(path, body).catch((error) => void toast(messageOf(error), "bad"));
  if (!ending) return false;
  const tone = ending.outcome === "started" ? "good" : toneOf(ending.outcome);
  toast(ending.text, tone);
  after();
  return tone === "good";
}

export const callTool = (name: string, args: object, after: () => void): Promise<boolean> =>
  act(`tools/${name}`, { args }, after);

const usable = new Store<Tool[] | undefined>(undefined);

/** Whether the visitor may call a tool. An owner is not asked about, since the list loads every family of tools. */
export function useCan(): (tool: string) => boolean {
  const tools = useStore(usable);
  useEffect(() => {
    if (!tools && !hasRole("owner"))
      api<Tool[]>("GET", "tools").then(
        (list) => usable.set(list),
        () => {},
      );
  }, []);
  return (tool) => hasRole("owner") || !!tools?.some(({ name }) => name === tool);
}
