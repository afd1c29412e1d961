package sandbox

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"paddock/internal/launch/mount"
	"paddock/internal/launch/pid1"
	"paddock/internal/registry"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner"
	"paddock/scanner/secrets"
)

// Describe writes the plan as a bwrap command that a shell can run, with secrets masked.
func (p *Plan) Describe(w io.Writer, bwrap scanner.Bwrap) {
	ui.Line(w, "# project: %s", orNone(p.Policy.Project))
	ui.Line(w, "# profiles: %s", orNone(strings.Join(p.Policy.Profiles, ", ")))
	ui.Line(w, "# network: %s", p.describeNetwork())
	for _, host := range p.Policy.InspectedHosts() {
		ui.Line(w, "# inspected: %s", host.Value)
	}
	for _, rule := range p.Policy.Network.Requests {
		ui.Line(w, "# request: %s", rule.Value)
	}
	ui.Line(w, "# seccomp: %s", p.Policy.Seccomp.Value)
	limits := p.Policy.Limits
	describeLimit(w, "memory in bytes", limits.Memory.Value)
	describeLimit(w, "cores", limits.CPU.Value)
	describeLimit(w, "processes and threads", limits.Pids.Value)
	describeLimit(w, "timeout", limits.Timeout.Value)
	fmt.Fprintln(w, "# In a real run, paddock's own pid 1 sets the environment, opens the proxy and loads the filter.")
	if p.ca != nil {
		fmt.Fprintln(w, "# It also has files of CA certificates, with one that is made for that run.")
	}
	line := func(words ...string) { fmt.Fprintf(w, "  %s \\\n", strings.TrimSpace(strings.Join(words, " "))) }
	fmt.Fprintf(w, "%s \\\n", ui.Quote(bwrap.Path))
	fd := pid1.ConnFD
	for _, o := range p.bwrapSandbox(bwrap).Options(mount.BwrapOptions(mount.ExpandAnchors(p.mountOps(p.withoutCA)), false)) {
		if o.Input == nil {
			line(o.Name, ui.Quote(o.Args...))
			continue
		}
		fd++
		source := "</dev/null"
		if o.Input.Path != "" {
			source = "<" + ui.Quote(o.Input.Path)
		} else if o.Input.Content != "" {
			source = "<<<" + ui.Quote(maskSettings(strings.TrimSuffix(o.Input.Content, "\n")))
		}
		line(o.Name, strconv.Itoa(fd), ui.Quote(o.Args...), strconv.Itoa(fd)+source)
	}
	line("--clearenv")
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		line("--setenv", ui.Quote(name, p.ShownValue(name)))
	}
	fmt.Fprintf(w, "  -- %s\n", ui.Quote(secrets.MaskCommand(p.Policy.Command)...))
}

func describeLimit[T ~int64 | float64](w io.Writer, name string, limit T) {
	if limit > 0 {
		ui.Line(w, "# %s: %v", name, limit)
	}
}

// ShownValue returns a variable's value as a report may print it. A variable that the user passed by name is always
// masked, because it may hold any secret.
func (p *Plan) ShownValue(name string) string {
	variable := p.Env[name]
	if strings.HasPrefix(variable.Value, profiles.WithheldPrefix) || strings.HasPrefix(variable.Value, profiles.PlaceholderPrefix) {
		return variable.Value
	}
	if secrets.IsSecretName(name) || slices.Contains(p.Policy.Passed, name) {
		return secrets.Masked
	}
	if !variable.Origin.Builtin() { // the user wrote it into a file of paddock's, and a lock has it like this
		return secrets.Mask(variable.Value)
	}
	return maskSettings(variable.Value)
}

func maskSettings(text string) string { return registry.MaskPathTokens(secrets.Mask(text)) }

func (p *Plan) describeNetwork() string {
	network := p.Policy.Network
	if network.Mode.Value != profiles.NetAllow {
		return string(network.Mode.Value)
	}
	var hosts []string
	for _, rule := range network.Allow {
		hosts = append(hosts, rule.Value.String())
	}
	return "allow " + orNone(strings.Join(hosts, ", "))
}

func orNone(text string) string {
	if text == "" {
		return "none"
	}
	return text
}
