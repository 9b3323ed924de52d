import { MoteError } from "../../kernel/errors.js";
import type { Caller } from "../../kernel/trust.js";
import type { Tool } from "../../toolbox/tool.js";
import type { Holder, MemoryParts, MemoryUnit, RecallOptions, Recollection } from "../parts.js";
import { lacking, tellingTerms } from "../words/grammar.js";
import { against, fitOf, secretsOf } from "./facts.js";
import { lineOf } from "./markdown.js";
import { namespaceOf, OWNERS } from "./namespace.js";
import { idOf, idOfNote, type Note, type NoteFile } from "./note-file.js";
import { Past, type Version } from "./past.js";
import { isDaily, namespaceAt, SHARED, Shelf } from "./shelf.js";
import { noteTools } from "./tools.js";

const NAMESPACES_MAX = 64;
const FOUND_MAX = 20;

export interface Listed {
  id: string;
  text: string;
  namespace: string;
  file: string;
  /** The channel that it was told on, or its file if it was written by hand. */
  source: string;
  time: string;
  day: string;
}

interface Telling {
  text: string;
  daily?: boolean;
  shared?: boolean;
}

interface Wanted {
  query?: string;
  id?: string;
  all?: boolean;
}

/** What Mote has been told. The Markdown files are the truth, and all else is made from them. */
export class Notes implements MemoryUnit {
  readonly tools: Tool[] = noteTools(this);
  readonly shelf: Shelf;
  readonly #past: Past;

  constructor(readonly parts: MemoryParts) {
    this.shelf = new Shelf(parts);
    this.#past = new Past(parts.folder);
  }

  /** Only what is relevant and what the caller may see, the best first. */
  async recall(query: string, { caller, count, signal, by }: RecallOptions): Promise<Recollection[]> {
    const way = by ?? (this.parts.shunsEmbedder(caller) ? "keywords" : undefined);
    const found = await this.shelf.search(query, seenBy(caller), count, signal, way);
    const terms = tellingTerms(query);
    return found.map((note) => {
      const { text, relevance } = note;
      return { text, source: this.dayOf(note), relevance, isDoubtful: lacking(terms, text).length > 0 };
    });
  }

  /** Of every namespace: the best first for a query, and else in the order of their files. */
  async list(query?: string): Promise<{ notes: Listed[]; problems: string[] }> {
    const files = this.shelf.files();
    const found = query
      ? await this.shelf.search(query, undefined, FOUND_MAX, new AbortController().signal)
      : undefined;
    const notes = (found ?? [...notesIn(files)]).map((note) => ({
      id: idOfNote(note),
      text: note.text,
      namespace: namespaceAt(note.file.name),
      file: note.file.name,
      source: note.source ?? note.file.name,
      time: new Date(this.shelf.timeOf(note)).toISOString(),
      day: this.dayOf(note),
    }));
    return { notes, problems: files.flatMap(({ problem }) => problem ?? []) };
  }

  filesOf(caller: Caller): NoteFile[] {
    return this.shelf.files(seenBy(caller));
  }

  dayOf(note: Note): string {
    return this.shelf.dayOf(this.shelf.timeOf(note));
  }

  /** Gives the note that says this already, or else the new note's id and what it replaced. */
  remember({ text, daily, shared }: Telling, caller: Caller): { known: Note } | { id: string; replaced: Note[] } {
    const own = namespaceOf(caller);
    const target = this.shelf.target(shared ? SHARED : own, daily);
    // Each day is a record of its own, which overrules neither another day nor the long term.
    const files = this.shelf
      .files(shared ? [own, SHARED] : [own])
      .filter((file) => !isDaily(target) || file === target);
    const relationTo = against(text);
    const outdated: Note[] = [];
    const replaced: Note[] = [];
    for (const note of notesIn(files)) {
      // A heading is a part of the subject, and never the whole of it.
      const relation = relationTo(note.text === note.bare ? note.text : note.text.replace(": ", " "));
      if (relation === "same" && (note.file === target || !(shared || isDaily(note.file)))) return { known: note };
      if (relation) outdated.push(note);
      if (relation === "conflict") replaced.push(note);
    }
    if (outdated.length === 0) this.#requireRoom(namespaceAt(target.name));
    const id = idOf(target.name, text);
    // In this order, a power cut leaves both notes and never neither.
    target.add(lineOf(text, this.parts.clock.now(), caller.channel));
    this.#past.add(id, outdated);
    this.#remove(outdated);
    return { id, replaced };
  }

