package upgrade_test

import (
	"os/exec"
	"testing"

	"paddock/internal/test/testbed"
)

func TestLock(t *testing.T) {
	bed := bedWithEveryKey(t)
	bed.Write("vendor/lib.js", "one")
	bed.Write("vendor/.env", "SECRET=1")
	// The built-in profile git has changed since 0.1.0, and so has core.toml.
	bed.Sh("paddock add vendor && paddock set --profile git && paddock lock update").OK()

	upgrade(bed)
	bed.Sh("paddock lock verify").OK()
	bed.Sh("paddock lock update").OK().Says("is unchanged")
	bed.Write("vendor/lib.js", "two")
	bed.Sh("paddock lock verify").Exits(1).Prints("changed file: vendor/lib.js\n")
}

// lockSystem has 0.1.0 write a system lock for a project with these flags, and upgrades.
func lockSystem(t *testing.T, flags string) *testbed.Bed {
	bed := testbed.New(t)
	installRelease(bed)
	// Hiding the system's directories saves hashing them.
	bed.Write(profilesFile, "[default]\nfilesystem.hide = [\"/usr\", \"/bin\", \"/sbin\", \"/lib\"]\n")
	for _, name := range []string{"~/plain/file", "~/.yarnrc", "~/.asdfrc", "~/.config/zed/settings.json"} {
		bed.Write(name, "one")
	}
	for _, dir := range []string{"~/code/site", "~/code/site/backend", "~/code/group/deep", "~/loose"} {
		for _, name := range []string{"file", ".env", ".husky/pre-commit", ".vscode/.env", "AGENTS.md", ".cargo/config.toml"} {
			bed.Write(dir+"/"+name, "one")
		}
	}
	bed.Sh("git init -q ~/code/group/deep && git init -q ~/code/site && cd ~/code/site && " +
		"git commit -q --allow-empty -m first && git worktree add -q ../branch").OK()
	bed.Sh("paddock set " + flags + " && paddock lock update --system && paddock lock verify").OK()
	upgrade(bed)
	return bed
}

func TestSystemLockSurvivesTheUpgrade(t *testing.T) {
	for _, flags := range []string{
		"--ro ~/plain --profile python",
		"--ro ~/plain --profile java",
		"--rw ~/plain",
		"--ro ~/loose",
		"--rw ~/loose",
		"--ro ~/code/site",
		"--rw ~/code/site",
		"--rw ~/code/site --profile git",
		"--ro ~/code",
		"--rw ~/code",
		"--rw ~/code --profile git",
		"--rw ~/code/branch --profile git",
		"--ro ~/code --rw ~/code/site",
		"--ro ~",
		"--rw ~",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			bed := lockSystem(t, flags)
			bed.Sh("paddock lock verify").OK()
			bed.Sh("paddock lock update --system && paddock lock verify").OK()
		})
	}
}

func TestSystemLockStillFindsDrift(t *testing.T) {
	for _, c := range []struct{ flags, change, drift, path string }{
		{"--ro ~/plain", "echo two > ~/plain/file", "changed mount: ", "~/plain"},
		{"--ro ~/code", "echo two > ~/code/site/file", "changed mount: ", "~/code"},
		{"--ro ~/code", "echo two > ~/code/site/.env", "changed mount: ", "~/code"},
		{"--ro ~", "echo two > ~/plain/file", "changed mount: ", "~/"},
		{"--rw ~/code/site", "echo two > ~/code/site/.husky/pre-commit", "changed mount: ", "~/code/site/.husky"},
		{"--rw ~/code/site", "rm ~/code/site/.env", "removed system: hidden ", "~/code/site/.env"},
		{"--rw ~/code", `echo 'filesystem.rw = ["~/plain"]' >> ` + profilesFile, "added system: rw ", "~/plain"},
	} {
		t.Run(c.flags+" "+c.change, func(t *testing.T) {
			t.Parallel()
			bed := lockSystem(t, c.flags)
			bed.Sh(c.change).OK()
			bed.Sh("paddock lock verify").Exits(1).Prints(c.drift + bed.Path(c.path) + "\n")
		})
	}
}

func TestUpdatedSystemLockIgnoresNothing(t *testing.T) {
	bed := lockSystem(t, "--rw ~/code")
	bed.Sh("paddock lock update --system").OK()
	added := bed.Write("~/code/site/.env.local", "")
	if out, err := exec.Command("truncate", "--size=+1", installedPath(bed)).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	bed.Sh("paddock lock verify").Exits(1).Prints("added system: hidden " + added + "\nchanged mount: /run/paddock/paddock\n")
}
