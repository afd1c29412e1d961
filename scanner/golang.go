package scanner

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"strings"

	"paddock/internal/fspath"
)

// goSettings is the allowlist for Go's environment variables and for the file that `go env -w` writes.
func goSettings() []string {
	names := []string{"proxy", "sumdb", "noproxy", "nosumdb", "private", "insecure", "vcs", "flags", "toolchain", "experiment"}
	return append(withAndWithoutPrefix("go", names...), "cgo-", "goos", "goarch")
}

func (s *System) goEnvFile() string {
	file := s.env["GOENV"]
	if file == "" {
		return cmp.Or(s.env["XDG_CONFIG_HOME"], s.dirs.Home+"/.config") + "/go/env"
	}
	return file
}

// goHosts asks go for the hosts of its module proxies and its checksum database.
func (s *System) goHosts() ([]string, error) {
	settings := []string{s.env["GOPROXY"], s.env["GOSUMDB"], s.env["GOENV"]}
	known, err := s.cachedFacts("go", settings, func(program string) (registryFacts, error) {
		// With no config directory, go writes no telemetry files. GOENV still points it to the user's settings.
		file := s.goEnvFile()
		out, err := s.askTool(program, []string{"env", "-json", "GOPROXY", "GOSUMDB"},
			"GOTOOLCHAIN=local", "GOENV="+file, "XDG_CONFIG_HOME="+os.DevNull)
		var env struct{ GOPROXY, GOSUMDB string }
		if err == nil {
			err = json.Unmarshal(out, &env)
		}
		return registryFacts{Hosts: hostsOfGo(env.GOPROXY, env.GOSUMDB), Files: []string{file}}, err
	})
	return known.Hosts, err
}

func hostsOfGo(proxies, sumdb string) []string {
	addresses := strings.FieldsFunc(proxies, func(r rune) bool { return r == ',' || r == '|' })
	// GOSUMDB is "NAME[+KEY] [URL]".
	if fields := strings.Fields(sumdb); len(fields) > 0 {
		name, _, _ := strings.Cut(fields[len(fields)-1], "+")
		addresses = append(addresses, name)
	}
	var hosts []string
	for _, address := range addresses {
		if address == "direct" || address == "off" {
			continue
		}
		if !strings.Contains(address, "://") {
			address = "https://" + address
		}
		hosts = append(hosts, hostsOf(address)...)
	}
	return hosts
}

// GoStandardLibrary returns the user's build cache, and the IDs under which it would hold the compiled packages of the
// standard library. flags are build flags such as -race. It compiles nothing, and returns "" if there is no such cache.
func (s *System) GoStandardLibrary(flags []string) (cache string, actions []string, err error) {
	program, installed := s.search.Find("go")
	if !installed {
		return "", nil, nil
	}
	env := []string{"GOTOOLCHAIN=local", "GOENV=" + s.goEnvFile(), "XDG_CONFIG_HOME=" + os.DevNull, "GOWORK=off", "GOPROXY=off", "GOCACHEPROG="}
	out, err := s.askTool(program, []string{"env", "GOCACHE"}, env...)
	cache = fspath.Real(strings.TrimSpace(string(out)))
	// A cache that a sandbox can write could name any of the user's files as a result.
	if _, missing := os.Stat(cache + "/00"); err != nil || missing != nil || fspath.WithinAny(cache, s.search.Avoid) {
		return "", nil, err
	}
	// To tell whether a package is stale, go works out its ID, which this setting has it print on stderr.
	script := append([]string{"-c", `exec "$@" 2>&1`, "sh", program, "list", "-e", "-f={{if .Stale}}{{end}}"}, flags...)
	out, err = s.askTool("/bin/sh", append(script, "std"), append(env, "GODEBUG=gocachehash=1")...)
	for _, found := range regexp.MustCompile(`(?m)^HASH(?:\[build \S+\]:| subkey .* =) ([0-9a-f]{64})$`).FindAllSubmatch(out, -1) {
		actions = append(actions, string(found[1]))
	}
	return cache, actions, err
}
