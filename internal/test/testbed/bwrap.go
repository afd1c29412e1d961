package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// AddManyMounts makes later runs need so many mounts that paddock builds them itself, with no flag or file.
func (b *Bed) AddManyMounts() {
	var dirs []string
	for i := range 40 {
		dirs = append(dirs, b.Mkdir(fmt.Sprintf("%s/many/%d", b.Root, i)))
	}
	b.Setenv("SSL_CERT_DIR", strings.Join(dirs, ":"))
}

// WatchBwrap puts a script in front of bwrap, which refuses a finished tree while the file ~/refuse exists.
// want checks the sandboxes since it was last called, a letter each: t if paddock built the mounts, b if bwrap did.
func (b *Bed) WatchBwrap() (want func(starts string)) {
	bwrap, err := exec.LookPath("bwrap")
	b.check(err)
	log := b.Write(b.Root+"/starts", "")
	b.Write(b.Root+"/bin/bwrap", fmt.Sprintf(`#!/bin/bash
case "$*" in
*"--dev-bind /sys/root / "*) printf t >> %[1]s; test -e %[2]s/refuse && exit 1 ;;
--as-pid-1*) printf b >> %[1]s ;;
esac
exec %[3]s "$@"`, log, b.Home, bwrap))
	b.Setenv("PATH", b.Root+"/bin:"+filepath.Dir(Binary)+":"+os.Getenv("PATH"))
	return func(starts string) {
		b.T.Helper()
		if got := b.Read(log); got != starts {
			b.T.Fatalf("sandboxes started: got %q, want %q", got, starts)
		}
		b.Write(log, "")
	}
}
