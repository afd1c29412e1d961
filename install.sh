#!/bin/sh
# Builds paddock from this checkout and installs it, with its completions and manual page.
set -eu

prefix=$HOME/.local
agreed=no
uninstall=no

usage() {
	cat <<END
usage: ./install.sh [--prefix DIR] [--yes] [--uninstall]
  --prefix DIR  install under DIR (default: ~/.local)
  --yes         install bubblewrap, if it is missing, without asking
  --uninstall   remove what this script installed; settings and caches stay
END
}

say() { printf 'install.sh: %s\n' "$*" >&2; }
fail() { say "$@"; exit 1; }

while [ $# -gt 0 ]; do
	case $1 in
	--prefix) [ $# -gt 1 ] || fail "--prefix needs a directory"; prefix=$2; shift ;;
	--prefix=*) prefix=${1#*=} ;;
	--yes | -y) agreed=yes ;;
	--uninstall) uninstall=yes ;;
	--help | -h) usage; exit ;;
	*) usage >&2; fail "unknown argument: $1" ;;
	esac
	shift
done
[ "$(uname -s)" = Linux ] || fail "paddock runs on Linux only"
case $prefix in
'') fail "--prefix needs a directory" ;;
\~ | \~/*) prefix=$HOME${prefix#\~} ;;
esac
prefix=$(realpath -ms "$prefix")
binary=$prefix/bin/paddock
CDPATH='' cd -- "$(dirname "$(realpath "$0")")"

# Calls "$1" SOURCE DESTINATION for each file but the binary.
each_extra() {
	"$1" completions/paddock.bash "$prefix/share/bash-completion/completions/paddock"
	"$1" completions/_paddock "$prefix/share/zsh/site-functions/_paddock"
	"$1" completions/paddock.fish "$prefix/share/fish/vendor_completions.d/paddock.fish"
	"$1" man/paddock.1 "$prefix/share/man/man1/paddock.1"
}
remove() { rm -f "$2"; }
copy() { install -D -m 644 "$1" "$2"; }

if [ $uninstall = yes ]; then
	if grep -qrsF -- "$binary" "${PADDOCK_DATA_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/paddock}/shims"; then
		fail "wrapped commands would stop working; see \`paddock wrap --list\`, and run \`paddock unwrap\` on each first"
	fi
	each_extra remove
	[ -e "$binary" ] || fail "there is no $binary; give the --prefix that you installed with"
	rm -f "$binary"
	say "removed paddock from $prefix"
	exit
fi

install_bubblewrap() {
	sudo=
	[ "$(id -u)" = 0 ] || sudo="sudo "
	if command -v apt-get >/dev/null; then
		line="${sudo}apt-get update && ${sudo}apt-get install -y bubblewrap"
	elif command -v dnf >/dev/null; then
		line="${sudo}dnf install -y bubblewrap"
	elif command -v pacman >/dev/null; then
		line="${sudo}pacman -S --needed --noconfirm bubblewrap"
	else
		fail "paddock needs bubblewrap (bwrap); install it with your package manager, then run this again"
	fi
	if [ $agreed = no ] && [ -t 0 ]; then
		printf 'paddock needs bubblewrap. Run "%s"? [y/N] ' "$line" >&2
		read -r answer || answer=
		case $answer in [yY] | [yY][eE][sS]) agreed=yes ;; esac
	fi
	[ $agreed = yes ] || fail "paddock needs bubblewrap; run this again with --yes, or install it yourself: $line"
	sh -c "$line" >&2 || fail "could not install bubblewrap; run this again once this has worked: $line"
}

needs_go="paddock needs Go $(sed -n 's/^go //p' go.mod) or later to build: https://go.dev/doc/install"
command -v go >/dev/null || fail "$needs_go"
for directory in "$prefix/bin" "$prefix/share"; do
	{ mkdir -p "$directory" && [ -w "$directory" ]; } || fail "cannot write to $directory; choose another --prefix"
done
command -v bwrap >/dev/null || install_bubblewrap

# Built beside its place and renamed into it, so that a running paddock and a failed build harm nothing.
staged=$prefix/bin/.paddock.$$
trap 'rm -f "$staged"' EXIT
trap 'exit 1' HUP INT TERM
say "building; the first time takes a few minutes"
scripts/build "$staged" || fail "the build failed, with $(go version); $needs_go"
chmod 755 "$staged"
mv -fT "$staged" "$binary"
each_extra copy

say "installed $binary"
case :$PATH: in
*:"$prefix/bin":* | *:"$prefix/bin/":*) ;;
*) say "$prefix/bin is not on your PATH; add it: export PATH=\"$prefix/bin:\$PATH\"" ;;
esac
case ${SHELL:-}:$prefix in
*/zsh:/usr/local) ;;
*/zsh:*) say "for completions, put this before compinit in ~/.zshrc: fpath+=(\"$prefix/share/zsh/site-functions\")" ;;
esac
