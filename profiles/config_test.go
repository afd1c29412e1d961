package profiles_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"paddock/internal/ui"
	"paddock/profiles"
)

// setUp enters an empty project in a scratch home, with the two files.
func setUp(t testing.TB, profilesText, projectText string) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "PADDOCK_DATA_DIR"} {
		t.Setenv(name, "")
	}
	for name, text := range map[string]string{".config/paddock/profiles.toml": profilesText, "project/paddock.toml": projectText} {
		path := filepath.Join(home, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if text != "" {
			err = errors.Join(err, os.WriteFile(path, []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(home + "/project")
}

func TestWhatWidens(t *testing.T) {
	const tight = "[default]\nseccomp = 'strict'\nlimits = { mem = '1G', cpu = 1, pids = 50, timeout = 60 }\nfilesystem.hide = ['keys']"
	const loose = "[default]\nseccomp = 'none'\nnetwork.mode = 'full'\ngui = true"
	for _, group := range []struct {
		profiles         string
		tightens, widens []string
	}{
		{"", []string{
			"version = 1", "seccomp = 'strict'", "seccomp = 'basic'", "network.mode = 'OFF'", "network.deny = ['*']", "gui = false",
			"filesystem.hide = ['~/anything', 'a']", "filesystem.ro = ['.', 'lib', 'a/../b', '.env.example', '~/project/lib']",
			"limits = { mem = '1T', cpu = 64, pids = 9, timeout = 0 }", "commands.make.seccomp = 'strict'",
		}, []string{
			"profiles = ['node']", "seccomp = 'none'", "gui = true", "home = 'a'", "optional = ['ssh_agent']",
			"network.mode = 'allow'", "network.mode = 'full'", "network.domains = ['a.example.com']",
			"network.publish = [80]", "network.publish = ['auto']", "network.forward = [80]",
			"env.pass = ['A']", "env.set.A = '1'", "filesystem.rw = ['lib']",
			"filesystem.ro = ['..']", "filesystem.ro = ['../project-2']", "filesystem.ro = ['/etc']", "filesystem.ro = ['~/.ssh']",
			"filesystem.ro = ['.env']", "filesystem.ro = ['a/.env.local']", "filesystem.ro = ['.env.d/a']",
			"filesystem.ro = ['link']", "filesystem.ro = ['link/a']",
			"filesystem.hide = ['a']\ncommands.make.filesystem.ro = ['a/b']", "commands.other.gui = true",
		}},
		{tight, []string{"seccomp = 'strict'", "limits = { mem = '1024M', cpu = 0.5, pids = 50, timeout = '1m' }"}, []string{
			"seccomp = 'basic'", "limits.mem = '2G'", "limits.cpu = 2", "limits.pids = 51", "limits.timeout = 61", "limits.timeout = 0",
			"filesystem.ro = ['keys']", "filesystem.ro = ['keys/a']",
		}},
		{loose, []string{"seccomp = 'basic'", "network.mode = 'allow'", "gui = true"}, nil},
	} {
		for want, texts := range map[bool][]string{false: group.tightens, true: group.widens} {
			for _, text := range texts {
				setUp(t, group.profiles, text)
				t.Setenv("PATH", "") // no registry to ask
				if err := os.Symlink(".", "link"); err != nil {
					t.Fatal(err)
				}
				_, err := profiles.Resolve(profiles.Request{Command: []string{"make"}})
				if _, widens := errors.AsType[*profiles.UntrustedError](err); widens != want || !widens && err != nil {
					t.Errorf("%s, under %q: got %v, want widens = %v", text, group.profiles, err, want)
				}
			}
		}
	}
}

func TestLayersApplyInOrder(t *testing.T) {
	layers := []string{"default", "base", "team", "flagged", "project", "make", "make test", "flags"}
	// Each layer sets its own variable, and those of all later ones.
	sets := func(from int) string {
		var pairs []string
		for i := range layers[from:] {
			pairs = append(pairs, fmt.Sprintf("V%d = %q", from+i, layers[from]))
		}
		return "\nenv.set = { " + strings.Join(pairs, ", ") + " }\n"
	}
	setUp(t, "[flagged]"+sets(3)+"[team]\nprofiles = ['Base']"+sets(2)+"[base]"+sets(1)+"[default]"+sets(0),
		"profiles = ['team']"+sets(4)+"[commands.' make  test']"+sets(6)+"[commands.make]"+sets(5)+"[commands.'make tes']"+sets(0))
	policy, err := profiles.Resolve(profiles.Request{
		Command: []string{"/usr/bin/make", "test", "-j2"}, Untrusted: profiles.AcceptOnce,
		Flags: []profiles.FlagValue{{Name: "env", Value: "V7=flags"}, {Name: "profile", Value: "flagged"}, {Name: "profile", Value: "base"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i := range layers {
		got = append(got, policy.Env[fmt.Sprint("V", i)].Value)
	}
	if diff := cmp.Diff(layers, got) + cmp.Diff(layers[:4], policy.Profiles); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesNameFileLineAndFix(t *testing.T) {
	for _, c := range []struct{ profiles, project, where, fix string }{
		{"", "\n\nseccomp = basic", "paddock.toml:3: expected", `key = "text"`},
		{"", "[network]\ndomians = []", "paddock.toml:2: network.domians: unknown key", "did you mean domains?"},
		{"", "[network]\nMode = 'off'", "paddock.toml:2: network.Mode: unknown key", "did you mean mode?"},
		{"", "[limits]\nseccomp = 'strict'", "paddock.toml:2:", "above the first [table]"},
		{"", "ro = ['a']", "paddock.toml:1:", "under [filesystem]"},
		{"", "caches = ['~/.ssh']", "paddock.toml:1: caches: unknown key", "the keys here are"},
		{"", "[filesystem]\nro = 'a'", "paddock.toml:2: filesystem.ro: wrong type", "a list of quoted texts"},
		{"", "filesystem.hide = ['*.pem']", "paddock.toml:1: filesystem.hide:", "no wildcards"},
		{"", "filesystem.hide = ['$HOME/a']", "paddock.toml:1: filesystem.hide:", "only ~/ is expanded"},
		{"", "optional = ['ssh_agnet']", "paddock.toml:1: optional: unknown module", "did you mean ssh_agent?"},
		{"", "[[network]]", "paddock.toml:1: network: wrong type", "a table"},
		{"", "network.publish = [\n  80,\n  70000,\n]", `paddock.toml:3: network.publish: "70000" is not a port`, "1 to 65535"},
		{"", "[commands.other]\nlimits.mem = 512", "paddock.toml:2: commands.other.limits.mem:", "512M"},
		{"", "[commands.' ']", "paddock.toml:1:", "first words"},
		{"", "\nprofiles = ['ndoe']", `paddock.toml:2: profiles: unknown profile "ndoe"`, "did you mean node?"},
		{"", "version = 2\nfuture = 1", "paddock.toml:1: version: format 2 is newer", "upgrade"},
		{"", "a = " + strings.Repeat("[", 500_000), "paddock.toml: nested deeper", "a few levels of tables"},
		{"", strings.Repeat("a.", 400_000) + "a = 1", "paddock.toml: nested deeper", "a few levels of tables"},
		{"", strings.Repeat("#", 1<<20+1), "paddock.toml is over the limit of 1 MiB", "smaller"},
		{"seccomp = 'strict'", "", "profiles.toml:1: seccomp: not a profile", "[default]"},
		{"[profiles.a]", "", "profiles.toml:1:", "a profile is [NAME]"},
		{"[a]\n[a.network]\nmode = 'on'", "", "profiles.toml:3: a.network.mode:", "off, allow or full"},
		{"[a]\nprofiles = ['b']\n[b]\nprofiles = ['c']\n[c]\nprofiles = ['b']", "", "profiles.toml:6: c.profiles: profile cycle: b -> c -> b", `take "b" out`},
		{"[a]\n[a.commands.x]\nprofiles = ['a']", "", "profiles.toml:3: a.commands.x.profiles: profile cycle: a -> a", `take "a" out`},
	} {
		setUp(t, c.profiles, c.project)
		_, err := profiles.Resolve(profiles.Request{Untrusted: profiles.AcceptOnce})
		if err == nil || !strings.Contains(err.Error(), c.where) || !strings.Contains(strings.Join(ui.Hints(err), "\n"), c.fix) {
			t.Errorf("%.60q: got %v %q, want %q and %q", c.profiles+c.project, err, ui.Hints(err), c.where, c.fix)
		}
	}
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	const text = "# note\r\n[network]\r\nmode = \"off\"\r\ndeny = [\"a.example.com\"]\r\n"
	for _, saved := range []string{text, "\ufeff" + text, "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"} {
		setUp(t, "", saved)
		if policy, err := profiles.Resolve(profiles.Request{}); err != nil || len(policy.Network.Deny) != 1 {
			t.Errorf("%q: %v", saved, err)
		}
	}
}

// BenchmarkResolve's time for each entry must not grow with their number.
func BenchmarkResolve(b *testing.B) {
	for _, count := range []int{0, 1, 500, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var own, project strings.Builder
			for i := range count {
				fmt.Fprintf(&own, "[p%d]\nprofiles = ['p%d']\nfilesystem.hide = ['h%[1]d']\n", i, i+1)
				fmt.Fprintf(&project, "[commands.c%d]\nprofiles = ['p0']\nnetwork.domains = ['h%[1]d.example.com']\nfilesystem = { ro = ['r%[1]d'], rw = ['w%[1]d'] }\n", i)
			}
			if count > 0 {
				fmt.Fprintf(&own, "[p%d]\n", count)
			}
			setUp(b, own.String(), project.String())
			for b.Loop() {
				if _, err := profiles.Resolve(profiles.Request{Command: []string{"c0"}, Untrusted: profiles.AcceptOnce}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
