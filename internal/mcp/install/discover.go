package install

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/safefile"
	"paddock/sandbox"
)

func (in *Installer) privateHome(name string) string {
	return sandbox.PrivateHomeDir(in.base.Dirs.Data, "mcp."+name)
}

// tryAndLearn tries the server, adds the grants that the trial shows it to need, and tries it again with those.
// failure is that of the last trial, and err says why the server must be left alone.
func (in *Installer) tryAndLearn(ctx context.Context, g *grants, name string) (tried TrialResult, failure, err error) {
	home := in.privateHome(name)
	g.handBack(home, false, g.isData)
	earlier, granted := placesIn(home, ""), g.flags(false)
	trial, usedWorkdir := in.trial(g, name), func() bool { return false }
	if !g.needsOwnWorkdir() {
		decoy, err := newDecoy()
		if err != nil {
			return tried, nil, err
		}
		defer decoy.close()
		trial.Dir, trial.Flags, usedWorkdir = decoy.dir, append(trial.Flags, "--rw="+decoy.dir), decoy.wasUsed
	}
	tried, failure = trial.Run(ctx)

	var used, created []string
	for _, place := range placesIn(home, "") {
		if !isMountPoint(filepath.Join(home, place)) {
			used = append(used, place)
		}
		if !slices.Contains(earlier, place) && !g.isData(filepath.Join(g.home, place)) {
			created = append(created, place)
		}
	}
	err = g.addOwnData(home, used)
	// What the trial stored is not the user's data, and must not be taken for a second version of it.
	for _, place := range created {
		if g.mayHoldData(place) && g.isData(filepath.Join(g.home, place)) {
			_, _ = safefile.RemoveTrees([]string{filepath.Join(home, place)}, false)
		}
	}
	if err == nil && (usedWorkdir() || slices.ContainsFunc(tried.Tools, Tool.takesProject)) {
		err = g.addProject()
	}
	if err == nil && ctx.Err() == nil && !slices.Equal(granted, g.flags(false)) {
		g.handBack(home, false, g.isData)
		tried, failure = in.trial(g, name).Run(ctx)
	}
	return tried, failure, err
}

// isMountPoint reports whether a path in a private home holds nothing but the mount points that the sandbox made.
func isMountPoint(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Perm() == 0 || info.Mode().Type() == os.ModeSymlink {
		return true
	}
	entries, _ := os.ReadDir(path)
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !isMountPoint(filepath.Join(path, entry.Name())) })
}
