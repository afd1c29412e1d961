package scanner

import (
	"encoding/json"
	"os"
	"strings"
)

// goRegistry learns the module proxy and the checksum database.
func (s *System) goRegistry() (Registry, error) {
	settings := []string{os.Getenv("GOPROXY"), os.Getenv("GOSUMDB"), os.Getenv("GOENV")}
	known, err := s.learned("go", settings, func(program string) (registryFacts, error) {
		// With no config directory, go starts no telemetry files; GOENV still names the user's settings.
		file := os.Getenv("GOENV")
		if config, err := os.UserConfigDir(); err == nil && file == "" {
			file = config + "/go/env"
		}
		out, err := s.ask(program, []string{"env", "-json", "GOPROXY", "GOSUMDB"},
			"GOTOOLCHAIN=local", "GOENV="+file, "XDG_CONFIG_HOME="+os.DevNull)
		var env struct{ GOPROXY, GOSUMDB string }
		if err == nil {
			err = json.Unmarshal(out, &env)
		}
		return registryFacts{Hosts: goHosts(env.GOPROXY, env.GOSUMDB), Files: []string{file}}, err
	})
	return Registry{Hosts: known.Hosts}, err
}

func goHosts(proxies, sumdb string) []string {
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
