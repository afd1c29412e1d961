package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/netproxy"
	"paddock/profiles"
)

// finishEnv adds the variables that depend on the finished plan, unless the user has set them.
func (p *planner) finishEnv() {
	core := profiles.Core
	fill := func(name, value string) {
		if known, isSet := p.Env[name]; !isSet || known.Origin.Builtin() {
			p.Env[name] = profiles.Entry[string]{Value: value, Origin: core}
		}
	}
	fill("HOME", p.Policy.Dirs.Home)
	fill("PWD", p.Workdir)
	fill("PADDOCK_SANDBOX", "1")
	for _, name := range p.Policy.Outputs {
		if dir := p.Policy.Environ[name]; dir != "" {
			if at := p.At(fspath.Real(fspath.Abs(dir, p.Policy.Workdir, p.home))); at.ShowsRealFiles() && at.Kind != ReadOnly {
				fill(name, dir)
			}
		}
	}
	// Without its shim, a wrapped tool that starts itself again just runs.
	shims := fspath.Real(p.Policy.Dirs.Shims())
	path := filepath.SplitList(cmp.Or(p.Env["PATH"].Value, "/usr/local/bin:/usr/bin:/bin"))
	fill("PATH", strings.Join(slices.DeleteFunc(path, func(dir string) bool {
		resolved, _ := p.resolver.Resolve(dir)
		return resolved.Path == shims
	}), ":"))
	if path := p.Env["PATH"]; p.Policy.Agent.Name != "" {
		fill("BROWSER", linkOpener)
		p.Env["PATH"] = profiles.Entry[string]{Value: filepath.Dir(linkOpener) + ":" + path.Value, Origin: path.Origin}
	}
	if p.Policy.Network.Mode.Value == profiles.NetFull {
		p.passProxyVariables(fill)
		return
	}
	for _, variable := range (netproxy.Config{Filtered: p.Policy.Network.Mode.Value == profiles.NetAllow}).Env() {
		name, value, _ := strings.Cut(variable, "=")
		fill(name, value)
	}
}

// ProxyConfig is what netproxy needs to know of the policy.
func (p *Plan) ProxyConfig() netproxy.Config {
	network := p.Policy.Network
	config := netproxy.Config{
		Filtered: network.Mode.Value == profiles.NetAllow,
		Allow:    profiles.Values(network.Allow), Deny: profiles.Values(network.Deny), Quiet: profiles.Values(network.Quiet),
		Publish: profiles.Values(network.Publish), Forward: profiles.Values(network.Forward), PublishAuto: network.PublishAuto.Value,
		Inspect: profiles.Values(network.Inspect), CA: p.ca, CAFiles: slices.Concat(network.CAFiles, network.InlineCAFiles, p.caFiles),
		Environ: p.Policy.Environ.Pairs(), AllowCommand: p.Policy.AllowCommand,
	}
	if cmp.Or(p.Policy.Environ["HTTPS_PROXY"], p.Policy.Environ["https_proxy"], p.Policy.Environ["HTTP_PROXY"], p.Policy.Environ["http_proxy"]) == "" {
		config.Environ = append(config.Environ, network.Upstream...)
	}
	return config
}

// passProxyVariables serves a run on this machine's own network, which may need the user's proxy, but not its password.
func (p *planner) passProxyVariables(fill func(name, value string)) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		_, passed := p.Env[name]
		if value := p.Policy.Environ[name]; strings.Contains(value, "@") && !passed {
			p.notice("%s holds a password, so the command does not get it; pass it with --env %[1]s", name)
		} else if value != "" {
			fill(name, value)
		}
	}
}
