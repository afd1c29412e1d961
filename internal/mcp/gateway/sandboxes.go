package gateway

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/mcp/servername"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
)

// Plans holds what each of the two sandboxes sees.
type Plans struct{ Server, Relay *sandbox.Plan }

// NewPlans changes nothing.
func NewPlans(config Config) (plans Plans, err error) {
	if err := servername.Check(config.name()); err != nil {
		return plans, err
	}
	if plans.Server, err = planServer(config); err != nil {
		return plans, err
	}
	plans.Relay, err = planRelay(config.Policy.RealRoot)
	return plans, err
}

func planServer(config Config) (*sandbox.Plan, error) {
	flags := slices.Concat([]profiles.FlagValue{{Name: "home", Value: "mcp." + config.key()}}, config.Settings)
	var resolver fspath.Resolver
	file, err := resolver.Resolve(config.Policy.File)
	if err == nil && filepath.IsAbs(config.Policy.File) {
		flags = append(flags, profiles.FlagValue{Name: "hide", Value: file.Path})
	} else {
		file = fspath.Resolved{} // the policy is built in
	}
	resolved, err := profiles.Resolve(profiles.Request{Command: config.Command, Flags: flags, NoProject: true})
	if err != nil {
		return nil, err
	}
	server, err := sandbox.NewPlan(resolved)
	if err != nil {
		return nil, err
	}
	for _, link := range file.Links {
		if at := server.At(link.Path); at.Kind == sandbox.Writable && at.Source == at.Path {
			return nil, ui.Hint(fmt.Errorf("the server could aim the link %s at a policy of its own", link.Path),
				"name the policy itself: --policy %s", ui.Quote(file.Path))
		}
	}
	keepWorkdir(server)
	return server, nil
}

// keepWorkdir lets relative paths on the command line, such as server/index.js, lead where they do outside.
// The server would otherwise start in its home. Its directory exists inside, and holds only what is granted.
func keepWorkdir(server *sandbox.Plan) {
	here := server.Policy.Workdir
	granted := func(word string) bool {
		if _, value, assigned := strings.Cut(word, "="); assigned {
			word = value
		}
		if !filepath.IsLocal(word) {
			return false
		}
		at := server.At(filepath.Join(here, word))
		return at.Source == at.Path && fspath.Within(at.Path, here)
	}
	if server.Workdir != here && slices.ContainsFunc(server.Policy.Command, granted) {
		pwd := server.Env["PWD"]
		pwd.Value = here
		server.Workdir, server.Env["PWD"] = here, pwd
	}
}

// planRelay takes from the layers only what the relay needs, so that neither the core's toolchains nor the user's
// default profile can widen it.
func planRelay(root string) (*sandbox.Plan, error) {
	flags := []profiles.FlagValue{{Name: "profile", Value: "mcp-relay"}}
	if root != "" {
		flags = append(flags, profiles.FlagValue{Name: "ro", Value: root})
	}
	all, err := profiles.Resolve(profiles.Request{Command: []string{sandbox.SelfPath, "mcp", "relay"}, Flags: flags, NoProject: true, BuiltinOnly: true})
	if err != nil {
		return nil, err
	}
	needed := &profiles.Policy{
		Command: all.Command, Dirs: all.Dirs, Workdir: "/", System: all.System, Profiles: all.Profiles, Secrets: all.Secrets, Shared: all.Shared,
		Seccomp: all.Seccomp, Network: profiles.Network{Mode: all.Network.Mode}, Env: map[string]profiles.Entry[string]{},
	}
	libraries := []string{"/usr", "/lib", "/lib64", "/nix/store"} // for a paddock that was built with cgo
	for _, rule := range all.Paths {
		if rule.Access == profiles.ReadOnly && (rule.Path == root || rule.Builtin && slices.Contains(libraries, rule.Path)) {
			needed.Paths = append(needed.Paths, rule)
		}
	}
	return sandbox.NewPlan(needed)
}

// unseenArgument finds the likeliest cause of a failure to start: a path on the command line that was not granted.
func unseenArgument(server *sandbox.Plan) (path, grant string) {
	for _, word := range server.Policy.Command[1:] {
		path = fspath.Real(fspath.Abs(word, server.Policy.Workdir, server.Policy.Dirs.Home))
		info, err := os.Stat(path)
		if at := server.At(path); err != nil || word == "" || at.Source == at.Path && at.Kind != "" || at.Kind == sandbox.Hidden {
			continue
		}
		if grant = path; !info.IsDir() && !server.Policy.TooBroad(filepath.Dir(path)) {
			grant = filepath.Dir(path)
		}
		return path, grant
	}
	return "", ""
}
