package profiles

import (
	"cmp"
	"slices"
	"strings"

	"paddock/internal/config"
)

// toolKeys are the keys with which a built-in profile describes its tools.
func toolKeys() []key {
	return []key{
		builtinList("runtimes", func(*merger, string) {}), // the commands that select the profile, less its network
		builtinList("settings", func(m *merger, v string) { m.settings = append(m.settings, v) }),
		builtinList("install_secrets", func(m *merger, v string) { m.InstallSecrets = append(m.InstallSecrets, v) }),
		builtinList("env.search", func(m *merger, v string) {
			m.Env["PATH"] = entry(m, cmp.Or(m.Env["PATH"].Value, "/usr/local/bin:/usr/bin:/bin")+":"+m.abs(v))
		}),
	}
}

// selectedByCommand returns a built-in profile if the command is one of its managers, and the profile without its
// network if the command is one of its runtimes. For any other command it returns nil.
func selectedByCommand(name string, command []string) (*layer, error) {
	if len(command) == 0 {
		return nil, nil
	}
	program := strings.TrimRight(command[0], "0123456789.") // python3.12 is python
	profile, err := builtinLayer(name)
	if err != nil {
		return nil, err
	}
	begins := func(words string) bool {
		first, rest, _ := strings.Cut(words, " ")
		return first == program && config.Setting{Command: rest}.AppliesTo(command[1:])
	}
	switch {
	case slices.ContainsFunc(profile.values("managers", nil), begins):
		return profile, nil
	case slices.ContainsFunc(profile.values("runtimes", nil), begins):
		return profile.only(func(s config.Setting) bool { return s.Key != "registries" && !strings.HasPrefix(s.Key, "network.") }), nil
	}
	return nil, nil
}
