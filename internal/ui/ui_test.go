package ui

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLineEscapesArgumentsButNotLayout(t *testing.T) {
	var out strings.Builder
	Line(&out, "%s\t%3d\t%v", "é\x1b[2J\t\u202e\xff", 7, errors.New("a\nb"))
	if want := `é\x1b[2J\t\u202e\xff` + "\t  7\t" + `a\nb` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestQuoteSurvivesAShell(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", "$(id)", "*", "a;b", "\x1b[0m'\\\n", "é", "~"}
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+Quote(words...)).Output()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(words, strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")); diff != "" {
		t.Error(diff)
	}
}

func TestHintsSurviveWrapping(t *testing.T) {
	err := Hint(fmt.Errorf("outer: %w", Hint(errors.New("cause"), "first")), "second")
	if diff := cmp.Diff([]string{"first", "second"}, Hints(err)); diff != "" || err.Error() != "outer: cause" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"domain": "domains", "MODE": "mode", "dney": "deny", "colour": ""} {
		if got := Nearest(word, []string{"mode", "domains", "deny"}); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
