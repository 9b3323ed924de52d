import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath } from "../../kernel/paths.js";
import { system } from "./programs.js";
import { type Arch, copyTree, manifestOf } from "./tree.js";

const COMPLETIONS = {
  bash: "usr/share/bash-completion/completions/mote",
  zsh: "usr/share/zsh/vendor-completions/_mote",
  fish: "usr/share/fish/vendor_completions.d/mote.fish",
};

function stage(arch: Arch, version: string, root: string): void {
  const at = (path: string): string => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  copyTree(arch, at("usr/lib/mote"));
  symlinkSync("../lib/mote/dist/mote.cjs", at("usr/bin/mote"));
  symlinkSync("../../../lib/mote/docs", at("usr/share/doc/mote/manual"));
  cpSync(packagePath("LICENSE"), at("usr/share/doc/mote/copyright"));
  for (const [shell, path] of Object.entries(COMPLETIONS)) {
    const { status, stdout } = spawnSync(process.execPath, [packagePath("dist", "mote.cjs"), "completions", shell]);
    if (status === 0) writeFileSync(at(path), stdout);
  }
  const facts: Record<string, string> = {
    VERSION: version,
    ARCH: arch,
    SIZE: `${Number.parseInt(system("du", "-sk", root), 10)}`,
  };
  cpSync(packagePath("packaging", "debian"), at("DEBIAN"), { recursive: true });
  const control = readFileSync(at("DEBIAN/control"), "utf8").replace(/@(\w+)@/g, (_, name) => facts[name] ?? "");
  writeFileSync(at("DEBIAN/control"), control);
  // Neither the builder's umask nor npm, which drops the mode of files that it packs, has a say.
  system("chmod", "-R", "u=rwX,go=rX", root);
  system("chmod", "755", ...["postinst", "prerm", "postrm"].map((name) => at(`DEBIAN/${name}`)), at("usr/bin/mote"));
}

/** Builds the Debian package into `folder`, and gives its path. */
export function buildDeb(arch: Arch, folder: string): string {
  const version = manifestOf(packagePath()).version.replace("-", "~");
  const path = join(folder, `mote_${version}_${arch}.deb`);
  // Not in /tmp, which on a board is a small piece of its memory.
  const work = mkdtempSync(join(folder, ".mote-deb-"));
  try {
    stage(arch, version, join(work, "root"));
    // xz would save a third, and take ten times as long on a Pi.
    system("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", join(work, "root"), join(work, "deb"));
    renameSync(join(work, "deb"), path);
    return path;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
