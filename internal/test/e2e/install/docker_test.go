package install

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"paddock/seccomp"
)

func TestDockerFilterIsTheBasicPresetAndMounts(t *testing.T) {
	content, err := os.ReadFile(repository + "/docker/seccomp.json")
	check(t, err)
	var filter struct{ Syscalls []struct{ Names []string } }
	check(t, json.Unmarshal(content, &filter))
	basic, err := seccomp.Describe(seccomp.Basic)
	check(t, err)

	got, want := []string{}, []string{"mount", "pivot_root", "umount2"}
	for _, rule := range filter.Syscalls {
		got = append(got, rule.Names...)
	}
	for _, group := range basic.Allowed {
		want = append(want, group.Calls...)
	}
	if runtime.GOARCH != "amd64" {
		// The file names amd64's older calls too, which Docker skips elsewhere.
		got = slices.DeleteFunc(got, func(call string) bool { return !slices.Contains(want, call) })
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(slices.Compact(want), got); diff != "" {
		t.Errorf("docker/seccomp.json (-want +got):\n%s", diff)
	}
}
