package scanner

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"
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
