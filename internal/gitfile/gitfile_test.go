package gitfile

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func git(t *testing.T, dir, stdin, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(stdin), []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(script, err)
	}
	return string(out)
}

func TestConfigMeansWhatItDoesToGit(t *testing.T) {
	const config = "# c\r\n[Core] Editor = a  \"b # \\\"c\\\" \" ; d\r\n[a \"B.\\\"c\"]\nx = 1\\\n 2\\t\\n\\\\\nempty =\n[old.Style]\ny=\"\"z"
	settings, err := ParseConfig(config)
	written := ""
	for _, s := range settings {
		written += s.String()
	}
	const list = "git config --file - --list"
	if want, got := git(t, "/", config, list), git(t, "/", written, list); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for end := range config {
		_, _ = ParseConfig(config[:end]) // must not panic
	}
	if _, err := ParseConfig("[a]\nb = \"c\n"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Error(err)
	}
}

func TestIndexListsWhatGitDoes(t *testing.T) {
	all := func([]byte) bool { return true }
	for version := 3; version <= 4; version++ {
		dir := t.TempDir()
		want := git(t, dir, "", fmt.Sprintf("git init -q; mkdir d; touch a d/%s d/y z; git add a d; git add -N z; git update-index --index-version %d; git ls-files",
			strings.Repeat("x", 200), version))
		data, _ := os.ReadFile(dir + "/.git/index")
		index, err := ParseIndex(bytes.Clone(data), "", all)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, entry := range index.Entries {
			got += entry.Name + "\n"
		}
		if got != want || !bytes.Equal(index.Bytes(), data) {
			t.Errorf("version %d: got %q, want %q and the same bytes", version, got, want)
		}
		for end := range data {
			if _, err := ParseIndex(data[:end], "", all); err == nil {
				t.Errorf("version %d: the first %d bytes pass for an index", version, end)
			}
		}
	}
}
