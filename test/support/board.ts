import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tempFolder } from "./basics.js";

/** Takes only the syntax of its version. A line belongs to one living process, and keeps its level when that ends. */
const gpioTool = (version, state) => `#!/bin/sh
tool=\${0##*/}
fail() { echo "$tool: $1" >&2; exit 1; }
[ "$1" = --version ] && { echo "$tool (libgpiod) v${version === 1 ? "1.6.3" : "2.1.3"}"; exit; }
while :; do
  case ${version}$tool$1 in
    1gpioset--mode=signal | 2gpioget--numeric) usual=yes ;;
    *--bias=pull-up | *--bias=pull-down | 1*--bias=disable | 2*--bias=disabled) ;;
    2*--chip) chip=$2; shift ;;
    *-*) fail "unrecognized option $1" ;;
    *) break ;;
  esac
  shift
done
${version === 1 ? "chip=$1; shift" : ""}
[ "$chip" = gpiochip0 ] || fail "cannot find GPIO chip $chip"
line="${state}/\${1%=*}"
read -r owner 2>/dev/null <"$line.owner" && [ -e "/proc/$owner/fd/1" ] && fail "Device or resource busy"
if [ $tool = gpioget ]; then
  [ ${version}$usual = 2 ] && echo '"4"=active' || tail -n 1 "$line"
else
  echo $$ >"$line.owner"
  echo "\${1#*=}" >>"$line"
  [ ${version}$usual = 1 ] || exec sleep 600 3<"${state}/gpio-line"
fi
`;

/** A data folder with the board "rig", a made-up sysfs tree, and stand-ins for libgpiod's tools. */
export function fakeBoard(hardware, { version = 2, files = {} } = {}) {
  const home = tempFolder();
  const root = join(home, "root");
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`, { mode: 0o755 });
  };
  const read = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), "utf8").trim() : "");
  write("../boards/rig.json", JSON.stringify({ hardware }));
  write("lines/gpio-line", "");
  for (const tool of ["gpioset", "gpioget"]) write(`bin/${tool}`, gpioTool(version, join(root, "lines")));
  for (const [path, text] of Object.entries(files)) write(path, text);
  const commandOf = (pid, file = "cmdline") => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "utf8");
    } catch {
      return "";
    }
  };
  return {
    home,
    root,
    write,
    read,
    path: `${root}/bin:${process.env.PATH}`,
    /** Every level that the line has been driven to, such as "010". */
    levels: (line) => read(`lines/${line}`).replaceAll("\n", ""),
    holder: (line) => [Number(read(`lines/${line}.owner`))].find((pid) => commandOf(pid)),
    keepers: () =>
      readdirSync("/proc")
        .filter((pid) => commandOf(pid).includes("output-keeper") && commandOf(pid, "environ").includes(`=${home}\0`))
        .map(Number),
  };
}

export const scratchpad = (milli, crc = "YES") =>
  `72 01 4b 46 7f ff 0e 10 57 : crc=57 ${crc}\n72 01 4b 46 7f ff 0e 10 57 t=${milli}`;

export const PWM_FILES = Object.fromEntries(
  ["period", "duty_cycle", "enable"].map((name) => [`sys/class/pwm/pwmchip0/pwm0/${name}`, 0]),
);
