import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { packagePath } from "../../../src/kernel/paths.js";
import { tempFolder } from "../../support/basics.js";
import { run } from "./shell.js";

const AS_ROOT = process.getuid() === 0 ? [] : ["sudo", "-n"];
const PATH = `/usr/local/bin:/usr/bin:/usr/sbin:${process.env.PATH}`;

const BOOT = `
mount -t tmpfs layers "$1"; cd "$1"; mkdir upper work root
mount -t overlay root -o lowerdir=/,upperdir=upper,workdir=work root; cd root
mount -t proc proc proc; mount -t tmpfs -o mode=755 run run; mount -t tmpfs -o mode=755 dev dev
for name in null zero urandom; do touch dev/$name; mount --bind /dev/$name dev/$name; done
mkdir -p media/stick run/systemd/system; mount --bind -o ro "$2" media/stick
rm -f usr/local/bin/node; cp "$3" usr/local/bin/node; cp "$4" usr/local/bin/systemctl
ip link set lo up
exec chroot . sh -c 'useradd -m pi; useradd -m guest; echo up; read -r _'`;

/**
 * A throwaway copy of this machine, in namespaces of its own: an overlay in memory, only loopback, a stand-in for
 * systemctl, and `stick` at /media/stick. Resolves to a function that runs a script there, as root or as a user.
 */
export async function madeUpMachine(stick: string) {
  const unshare = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "sh", "-ec", BOOT, "boot"];
  const given = [tempFolder(), stick, process.execPath, packagePath("test/real/support/systemctl.py")];
  const [program, ...args] = [
    ...AS_ROOT,
    "env",
    `PATH=${PATH}`,
    "sh",
    "-c",
    'echo $$; exec "$@"',
    "-",
    ...unshare,
    ...given,
  ];
  const holder = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const ended = once(holder, "close");
  onTestFinished(async () => {
    holder.stdin.end();
    await ended;
  });
  let said = "";
  await new Promise((resolve, reject) => {
    holder.stdout.on("data", (text) => {
      said += text;
      if (said.endsWith("up\n")) resolve(said);
    });
    ended.then(() => reject(new Error("No namespaces with an overlay here. Run this as root, or allow sudo.")));
  });
  const outer = Number.parseInt(said, 10);
  const init = (await run("cat", [`/proc/${outer}/task/${outer}/children`])).trim();
  return (script: string, user = "root"): Promise<string> => {
    const home = user === "root" ? "/root" : `/home/${user}`;
    const become = ["setpriv", `--reuid=${user}`, `--regid=${user}`, "--init-groups"];
    const shell = ["env", "-i", `PATH=${PATH}`, `HOME=${home}`, "sh", "-ec", `exec 2>&1; cd; ${script}`];
    const [enter, ...words] = [...AS_ROOT, "nsenter", `-t${init}`, "-m", "-n", "-p", "-r", "-w", ...become, ...shell];
    return run(enter, words);
  };
}
