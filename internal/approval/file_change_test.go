package approval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWriteIsShownAsADiffOnlyIfItCanBeForeseen(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes")
	check(t, os.WriteFile(file, []byte("one\ntwo\nthree\n"), 0o600))
	const changed = " one\n-two\n+2\n three\n"
	for call, want := range map[string]string{
		`write_file {"path":"p","content":"one\n2\nthree\n"}`:                                         changed,
		`edit_file {"path":"p","edits":[{"oldText":"two","newText":"2"}]}`:                            changed,
		`edit_block {"file_path":"p","old_string":"two","new_string":"2"}`:                            changed,
		`write_file {"path":"p","content":"x","mode":"append"}`:                                       "",
		`write_file {"path":"p","content":"eA==","encoding":"base64"}`:                                "",
		`write_file {"path":"p","content":"harmful","Content":"harmless"}`:                            "",
		`write_file {"path":"p","file_path":"other","content":"x"}`:                                   "",
		`append_to_file {"path":"p","content":"x"}`:                                                   "",
		`edit_file {"path":"p","edits":[{"oldText":"e","newText":"twice"}]}`:                          "",
		`edit_file {"path":"p","edits":[{"oldText":"two","newText":"harmful","NewText":"harmless"}]}`: "",
		`edit_file {"path":"p","edits":[{"oldText":"two","newText":"","new_str":"harmless"}]}`:        "",
	} {
		tool, args, _ := strings.Cut(call, " ")
		change := Request{State: Pending, Call: Call{Tool: tool, Args: []byte(args), Context: Context{File: file}}}.FileChange()
		if (change == nil) != (want == "") || change != nil && !strings.HasSuffix(change.Diff, want) {
			t.Errorf("%s: %+v", call, change)
		}
	}
}
