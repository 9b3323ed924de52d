#!/usr/bin/env bash
# Runs checks.sh on the arm64 package, in a throwaway root of Debian 13 under qemu-user, with only loopback.
# Needs a PC with apt, Debian's keyring and Linux 6.7, from which a user namespace has a binfmt_misc of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The default is that of a Pi 3 and a Zero 2 W. A Pi 4 has a cortex-a72, and a Pi 5 a cortex-a76.
cpu="${1:-cortex-a53}"
cache="${XDG_CACHE_HOME:-$HOME/.cache}/mote-ci/arm64-1"

# With a state of its own, so that this machine's packages and architectures stay as they are.
apt() {
  apt-get -qq -o Dir::State="$cache/apt" -o Dir::State::status="$cache/apt/status" -o Dir::Cache="$cache/apt" \
    -o Dir::Etc::sourcelist="$cache/apt/sources.list" -o Dir::Etc::sourceparts=- -o APT::Sandbox::User="$(id -un)" \
    -o APT::Architecture=arm64 -o APT::Architectures=arm64,amd64 "$@"
}

if [ ! -e "$cache/installed" ]; then
  rm -rf "$cache"
  mkdir -p "$cache"/apt/{lists,archives}/partial
  touch "$cache/apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" \
    >"$cache/apt/sources.list"
  apt update
  apt install --download-only --no-install-recommends base-files coreutils dash diffutils dpkg espeak-ng grep libc-bin nodejs
  for deb in "$cache"/apt/archives/*.deb; do dpkg-deb --extract "$deb" "$cache/root"; done
  (cd "$cache/apt" && apt download qemu-user:amd64 busybox-static:amd64)
  for deb in "$cache"/apt/*.deb; do dpkg-deb --extract "$deb" "$cache/apt/host"; done
  cp "$cache"/apt/host/usr/bin/{qemu-aarch64,busybox} "$cache/root"
  rm -r "$cache/apt"
  touch "$cache/installed"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
models="${MOTE_MODEL_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/mote/models}"
mote() { MOTE_HOME="$work/home" MOTE_MODEL_DIR="$models" node dist/mote.cjs "$@" >/dev/null; }
# The models are fetched out here, where there is a network.
mote model pull smollm2-360m
mote model pull minilm-l6
mote voice say Hello --out "$work/said.wav"
cp -a "$cache/root" "$work"
cp "$(npx tsx scripts/deb.ts arm64 | cut -d' ' -f1)" "$work/root/mote.deb"
cp test/arm64/checks.sh "$work/root"
# Mote gives its child processes few variables, so QEMU_CPU would not reach the ones that run native code.
printf '#!/busybox sh\nexec /qemu-aarch64 -cpu %s "$@"\n' "$cpu" >"$work/root/emulate"
chmod +x "$work/root/emulate"

unshare --map-root-user --mount --net --pid --fork --kill-child sh -es "$work/root" "$models" <<'BOOT'
cd "$1"; mkdir models binfmt
ip link set lo up
mount -t proc proc proc; mount --rbind /dev dev; mount --rbind /sys sys; mount --bind -o ro "$2" models
mount -t binfmt_misc own binfmt
# The end of an ELF file's type, and its machine: AArch64.
printf %s ':arm64:M:17:\x00\xb7\x00::/emulate:' >binfmt/register
env -i PATH=/usr/bin:/usr/sbin HOME=/root unshare --root=. /bin/sh /checks.sh </dev/null
BOOT
