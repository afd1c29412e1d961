package run_test

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// pid 1 takes over the process from its package's init function. If one of its imports made that function wait for
// package unicode, nearly every library would be initialised first, and each run would pay for them a second time.
func TestPid1ComesBeforeTheLibrariesAreInitialised(t *testing.T) {
	trace := testbed.New(t).Sh("GODEBUG=inittrace=1 paddock version").OK().Stderr
	before, after, found := strings.Cut(trace, "init paddock/internal/launch/pid1 ")
	if !found || strings.Contains(before, "init unicode ") || !strings.Contains(after, "init unicode ") {
		t.Errorf("pid 1 is not initialised before package unicode:\n%s", trace)
	}
}
