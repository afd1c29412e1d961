package gateway

import (
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/mcp/clientconfig"
	"paddock/profiles"
)

// ownSettingsFlags lets a server read the .env beside its own code, where many keep their API key. That directory is
// the read-only grant that holds its script, or the one that `uv --directory` names. The entries that paddock 0.1.0
// wrote rely on this, and name no .env.
//
// A directory that has an MCP client's file is a project that merely ships a server, and its .env is not the server's.
func ownSettingsFlags(config Config) (flags []profiles.FlagValue) {
	workdir, _ := os.Getwd()
	home := os.Getenv("HOME")
	real := func(path string) string { return fspath.Real(fspath.Abs(path, workdir, home)) }
	for _, grant := range config.Settings {
		dir := real(grant.Value)
		holdsCode := grant.Name == "ro" && slices.ContainsFunc(config.Command[:min(2, len(config.Command))], func(word string) bool {
			info, err := os.Stat(real(word))
			return err == nil && info.Mode().IsRegular() && fspath.Within(real(word), dir)
		})
		at := slices.Index(config.Command, "--directory") + 1
		namedByUv := grant.Name == "rw" && filepath.Base(config.Command[0]) == "uv" && at > 0 && at < len(config.Command) && real(config.Command[at]) == dir
		if !holdsCode && !namedByUv {
			continue
		}
		shipsServers := slices.ContainsFunc(clientconfig.Existing(home, dir), func(file clientconfig.Location) bool { return file.Project != "" })
		if info, err := os.Lstat(dir + "/.env"); err == nil && info.Mode().IsRegular() && !shipsServers {
			flags = append(flags, profiles.FlagValue{Name: "ro", Value: dir + "/.env"})
		}
	}
	return flags
}
