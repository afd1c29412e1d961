package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"paddock/internal/fspath"
	"paddock/profiles"
)

// Each case lists every mount at or below home, except the caches of the node profile,
// as "KIND PATH" with the path relative to home. The command starts in
// p. A file written "NAME -> TARGET" is a symlink.
func TestPolicyToMounts(t *testing.T) {
	const base = "scratch .; rw p"
	const withGit = "scratch .; generated .gitconfig; rw p"
	for _, test := range []struct {
		name, files, flags, want string
		request                  profiles.Request
		options                  Options
	}{
		{name: "empty project", files: "p/a", want: base},
		{name: "defaults", files: "p/.env, p/.env.example, p/.git/config, p/src/a, p/.github/workflows/a, p/.github/other",
			want: base + "; hidden p/.env; ro p/.git; ro p/.github/workflows; ro p/src"},
		{name: "secrets at any depth", files: "p/a/b/c/.env, p/src/.env.local, p/dist/.env",
			want: base + "; hidden p/a/b/c/.env; hidden p/dist/.env; ro p/src; hidden p/src/.env.local"},
		{name: "dependencies", files: "p/node_modules/x/.env, p/vendor/x/.env, p/venv/lib/site-packages/x/.env, p/apps/vendor/.env",
			want: base + "; hidden p/apps/vendor/.env"},
		{name: "source only in packages", files: "p/a/src/x, p/b/src/x, p/b/go.mod, p/dist/src/x, p/dist/package.json",
			want: base + "; ro p/b/src"},
		{name: "a virtualenv called .env", files: "p/.env/pyvenv.cfg", want: base},
		{name: "naming a path lifts its default", files: "p/.env, p/src/a, p/src/.env", flags: "ro=.env rw=src",
			want: base + "; ro p/.env; rw p/src; hidden p/src/.env"},
		{name: "the tighter rule of one layer wins", files: "p/a, data/a", flags: "rw=~/data ro=~/data", want: "scratch .; ro data; rw p"},
		{name: "hide covers grants and guards", files: "p/a/.env, p/a/b/c", flags: "hide=a ro=a/b", want: base + "; hidden p/a"},
		{name: "a symlink in the project shows nothing", files: "p/src -> ../private, private/a", want: base},
		{name: "a grant keeps its symlink", files: "p/a, disk/a, data -> disk", flags: "ro=~/data", want: "scratch .; link data; ro disk; rw p"},
		{name: "granted repository", files: "p/a, r/.git/config, r/src/a, r/api/.env", flags: "rw=~/r",
			want: base + "; rw r; ro r/.git; hidden r/api/.env"},
		{name: "granted directory", files: "p/a, w/.env, w/r/.git/config, w/r/x/.env, w/plain/.env", flags: "rw=~/w",
			want: base + "; rw w; hidden w/.env; ro w/r/.git; hidden w/r/x/.env"},
		{name: "read-only repository", files: "p/a, r/.git/config, r/.env, s/.env", flags: "ro=~/r ro=~/s",
			want: base + "; ro r; hidden r/.env; ro s"},
		{name: "profile git", files: "p/.git/config, p/.git/hooks/a, p/.git/index, p/sub/.git", flags: "profile=git",
			want: "scratch .; generated .gitconfig; rw p; ro p/.git/config; ro p/.git/hooks; ro p/sub/.git"},
		{name: "MCP server", files: "p/.git/config, p/.git/index, p/.env, p/src/a", flags: "rw=.",
			request: profiles.Request{Base: "mcp/server", NoProject: true}, want: base + "; hidden p/.env; ro p/.git/config"},
		{name: "review", files: "p/.env, p/src/a", want: "scratch .; staged p; hidden p/.env",
			options: Options{StageIn: func(string) (string, string) { return "/upper", "/work" }}},
		{name: "dev", files: "p/.env, p/.env.example, p/src/a, p/a/go.mod, p/a/src/a, p/.git/config, p/.vscode/a, p/dist/.env", flags: "dev=true",
			want: withGit + "; ro p/.env; ro p/.git/config; ro p/.vscode"},
		{name: "dev opens no other repository", files: "p/a, r/.git/config, r/.env", flags: "dev=true rw=~/r", want: withGit + "; rw r; hidden r/.env; ro r/.git"},
		{name: "a script and its package", files: "p/a, tool/package.json, tool/bin/x.js, tool/deep/.env",
			request: profiles.Request{Command: []string{"node", "../tool/bin/x.js"}}, want: base + "; ro tool; hidden tool/deep/.env"},
		{name: "a loose script", files: "p/a, x.js, notes", request: profiles.Request{Command: []string{"node", "../x.js"}}, want: base + "; ro x.js"},
		{name: "a symlink picks no script", files: "p/x.js -> ../x.js, x.js", request: profiles.Request{Command: []string{"node", "x.js"}}, want: base},
		{name: "all of home", files: "p/a, .ssh/id", flags: "ro=~",
			want: "ro .; hidden .cache/paddock; hidden .config/paddock; hidden .local/share/paddock; hidden .local/state/paddock; hidden .ssh; rw p"},
	} {
		t.Run(test.name, func(t *testing.T) {
			home := fspath.Real(t.TempDir())
			for file := range strings.SplitSeq(test.files, ", ") {
				create(t, home, file)
			}
			request := test.request
			request.Dir, request.Environ = home+"/p", []string{"HOME=" + home}
			for flag := range strings.FieldsSeq(test.flags) {
				name, value, _ := strings.Cut(flag, "=")
				request.Flags = append(request.Flags, profiles.FlagValue{Name: name, Value: value})
			}
			policy, err := profiles.Resolve(request)
			if err != nil {
				t.Fatal(err)
			}
			plan, err := NewPlan(policy, test.options)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, m := range plan.Mounts {
				if relative, _ := filepath.Rel(home, m.Path); filepath.IsLocal(relative) && m.Origin.Name != "node" {
					got = append(got, string(m.Kind)+" "+relative)
				}
			}
			if diff := cmp.Diff(strings.Split(test.want, "; "), got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func create(t *testing.T, home, file string) {
	t.Helper()
	name, target, isSymlink := strings.Cut(file, " -> ")
	path := filepath.Join(home, name)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil && isSymlink {
		err = os.Symlink(target, path)
	} else if err == nil {
		err = os.WriteFile(path, []byte("text"), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}
