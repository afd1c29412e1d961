package gateway

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/mcp/datafile"
	"paddock/internal/mcp/servername"
	"paddock/internal/run"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
)

// runs holds the two sandboxed runs, planned and not yet started.
type runs struct {
	server, relay *run.Run
	dataFiles     []datafile.File
}

// Describe checks the configuration, and writes the bwrap command of each sandbox. It changes nothing.
func Describe(w io.Writer, config Config) error {
	planned, err := prepareRuns(config, true)
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "# the server")
	planned.server.Describe(w)
	fmt.Fprintln(w, "\n# the relay")
	planned.relay.Describe(w)
	return nil
}

func prepareRuns(config Config, dryRun bool) (planned runs, err error) {
	if err := servername.Check(config.name()); err != nil {
		return planned, err
	}
	if planned.server, err = prepareServer(config, dryRun); err != nil {
		return planned, err
	}
	if planned.dataFiles, err = dataFiles(config.Data, planned.server.Plan); err != nil {
		return planned, err
	}
	for _, file := range planned.dataFiles {
		home, _ := planned.server.Plan.PrivateHome()
		for _, suffix := range datafile.Suffixes {
			planned.server.SharedFiles = append(planned.server.SharedFiles, filepath.Join(home.Path, file.InHome)+suffix)
		}
	}
	planned.relay, err = prepareRelay(config.Policy.RealRoot)
	return planned, err
}

// prepareServer gives the server a private home and what the flags grant. The policy file is hidden from it, or a
// server that was granted the file's directory could rewrite its own rules.
func prepareServer(config Config, dryRun bool) (*run.Run, error) {
	if config.Remote != nil {
		return prepareBridge(config, dryRun)
	}
	if err := checkCurrentDirectory(config); err != nil {
		return nil, err
	}
	directories, err := directoryFlags(config, dryRun)
	if err != nil {
		return nil, err
	}
	flags := slices.Concat([]profiles.FlagValue{{Name: "home", Value: "mcp." + config.key()}}, directories, config.Settings, ownSettingsFlags(config))
	var resolver fspath.Resolver
	file, err := resolver.Resolve(config.Policy.File)
	if err == nil && !config.Policy.IsBuiltin() {
		flags = append(flags, profiles.FlagValue{Name: "hide", Value: file.Path})
	} else {
		file = fspath.Resolved{} // the policy is built in
	}
	server, err := run.Prepare(run.Request{
		Policy: profiles.Request{Command: config.Command, Flags: flags, Base: "mcp/server", NoProject: true},
		Trace:  config.Trace, DryRun: dryRun, KeepRelativePaths: true, Background: true,
	})
	if err != nil {
		return nil, err
	}
	for _, symlink := range file.Symlinks {
		if at := server.Plan.At(symlink.Path); at.Kind == sandbox.Writable && at.ShowsRealFiles() {
			return nil, ui.Hint(fmt.Errorf("the server could point the symlink %s at a policy of its own", symlink.Path),
				"name the policy itself: --policy %s", ui.Quote(file.Path))
		}
	}
	return server, nil
}

// checkCurrentDirectory refuses a grant such as --rw=. where it would open all of home. Such a grant means the directory
// that the client has open, and a client with none open starts its servers in home or in /.
func checkCurrentDirectory(config Config) error {
	for _, flag := range config.Settings {
		if flag.Name != "rw" && flag.Name != "ro" || filepath.Base(flag.Value) != "." {
			continue
		}
		site, err := profiles.Locate()
		if err != nil {
			return err
		}
		if dir := fspath.Real(fspath.Abs(flag.Value, site.Workdir, site.Dirs.Home)); site.TooBroad(dir) {
			return ui.Hint(fmt.Errorf("--%s=%s would give %s all of %s, which is not a project", flag.Name, flag.Value, config.name(), dir),
				"open a project in the client, or name the directories that the server needs in its entry")
		}
	}
	return nil
}

// prepareRelay gives the relay only its profile, and the policy's root to resolve paths in. Neither the toolchains
// that other runs see nor the user's default profile can widen it.
func prepareRelay(root string) (*run.Run, error) {
	flags := []profiles.FlagValue{{Name: "profile", Value: "mcp-relay"}}
	if root != "" {
		flags = append(flags, profiles.FlagValue{Name: "ro", Value: root})
	}
	return run.Prepare(run.Request{Background: true, Internal: true, Policy: profiles.Request{
		Command: []string{sandbox.SelfPath, "mcp", "relay"}, Flags: flags, Dir: "/", NoProject: true, BuiltinOnly: true, Bare: true,
	}})
}

// ungrantedArgument finds the likeliest cause of a failure to start: a path on the command line that was not granted.
func ungrantedArgument(server *sandbox.Plan) (path, grant string) {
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
