/**
 * Each script boils the line down to a key, and looks that up in the same table. The key is the words so far without
 * their flags, or the flag whose value comes next, or "-" and the command when a flag is being typed.
 */
import { SYMBOL_NAMES, SYMBOLS } from "../../kernel/config/kconfig.js";
import { type Command, expectArgs, print, usageError } from "../command.js";

const FILES = "@files";
const IS_FILE = /FILE|PATH|FOLDER|SOURCE|\.wav/;

type Commands = ReadonlyMap<string, { args: string; flags: string[] }>;
/** For each flag, how it is written in the help, such as "--out FILE". */
type FlagHelp = Record<string, string[]>;

interface Grammar {
  /** What is offered, by key. In a key, * stands for anything. */
  table: [keys: string[], offer: string][];
  /** The flags that take a value. */
  valued: string[];
}

type Offer = [key: string, words: readonly string[]];

/** From one form of a command in the help, such as "set SYMBOL VALUE". */
function* offersOfForm(name: string, form: string): Generator<Offer> {
  let key = `mote ${name}`;
  for (const word of form.split(" ")) {
    const isLiteral = /^[a-z][a-z-]*$/.test(word);
    if (isLiteral) yield [key, [word]];
    if (word === "SYMBOL") yield [key, SYMBOL_NAMES];
    if (IS_FILE.test(word)) yield [word.endsWith("...") ? `${key}*` : key, [FILES]];
    key += isLiteral ? ` ${word}` : " *";
  }
}

function* offersOf(commands: Commands): Generator<Offer> {
  for (const key of ["mote", "mote help"]) yield [key, [...commands.keys()]];
  yield ["-", ["--help", "--version"]];
  yield ["--set", SYMBOL_NAMES.map((name) => `${name}=`)];
  yield ["--role", ["owner", "member", "guest"]];
  for (const [name, { args, flags }] of commands) {
    yield [`-${name}`, [...flags, "set", "help"].map((flag) => `--${flag}`)];
    for (const form of args.replace(/[[\]]/g, "").split(/ \| |\n/)) yield* offersOfForm(name, form);
  }
  for (const name of SYMBOL_NAMES) {
    const { type, choices = type === "bool" ? ["true", "false"] : undefined } = SYMBOLS[name];
    if (choices ?? /_(FILE|DIR)$/.test(name)) yield [`mote config set ${name}`, choices ?? [FILES]];
  }
}

function grammarOf(commands: Commands, flagHelp: FlagHelp): Grammar {
  const valued = Object.values(flagHelp).flatMap(([usage = ""]) => /^(\S+) /.exec(usage)?.[1] ?? []);
  const ofFiles = Object.values(flagHelp).flatMap(([usage = ""]) => /^(\S+) (FILE|FOLDER)/.exec(usage)?.[1] ?? []);
  const offers = new Map<string, string>(ofFiles.map((flag) => [flag, FILES]));
  for (const [key, words] of offersOf(commands))
    offers.set(key, [...new Set([...(offers.get(key)?.split(" ") ?? []), ...words])].join(" "));
  const table = new Map<string, string[]>();
  for (const [key, words] of offers) table.set(words, [...(table.get(words) ?? []), key]);
  return { table: [...table].map(([words, keys]) => [keys, words]), valued: ["--set", ...valued] };
}

/** Sets `offer` from `typed` and `current`, in what bash and zsh have in common. */
function lookUp({ table, valued }: Grammar): string {
  const pattern = (key: string): string => `"${key}"`.replaceAll("*", '"*"');
  return `  local key=mote command= flag= word offer=
  for word in "\${typed[@]}"; do
    if [[ $word == "=" ]]; then flag="="
    elif [[ -n $flag ]]; then flag=
    else case $word in
      ${valued.join("|")}) flag=$word ;;
      -*) ;;
      *) key="$key $word" command=\${command:-$word} ;;
    esac; fi
  done
  if [[ -n $flag ]]; then key=$flag; elif [[ $current == -* ]]; then key=-$command; fi
  case $key in
${table.map(([keys, words]) => `    ${keys.map(pattern).join("|")}) offer="${words}" ;;`).join("\n")}
  esac`;
}

const bash = (grammar: Grammar): string => `_mote() {
  local typed=("\${COMP_WORDS[@]:1:COMP_CWORD-1}") current=\${COMP_WORDS[COMP_CWORD]}
${lookUp(grammar)}
  if [[ $offer == ${FILES} ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
  else
    [[ $key == --set ]] && compopt -o nospace 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current")
  fi
}
complete -F _mote mote`;

const zsh = (grammar: Grammar): string => `#compdef mote
_mote() {
  local -a typed=(\${words[2,CURRENT-1]})
  local current=$PREFIX
${lookUp(grammar)}
  if [[ $offer == ${FILES} ]]; then _files
  elif [[ $key == --set ]]; then compadd -S '' -- \${=offer}
  else compadd -- \${=offer}; fi
}
if [[ $funcstack[1] == _mote ]]; then _mote "$@"; else compdef _mote mote; fi`;

const fish = ({ table, valued }: Grammar): string => `function __mote_offer
  set -l key mote
  set -l flag
  for word in (commandline -opc)[2..]
    if set -q flag[1]; set flag
    else if contains -- $word ${valued.join(" ")}; set flag $word
    else if not string match -q -- '-*' $word; set -a key $word
    end
  end
  if set -q flag[1]; set key $flag
  else if string match -q -- '-*' (commandline -ct); set key "-$key[2]"
  end
  switch "$key"
${table
  .map(([keys, words]) => {
    const action = words === FILES ? "__fish_complete_path (commandline -ct)" : `printf '%s\\n' ${words}`;
    return `    case ${keys.map((key) => `'${key}'`).join(" ")}; ${action}`;
  })
  .join("\n")}
  end
end
complete -c mote -f -a '(__mote_offer)'`;

/** It is handed the tables, because importing them would cut every command's start into more chunks. */
export function completing(commands: Commands, flagHelp: FlagHelp): { default: Command } {
  const command: Command = async ({ args }) => {
    expectArgs(args, 1, 1, "mote completions bash|zsh|fish");
    const script = new Map(Object.entries({ bash, zsh, fish })).get(args[0] ?? "");
    if (!script) throw usageError("There are completions for bash, zsh and fish.");
    print(script(grammarOf(commands, flagHelp)));
    return 0;
  };
  return { default: command };
}
