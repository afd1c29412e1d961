package shim

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSplitAgreesWithTheShell(t *testing.T) {
	for _, text := range []string{
		`--rw src`, `  --env  A=b	--gui `, `--ro 'my dir' --ro "it's"`, `a\ b \'c`, `"a\"b\\c\d" 'e\f'`, `'' ""x a'b'"c"`, `é"ü"`,
	} {
		out, err := exec.Command("sh", "-c", `printf '%s\0' `+text).Output()
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
		if got, err := Split(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v; the shell gives %q", text, got, err, want)
		}
	}
}
