package testbed

import (
	"fmt"
	"os/exec"
	"strings"
)

// AddManyMounts makes later runs need so many mounts that paddock uses its tree builder. It adds no flag, and no file
// to the home directory.
func (b *Bed) AddManyMounts() {
	var dirs []string
	for i := range 40 {
		dirs = append(dirs, b.Mkdir(fmt.Sprintf("%s/many/%d", b.Root, i)))
	}
	b.Setenv("SSL_CERT_DIR", strings.Join(dirs, ":"))
}

// BwrapSpy is a script in front of bwrap that records each sandbox as one letter:
// b if bwrap made its mounts, t if paddock's tree builder did, and p for the probe of the tree builder.
type BwrapSpy struct {
	bed *Bed
	log string
}

// SpyOnBwrap puts a BwrapSpy first on the PATH of later commands, even if the test sets PATH afterwards.
func (b *Bed) SpyOnBwrap() BwrapSpy {
	bwrap, err := exec.LookPath("bwrap")
	b.check(err)
	b.firstOnPath = b.Root + "/spy"
	spy := BwrapSpy{b, b.Write(b.firstOnPath+"/log", "")}
	b.Write(b.firstOnPath+"/bwrap", fmt.Sprintf(`#!/bin/bash
case "$*" in
*/paddock-probe*) kind=p ;;
*"--dev-bind /sys/root / "*) kind=t ;;
--as-pid-1*) kind=b ;;
esac
printf %%s "$kind" >> %[1]s
if [[ $kind == [pt] && -e %[1]s.refuse ]]; then echo "bwrap: the test refuses this tree" >&2; exit 1; fi
exec %[2]s "$@"`, spy.log, bwrap))
	return spy
}

// RefuseTrees makes bwrap fail from now on when it is given a tree from the tree builder.
func (s BwrapSpy) RefuseTrees() { s.bed.Write(s.log+".refuse", "") }

// Starts returns the letters that were recorded since the last call of Starts or Want.
func (s BwrapSpy) Starts() string {
	defer s.bed.Write(s.log, "")
	return s.bed.Read(s.log)
}

// Want fails the test unless Starts returns starts.
func (s BwrapSpy) Want(starts string) {
	s.bed.T.Helper()
	if got := s.Starts(); got != starts {
		s.bed.T.Fatalf("sandboxes started: got %q, want %q", got, starts)
	}
}
