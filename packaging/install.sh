#!/bin/sh
# Installs this bundle: `sudo sh install.sh` on the board, or `sh install.sh --root FOLDER` into a mounted image.
set -eu
fail() { echo "$1" >&2; exit "${2:-1}"; }
case $#:${1:-} in
  0:) root= ;;
  2:--root) mkdir -p "$2"; root=$(cd "$2" && pwd); root=${root%/} ;;
  *) fail "Usage: sh install.sh [--root FOLDER]" 2 ;;
esac
cd "$(dirname "$0")"
umask 022

sha256sum --check --quiet --strict SHA256SUMS >&2 || fail "The bundle is damaged, so nothing was changed. Copy it again."
listed() { cut -c 67- SHA256SUMS | grep "$1" || true; }
deb=$(listed '\.deb$')
arch=$(dpkg-deb --field "$deb" Architecture)
if [ -z "$root" ]; then
  [ "$(id -u)" = 0 ] || fail "Only root can install. Run: sudo sh $0"
  here=$(dpkg --print-architecture)
  case $here in
    "$arch") ;;
    *64) fail "This bundle is for $arch. Make one with: mote bundle --arch $here" ;;
    *) fail "This system is 32-bit ($here). Install the 64-bit Raspberry Pi OS." ;;
  esac
fi
node -e 'var v = process.versions.node.split("."); process.exit(+!(process.getBuiltinModule && v[0] * 100 + +v[1] >= 2019))' 2>/dev/null ||
  fail "Mote needs Node 20.19, 22.3 or later, so nothing was changed. Debian 13 has one, and so has nodejs.org."
needed=$(($(du -sk models | cut -f 1) + $(dpkg-deb --field "$deb" Installed-Size)))
free=$(df -Pk "$([ -d "$root/usr" ] && echo "$root/usr" || echo "$root")" | awk 'NR == 2 { print $4 }')
[ "$free" -gt "$needed" ] || fail "Mote needs $((needed / 1024)) MB, and $((free / 1024)) MB are free. Nothing was changed."

if [ -z "$root" ]; then
  dpkg --install "$deb" >/dev/null
elif [ -e "$root/var/lib/dpkg/status" ]; then
  dpkg --root="$root" --log=/dev/null --force-script-chrootless,architecture,not-root --install "$deb" >/dev/null
else
  dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$root"
fi

models=$root/usr/lib/mote/bundled-models
listed '^models/' | while read -r file; do
  install -D -m 644 "$file" "$models/${file#models/}.tmp"
  sync "$models/${file#models/}.tmp"
  mv "$models/${file#models/}.tmp" "$models/${file#models/}"
done

set --
while read -r setting; do set -- "$@" --set "$setting"; done <settings
if [ -n "$root" ]; then
  exec node "$root/usr/lib/mote/dist/mote.cjs" service install --root "$root" "$@"
elif [ -d /run/systemd/system ]; then
  exec mote service install "$@"
fi
while IFS== read -r name value; do mote config set "$name" "$value"; done <settings
echo "Mote is installed. There is no systemd running here, so start it with: mote run"
