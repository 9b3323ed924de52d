import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ChatSummary } from "../../src/web/routes/schemas.js";
import { ask } from "../actions.js";
import { api, hasRole, type Loaded, messageOf, Unreachable, useData, useEvents } from "../api.js";
import { ago } from "../format.js";
import { Icon, Logo } from "../icons.js";
import { record } from "../microphone.js";
import { useStore } from "../store.js";
import { currentChat, type Line, newChatId, refresh, say, type Thread, threadOf, threads } from "../threads.js";
import { Badge, Button, Dialog, toast, toneOf, useWork } from "../ui.js";

const OPENERS = ["Which lights are on?", "What time is it?", "Set a timer for 10 minutes"];
const POLL_MS = 1000;

function Said({ line: { kind, text, tool, mark } }: { line: Line }): JSX.Element {
  if (kind === "tool") {
    return (
      <details class="call">
        <summary class="row">
          <Icon name="rule" /> <code>{tool}</code> {mark && <Badge word={mark} />} <Icon name="close" />
        </summary>
        <pre>{text}</pre>
      </details>
    );
  }
  return (
    <div class={`said ${kind} ${{ error: "note bad", notice: "note busy" }[kind as string] ?? ""}`}>
      <span class="unseen">{kind === "user" ? "You: " : "Mote: "}</span>
      <p>{text}</p>
      {mark && <span class={`tier small ${toneOf(mark)}`}>{mark}</span>}
    </div>
  );
}

function Answers({ question, send }: { question: Thread["question"]; send(text: string): void }): JSX.Element {
  return (
    <div class="row wrap">
      {question?.expects === "approval" && (
        <>
          <Button icon="check" look="primary" onClick={() => send("yes")}>
            Approve
          </Button>
          <Button onClick={() => send("no")}>Deny</Button>
        </>
      )}
      {question?.choices?.map((choice) => (
        <Button key={choice} onClick={() => send(choice)}>
          {choice}
        </Button>
      ))}
    </div>
  );
}

/** What is heard goes into the box and is not sent, so that a misheard word moves nothing. */
function Microphone({ onWords }: { onWords(text: string): void }): JSX.Element {
  const [stop, setStop] = useState<AbortController>();
  const [isBusy, run] = useWork();
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => () => stop?.abort(), [stop]);
  const listen = async (): Promise<void> => {
    const ending = new AbortController();
    setStop(ending);
    const wav = await record(ending.signal).finally(() => setStop(undefined));
    if (!button.current) return;
    const { text } = await api<{ text: string }>("POST", "transcribe", wav);
    if (text) onWords(text);
    else toast("Mote heard no words.", "warn");
  };
  const label = stop ? "Stop recording" : "Speak";
  return (
    <button
      type="button"
      class={`button square ${stop ? "recording" : "quiet"}`}
      aria-label={label}
      title={label}
      aria-busy={isBusy}
      ref={button}
      onClick={() => (stop ? stop.abort() : run(listen))}
    >
      <Icon name="microphone" />
    </button>
  );
}

function Sessions({ chats, onPick }: { chats: Loaded<ChatSummary[]>; onPick(id: string): void }): JSX.Element {
  const remove = async ({ id, title }: ChatSummary): Promise<void> => {
    if (!(await ask("Delete this chat?", title, "Delete"))) return;
    await api("DELETE", `chats/${id}`);
    if (id === currentChat.value) onPick(newChatId());
    chats.reload();
  };
  return (
    <ul class="sessions">
      {chats.data?.map((chat) => (
        <li key={chat.id} class="row">
          <button
            type="button"
            class="grow"
            aria-current={chat.id === currentChat.value}
            onClick={() => onPick(chat.id)}
          >
            <span class="clip">{chat.title}</span>
            <span class="small">{ago(chat.at)}</span>
          </button>
          <Button icon="trash" label={`Delete the chat ${chat.title}`} look="quiet" onClick={() => remove(chat)} />
        </li>
      ))}
      {!chats.data?.length && <li class="small">{chats.error ?? "Your chats will be kept here."}</li>}
    </ul>
  );
}

