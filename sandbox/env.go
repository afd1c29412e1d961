package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/netproxy"
	"paddock/profiles"
)

func (p *planner) finishEnv() {
	core := profiles.Origin{Layer: "core", Builtin: true}
	fill := func(name, value string) {
		if known, isSet := p.Env[name]; !isSet || known.Builtin {
			p.Env[name] = profiles.Entry[string]{Value: value, Origin: core}
		}
	}
	fill("HOME", p.Policy.Dirs.Home)
	fill("PWD", p.Workdir)
	fill("PADDOCK_SANDBOX", "1")
	// Without its shim, a wrapped tool that starts itself again just runs.
	shims := fspath.Real(p.Policy.Dirs.Shims())
	path := filepath.SplitList(cmp.Or(p.Env["PATH"].Value, "/usr/local/bin:/usr/bin:/bin"))
	fill("PATH", strings.Join(slices.DeleteFunc(path, func(dir string) bool {
		resolved, _ := p.resolver.Resolve(dir)
		return resolved.Path == shims
	}), ":"))
	if p.Policy.Network.Mode.Value == profiles.NetFull {
		p.passProxyVariables(fill)
		return
	}
	for _, variable := range (netproxy.Config{Filtered: p.Policy.Network.Mode.Value == profiles.NetAllow}).Env() {
		name, value, _ := strings.Cut(variable, "=")
		fill(name, value)
	}
}

// proxyConfig is what netproxy needs to know of the policy.
func (p *Plan) proxyConfig() netproxy.Config {
	network := p.Policy.Network
	config := netproxy.Config{
		Filtered: network.Mode.Value == profiles.NetAllow,
		Allow:    valuesOf(network.Allow), Deny: valuesOf(network.Deny),
		Publish: valuesOf(network.Publish), Forward: valuesOf(network.Forward), PublishAuto: network.PublishAuto.Value,
		Environ: os.Environ(),
	}
	if cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy"), os.Getenv("HTTP_PROXY"), os.Getenv("http_proxy")) == "" {
		config.Environ = append(config.Environ, network.Upstream...)
	}
	return config
}

// passProxyVariables serves a run on the host's network, which may need the user's proxy, but not its password.
func (p *planner) passProxyVariables(fill func(name, value string)) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		_, passed := p.Env[name]
		if value := os.Getenv(name); strings.Contains(value, "@") && !passed {
			p.Notices = append(p.Notices, fmt.Sprintf("%s holds a password and stays outside; pass it with --env %[1]s", name))
		} else if value != "" {
			fill(name, value)
		}
	}
}

func valuesOf[T any](entries []profiles.Entry[T]) []T {
	values := make([]T, len(entries))
	for i, entry := range entries {
		values[i] = entry.Value
	}
	return values
}
