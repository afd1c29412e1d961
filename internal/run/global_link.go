package run

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"paddock/internal/installs"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// link does the work of `npm link NAME`, which would not find the private place of NAME.
func (g global) link(ctx context.Context) (Outcome, error) {
	own, err := g.store.Of(g.command.Installer)
	if err != nil {
		return Outcome{}, err
	}
	dirs := g.command.Names(g.policy.Workdir)
	for i, name := range dirs {
		install, found := installs.Named(own, name)
		switch {
		case filepath.IsAbs(name):
		case !found || install.Source == "":
			return Outcome{}, ui.Hint(fmt.Errorf("%s is not linked", name), "run `npm link` in its directory first, or name that directory")
		default:
			dirs[i] = install.Packages[0].Name
			g.say("%s is %s", name, dirs[i])
		}
	}
	if outcome, err := g.linkPrograms(ctx, dirs); err != nil || outcome.Code != 0 {
		return outcome, err
	}
	request := g.request
	request.Policy.Command = g.command.AsLocalInstall(dirs)
	request.Policy.Flags = withReadOnly(request.Policy.Flags, dirs, g.policy.Project)
	_, outcome, err := runOnce(ctx, request)
	return outcome, err
}

// linkPrograms makes the symlinks in node_modules/.bin for the packages in dirs. When npm makes one itself, it also
// changes the mode of the program, which fails in a read-only directory. The project may have planted symlinks on the
// way to node_modules/.bin, so this too runs in a sandbox.
func (g global) linkPrograms(ctx context.Context, dirs []string) (Outcome, error) {
	var links []string
	for _, dir := range dirs {
		var manifest struct {
			Name string
			Bin  json.RawMessage // one path, or a path for each name
		}
		text, _ := safefile.ReadText(filepath.Join(dir, "package.json"))
		if json.Unmarshal([]byte(text), &manifest) != nil {
			continue // npm reports it
		}
		var only string
		programs := map[string]string{}
		if json.Unmarshal(manifest.Bin, &programs) != nil && json.Unmarshal(manifest.Bin, &only) == nil {
			programs[manifest.Name] = only
		}
		for name, path := range programs {
			links = append(links, ".."+filepath.Join("/", manifest.Name, path), filepath.Base(name))
		}
	}
	if len(links) == 0 || g.request.DryRun {
		return Outcome{}, nil
	}
	prefix := g.policy.Project
	if _, err := os.Stat(filepath.Join(prefix, "package.json")); err != nil {
		prefix = g.policy.Workdir
	}
	const script = `mkdir -p "$0" && cd "$0" && while [ $# -gt 0 ]; do ln -sfT -- "$1" "$2" || exit; shift 2; done`
	request := g.request
	request.Policy.Command = append([]string{"sh", "-c", script, filepath.Join(prefix, "node_modules", ".bin")}, links...)
	_, outcome, err := runOnce(ctx, request)
	return outcome, err
}