function Lines({ thread, send }: { thread: Thread; send(text: string): void }): JSX.Element {
  const { lines, live, question, isRunning, seenAt } = thread;
  return (
    <div class="stack">
      {lines.length === 0 && seenAt !== undefined && (
        <div class="empty">
          <Logo size={56} />
          <h2 class="figure">What can I do for you?</h2>
          <div class="row wrap">
            {OPENERS.slice(0, hasRole("member") ? undefined : -1).map((text) => (
              <Button key={text} onClick={() => send(text)}>
                {text}
              </Button>
            ))}
          </div>
        </div>
      )}
      {lines.map((line) => (
        <Said key={line} line={line} />
      ))}
      {live?.text && (
        <p class="said assistant" aria-hidden="true">
          {live.text}
        </p>
      )}
      {(live || isRunning) && (
        <p class="row small">
          <span class="spinner" /> {live?.status ?? "Working…"}
        </p>
      )}
      {question && <Answers question={question} send={send} />}
    </div>
  );
}

/** Fetches a chat when it is opened or the connection returns, and polls while its turn runs. */
function useRefresh(id: string, isRunning: Thread["isRunning"]): void {
  const load = (): void =>
    void refresh(id).catch((error) => error instanceof Unreachable || toast(messageOf(error), "bad"));
  useEvents(["open"], load);
  useEffect(() => {
    load();
    const poll = isRunning ? setInterval(load, POLL_MS) : undefined;
    return () => clearInterval(poll);
  }, [id, isRunning]);
}

export function Chat(): JSX.Element {
  const id = useStore(currentChat);
  useStore(threads);
  const { live, isRunning } = threadOf(id);
  const isBusy = !!(live || isRunning);
  const chats = useData<ChatSummary[]>("chats");
  const [draft, setDraft] = useState("");
  const [isListOpen, setListOpen] = useState(false);
  const [box, scroller] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLDivElement>(null)];
  useRefresh(id, isRunning);
  // On a phone the focus would bring up the keyboard.
  const focus = (): void => (matchMedia("(hover: hover)").matches ? box.current?.focus() : undefined);
  useEffect(focus, []);
  const send = (text: string): void => {
    if (!text.trim() || isBusy) return;
    if (text === draft) setDraft("");
    void say(id, text.trim()).then(chats.reload);
    scroller.current?.scrollTo(0, 0);
    focus();
  };
  const pick = (chosen: string): void => {
    currentChat.set(chosen);
    setListOpen(false);
    focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send(draft);
  };
  const cancel = (): void =>
    void api("POST", `chats/${id}/cancel`, {}).catch((error) => toast(messageOf(error), "bad"));
  return (
    <div class="chat">
      <header class="row">
        <h1 class="grow">Chat</h1>
        <Button look="narrow" onClick={() => setListOpen(true)}>
          History
        </Button>
        <Button icon="add" onClick={() => pick(newChatId())}>
          New chat
        </Button>
      </header>
      <div class="thread" ref={scroller} role="log" aria-label="Conversation" tabindex={0}>
        <Lines key={id} thread={threadOf(id)} send={send} />
      </div>
      <div class="composer card row">
        <textarea
          ref={box}
          rows={1}
          aria-label="Message"
          placeholder="Ask or tell Mote…"
          enterkeyhint="send"
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <Microphone
          onWords={(text) => {
            setDraft((old) => `${old} ${text}`.trim());
            focus();
          }}
        />
        <Button
          icon={isBusy ? "stop" : "send"}
          label={isBusy ? "Stop" : "Send"}
          look="primary"
          onClick={isBusy ? cancel : () => send(draft)}
        />
      </div>
      <aside aria-label="Chats">
        <h2 class="label">History</h2>
        <Sessions chats={chats} onPick={pick} />
      </aside>
      {isListOpen && (
        <Dialog title="History" onClose={() => setListOpen(false)}>
          <Sessions chats={chats} onPick={pick} />
        </Dialog>
      )}
    </div>
  );
}
