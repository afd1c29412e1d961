package scanner

import (
	"cmp"
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// pnpmStore returns the path of the store that pnpm uses outside the sandbox. pnpm records that path in node_modules,
// and refuses to add a package there with another, so the sandbox's private store has to have the same one.
func (s *System) pnpmStore() string {
	home := s.dirs.Home
	config := cmp.Or(s.env["XDG_CONFIG_HOME"], home+"/.config")
	candidates := []string{s.env["pnpm_config_store_dir"], s.env["npm_config_store_dir"]}
	for _, file := range []string{home + "/.npmrc", config + "/pnpm/config.yaml", config + "/pnpm/rc"} {
		text, _ := safefile.ReadText(fspath.Abs(file, "/", home))
		for line := range strings.Lines(text) {
			if at := strings.IndexAny(line, "=:"); at > 0 && (strings.TrimSpace(line[:at]) == "store-dir" || line[:at] == "storeDir") {
				candidates = append(candidates, strings.Trim(line[at+1:], " \t\r\n\"'"))
			}
		}
	}
	candidates = append(candidates, filepath.Join(s.env["PNPM_HOME"], "store"), filepath.Join(s.env["XDG_DATA_HOME"], "pnpm/store"))
	for _, dir := range candidates {
		if filepath.IsAbs(dir) || strings.HasPrefix(dir, "~/") {
			return fspath.Abs(dir, "/", home)
		}
	}
	return filepath.Join(home, ".local/share/pnpm/store")
}