  /** Undoes `remember`, and gives the notes that are back. */
  takeBack(note: Note): Version[] {
    const versions = this.#past.before(idOfNote(note));
    for (const { file, raw } of versions) this.shelf.file(file).add(raw);
    this.#remove([note]);
    this.#past.drop(versions);
    return versions;
  }

  /** The notes that fit best, and whether there is no doubt that just these are meant. */
  meant({ query, id, all }: Wanted, caller: Caller): { notes: Note[]; isSure: boolean } {
    const own = namespaceOf(caller);
    const wantedId = (id ?? query)?.trim().toLowerCase() ?? "";
    if (/^[\da-f]{8}$/.test(wantedId)) {
      const files = this.shelf.files(own === OWNERS ? undefined : [own]);
      for (const note of notesIn(files)) if (idOfNote(note) === wantedId) return { notes: [note], isSure: true };
    }
    const fit = query && !id ? fitOf(query) : () => (all && !id ? 2 : 0);
    const fitting: [Note, number][] = [];
    for (const note of notesIn(this.shelf.files(own === OWNERS ? [own, SHARED] : [own]))) {
      const score = fit(note.text);
      if (score > 0) fitting.push([note, score]);
    }
    const best = fitting.reduce((most, [, score]) => Math.max(most, score), 0);
    const notes = fitting.filter(([, score]) => all || score === best).map(([note]) => note);
    const isOne = best > 1 && notes.every(({ text }) => text === notes[0]?.text);
    return { notes, isSure: all ? notes.length > 0 : isOne };
  }

  /** The note itself goes last, so that whatever cuts this short, it can be asked for again. Gives what still has it. */
  async forget(notes: readonly Note[], caller: Caller): Promise<Holder[]> {
    const versions = this.#past.behind(notes.map(idOfNote));
    const texts = [...notes.flatMap(({ text, bare }) => [text, bare]), ...versions.map(({ text }) => text)];
    const secrets = texts.flatMap(secretsOf).filter((secret) => !this.#namesHome(secret));
    const traces = [...new Set([...texts.map((text) => text.replace(/[.。]$/, "")), ...secrets])];
    const { scrubCopies } = await import("./scrub.js");
    // Or else a member could blank any words in the owner's records, by noting them and forgetting them.
    await this.parts.scrub(traces, caller.role === "owner" ? undefined : caller.channel);
    const namespaces = [...new Set(notes.map(({ file }) => namespaceAt(file.name)))];
    this.#past.drop(versions);
    this.#remove(notes);
    scrubCopies(this.shelf.files(namespaces), traces);
    this.shelf.reindex(this.shelf.files());
    this.shelf.index.purge();
    return this.parts.holders(traces, caller);
  }

  stop(): void {
    this.shelf.index.stop();
  }

  /** "In the kitchen" is no secret, and other requests have those words too. */
  #namesHome(value: string): boolean {
    const isEnd = (name: string | undefined): boolean =>
      Boolean(name && ` ${value}`.toLowerCase().endsWith(` ${name.toLowerCase()}`));
    return this.parts.home.devices.some(({ name, area }) => isEnd(name) || isEnd(area));
  }

  #remove(notes: readonly Note[]): void {
    for (const file of new Set(notes.map((note) => note.file))) {
      file.remove(new Set(notes.filter((note) => note.file === file).map(({ text }) => text)));
    }
  }

  #requireRoom(namespace: string): void {
    const { NOTES_MAX } = this.parts.config;
    if (this.shelf.files().reduce((sum, { count }) => sum + count, 0) >= NOTES_MAX) {
      throw new MoteError("refused", `There are ${NOTES_MAX} notes already. Forget some, or raise NOTES_MAX.`);
    }
    const namespaces = this.shelf.namespaces();
    if (namespaces.length >= NAMESPACES_MAX + 2 && !namespaces.includes(namespace)) {
      throw new MoteError("refused", `${NAMESPACES_MAX} senders have notes already. Delete a folder in memory/.`);
    }
  }
}

const seenBy = (caller: Caller): string[] => (caller.role === "guest" ? [] : [namespaceOf(caller), SHARED]);

function* notesIn(files: readonly NoteFile[]): Generator<Note> {
  for (const file of files) yield* file;
}
