//go:build vm

package limits

import (
	"os"
	"testing"

	"paddock/internal/test/testbed"
)

// restrictBwrap does what AppArmor's bwrap-userns-restrict does: bwrap has every capability, and what it starts has
// none. That profile needs AppArmor 4, which the VM lacks, for rules that only allow. Like the copy in Ubuntu 24.04,
// this one has no mediate_deleted flag.
const restrictBwrap = `
profile bwrap /usr/bin/bwrap flags=(attach_disconnected) {
	capability,
	/{**,} rwlkm, network, unix, ptrace, signal, mount, umount, pivot_root, dbus,
	/** px -> bwrap//&unpriv_bwrap,
}
profile unpriv_bwrap flags=(attach_disconnected) {
	audit deny capability,
	/{**,} rwlkm, network, unix, ptrace, signal, mount, umount, pivot_root, dbus,
	/** pix -> &unpriv_bwrap,
}`

func TestEverythingWorksWhereAppArmorRestrictsBwrap(t *testing.T) {
	user := breakable(t)
	profile := user.Write("~/profile", restrictBwrap)
	asRoot(t, "apparmor_parser -r "+profile)
	t.Cleanup(func() { asRoot(t, "apparmor_parser -R "+profile) })
	root := testbed.New(t)
	root.UID = os.Getuid()
	asRoot(t, "chown -R 0:0 "+root.Root)
	for _, bed := range []*testbed.Bed{user, root} {
		bed.Write(".env", "A=1\n")
		bed.Write(".npmrc", "fund=false\n//registry.example/:_authToken=0123456789abcdef\n")
		bed.Write("~/.npmrc", "audit=false\n")
		bed.Write("src/a", "source\n")
		bed.Sandboxed("cat /proc/self/attr/current").OK().Shows("unpriv_bwrap")
		bed.Sandboxed("cat .env src/a && grep fund .npmrc && ! touch src/a").OK().Prints("source\nfund=false\n")
		bed.Sandboxed("cat ~/.npmrc", "--home", "own", "--profile", "node").OK().Shows("audit")
		bed.Sandboxed("cat ~/profile /etc/shadow", "--trace").Fails().Says("cat")
		bed.Sh("exec 3<src/a 4<<END\nhere\nEND\npaddock run -- cat /dev/fd/3 /dev/fd/4").OK().Prints("source\nhere\n")
		bed.Paddock("check").OK().Shows("ok    proxy", "ok    files", "ok    seccomp")
		bed.AddManyMounts()
		bed.Sandboxed("cat .env src/a && ! touch src/a").OK().Prints("source\n")
	}
	root.Sandboxed("chmod 666 /dev/null").Fails().Says("Read-only file system")
}
