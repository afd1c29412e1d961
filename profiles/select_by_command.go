package profiles

import (
	"cmp"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/config"
)

// toolKeys are the keys with which a built-in profile describes its tools.
func toolKeys() []key {
	notMerged := func(*merger, string) {} // the key is read before the merge, or not by the merge
	return []key{
		builtinList("managers", notMerged), // the commands that select the profile
		builtinList("runtimes", notMerged), // the commands that select the profile without its network
		builtinList("install_secrets", func(m *merger, v string) { m.InstallSecrets = append(m.InstallSecrets, v) }),
		builtinList("env.search", func(m *merger, v string) {
			m.Env["PATH"] = entry(m, cmp.Or(m.Env["PATH"].Value, "/usr/local/bin:/usr/bin:/bin")+":"+m.abs(v))
		}),
		builtinList("downloads", func(m *merger, v string) { m.Downloads = append(m.Downloads, v) }),
		builtinList("env.outputs", func(m *merger, v string) { m.Outputs = append(m.Outputs, v) }),
		builtinList("creates.variables", notMerged), builtinList("creates.commands", notMerged), builtinList("creates.files", notMerged), // creating.go reads these
		// tasks.go reads these.
		builtinList("tasks.commands", notMerged), builtinList("tasks.programs", notMerged), builtinList("tasks.subcommands", notMerged),
		builtinList("tasks.value_options", notMerged), builtinList("tasks.foreign_options", notMerged),
		builtinList("tasks.fetch", notMerged), builtinList("tasks.fetch_after", notMerged),
		builtinList("tasks.publishes", notMerged), builtinList("tasks.identifies", notMerged),
		builtinList("tasks.links", notMerged), builtinList("tasks.builds", notMerged),
	}
}

// selectedByCommand returns a built-in profile if the command is one of its managers. It returns the profile without
// its network if the command is one of its runtimes or tasks. For any other command it returns nil.
func (m *merger) selectedByCommand(profile *layer) *layer {
	begins := func(words string) bool {
		first, rest, _ := strings.Cut(words, " ")
		return first == cmdline.Program(m.words[0]) && config.Setting{Command: rest}.AppliesTo(m.PlainCommand()[1:])
	}
	switch {
	case len(m.words) == 0:
	case slices.ContainsFunc(profile.values("managers", nil), begins):
		return profile
	case slices.ContainsFunc(profile.values("runtimes", nil), begins), m.taskProfile == profile.origin.Name:
		return profile.only(func(s config.Setting) bool { return s.Key != "registries" && !strings.HasPrefix(s.Key, "network.") })
	}
	return nil
}
