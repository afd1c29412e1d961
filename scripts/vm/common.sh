# Shared by the scripts of this directory.
# shellcheck shell=bash disable=SC2034

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
repository=$(cd "$here/../.." && pwd)
# Not paddock's own cache, which `paddock clean` empties.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/paddock-tests
PATH=$PATH:/usr/sbin:/sbin

say() { echo "${0##*/}: $*" >&2; }

die() {
	say "$@"
	exit 2
}

# need PROGRAM DEBIAN_PACKAGE
need() { command -v "$1" >/dev/null || die "$1 is missing: apt-get install $2"; }
