/** What is known of programs that owners commonly allow. Long options can be shortened, so prefixes count. */
export interface Rule {
  /** An argument that would make it run, write or reach something else. */
  escape?: RegExp | ((argument: string, n: number, args: string[]) => boolean);
  /** Options put first, by which the program restrains itself. */
  restraints?: string[];
  /** `none` opens no file that it is given. `existing` creates none, so `/word/…` is a pattern unless `/word` exists. */
  opens?: "none" | "existing";
  /** It goes down into folders: always, or given such an argument. */
  descends?: true | RegExp;
  /** For a program that works on the current folder by default: whether it is surely given another path. */
  namesPath?(args: string[]): boolean;
  /** No check of arguments can hold it, for it runs whatever it is told to. */
  uncontainable?: true;
}

/** Formats and ways to show a time. Each `date` has its own ways to set the clock, so nothing else passes. */
const DATE_SHOWS =
  /^(\+|-[uR]+$|-[uR]*[Id]|--(utc|universal|help|version|rfc-email|iso-8601|date)$|--(date|iso-8601|rfc-3339)=)/;
const ZONE_FILE = /TZ="(?![A-Za-z][\w/+-]*")/;

const TAR_PACKS = /^(-[ctvzjJf]+|--(create|list|verbose|gzip|bzip2|xz|file(=.*)?|exclude=.*))$/;
const CURL_FETCHES = /^(-[sSfLIi]*([HXdm].*)?|--(silent|show-error|fail|location|head|header|request|data|max-time))$/s;
const GIT_COMMANDS = /^(status|log|diff|show|branch|tag|blame|ls-files|rev-parse|describe|add|commit|--version)$/;
const GIT_ESCAPES = /^(-[^-]*O|-c$|--(ou|op|ex[et]|textc|no-ind|upl|rece|conf|templ|pathspec-f|help))|::/;
const RECURSIVE = /^(-[^-]*[rRa]|--(rec|ar))/;

function dateEscape(argument: string, n: number, args: string[]): boolean {
  const isTime = /^(-[uR]*d|--date)$/.test(args[n - 1] ?? "") && !/^-[-a-z]/i.test(argument);
  return ZONE_FILE.test(argument) || !(isTime || DATE_SHOWS.test(argument));
}

function tarEscape(argument: string, n: number): boolean {
  // The first word is options even with no dash, and a colon names another host.
  const word = n === 0 ? argument.replace(/^-?/, "-") : argument;
  return word.includes(":") || (word.startsWith("-") && !TAR_PACKS.test(word));
}

/** True of more than `count` plain words. Any word after an option that is not among `flags` may be its value. */
function operandsPast(count: number, flags: RegExp): (args: string[]) => boolean {
  return (args) => args.filter((word, n) => /^[^-]/.test(word) && isFlagOrWord(args[n - 1], flags)).length > count;
}

function isFlagOrWord(word: string | undefined, flags: RegExp): boolean {
  return !word?.startsWith("-") || flags.test(word);
}

const RULES: Record<string, Rule> = {
  "df echo printf sleep": { opens: "none" },
  date: { opens: "none", escape: dateEscape },
  ls: { escape: /^(-[^-]*L|--de)/, descends: /^(-[^-]*R|--rec)/, namesPath: operandsPast(0, /^-[1aAlhRtrSF]+$/) },
  find: {
    escape: /^-(exec|ok|delete|fprint|fls|follow|files0|L)/,
    descends: true,
    namesPath: ([first = ""]) => /^[^-(!),]/.test(first),
  },
  du: { escape: /^(-[^-]*L|--(de|f))/, descends: true, namesPath: operandsPast(0, /^-[sahckm]+$/) },
  tree: { escape: /^(-[^-]*[loR]|--from)/, descends: true, namesPath: operandsPast(0, /^-[adf]+$/) },
  wc: { escape: /^--f/ },
  file: { escape: /^(-[^-]*[fCm]|--(f|co|m))/ },
  "md5sum sha1sum sha256sum sha512sum cksum": { escape: /^(-[^-]*c|--c)/ },
  sort: { escape: /^(-[^-]*[oT]|--(o|co|fil|t))/ },
  split: { escape: /^--f/ },
  "grep egrep fgrep": {
    opens: "existing",
    escape: /^(-[^-]*R|--der)/,
    descends: /^(-[^-]*[rd]|--(rec|di))/,
    namesPath: operandsPast(1, /^-[rinlcwvoEFH]+$/),
  },
  rg: {
    opens: "existing",
    escape: /^(-[^-]*[Lz]|--(pre|follow|search-zip|hostname-bin))/,
    descends: true,
    namesPath: operandsPast(1, /^-[inlcwvoF]+$/),
  },
  diff: { restraints: ["--no-dereference"], descends: true },
  sed: { opens: "existing", restraints: ["--sandbox"], escape: /^(-[^-i]*i|--i).*[/*]/s },
  "awk gawk mawk nawk": {
    opens: "existing",
    escape: /^-[^Fv]|^\/inet|system|getline|ARGV|SYMTAB|@|\\\r?\n|^(?=(.*?print))\1.*[>|]/s,
  },
  tar: { escape: tarEscape, descends: true },
  "cp rm chmod chown chgrp gzip": { escape: /^(-[^-]*L|--de)/, descends: RECURSIVE },
  mv: { descends: true },
  git: {
    escape: (argument, n) => (n === 0 ? !GIT_COMMANDS.test(argument) : GIT_ESCAPES.test(argument)),
    // Outside a repository, it compares any two folders.
    descends: /^diff$/,
    restraints: ["core.fsmonitor=false", "core.editor=false", "safe.bareRepository=explicit"].flatMap((set) => [
      "-c",
      set,
    ]),
  },
  curl: {
    opens: "none",
    escape: (argument) => /^(-\w+)?@|^file:/i.test(argument) || (/^-/.test(argument) && !CURL_FETCHES.test(argument)),
    restraints: ["-q", "--proto", "=http,https"],
  },
  systemctl: { escape: /^(-[^-]*[HM]|--(ho|mac|ro|im))/ },
  // These run their arguments, so they take none unless the entry itself begins a command.
  "env xargs nice ionice nohup setsid timeout time stdbuf watch flock chroot taskset strace sudo doas su busybox": {
    escape: (_argument, n) => n === 0,
    uncontainable: true,
  },
  "sh bash dash ash zsh fish python node deno bun perl ruby php lua make npm npx pip docker sqlite gdb": {
    uncontainable: true,
  },
  "ssh scp rsync wget nc socat zip unzip ed vi vim nano less man tmux screen": { uncontainable: true },
};

const BY_NAME = new Map(Object.entries(RULES).flatMap(([names, rule]) => names.split(" ").map((name) => [name, rule])));

/** `/usr/bin/python3.11` has the rule of `python`. */
export function ruleFor(program: string): Rule {
  const name = program.slice(program.lastIndexOf("/") + 1);
  return BY_NAME.get(name.replace(/(?<![\d.])[\d.]+$/, "")) ?? {};
}
