package gateway

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/mcp/datafile"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
)

// directoryFlags grants the project for --project, and each directory of --data, which it creates if need be.
func directoryFlags(config Config, dryRun bool) (flags []profiles.FlagValue, err error) {
	if !config.Project && config.Data == nil {
		return nil, nil
	}
	site, err := profiles.Locate()
	if err != nil {
		return nil, err
	}
	if config.Project && site.Project == "" {
		ui.Say("%s was started in %s, which is not a project, so it sees none; name one with --rw", config.name(), site.Workdir)
	} else if config.Project {
		flags = append(flags, profiles.FlagValue{Name: "rw", Value: site.Project})
	}
	for _, value := range config.Data {
		dir := fspath.Abs(value, site.Workdir, site.Dirs.Home)
		if !strings.HasSuffix(value, "/") {
			continue
		}
		if _, err := os.Stat(dir); err != nil && dryRun {
			continue
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("--data: %w", err)
		}
		flags = append(flags, profiles.FlagValue{Name: "rw", Value: dir})
	}
	return flags, nil
}

// dataFiles checks the files of --data against the server's plan. One in a writable grant needs no sharing.
func dataFiles(values []string, plan *sandbox.Plan) (files []datafile.File, err error) {
	dirs := plan.Policy.Dirs
	home, _ := plan.PrivateHome()
	for _, value := range values {
		if strings.HasSuffix(value, "/") {
			continue
		}
		path := fspath.Abs(value, plan.Policy.Workdir, dirs.Home)
		outside, inside := fspath.Real(path), path
		if rest, found := strings.CutPrefix(path, dirs.Home+"/"); found {
			inside = filepath.Join(home.Path, rest)
		}
		info, statErr := os.Lstat(path)
		switch at := plan.At(inside); {
		case at.Kind == sandbox.Writable && at.ShowsRealFiles() && at.Path != inside:
		case statErr == nil && !info.Mode().IsRegular():
			return nil, ui.Hint(fmt.Errorf("--data: %s is not a plain file", path), "end a directory's name with /, and name a symlink's target")
		case slices.ContainsFunc(slices.Concat(plan.Policy.Secrets, dirs.Own()), func(closed string) bool { return fspath.Within(outside, fspath.Real(closed)) }):
			return nil, ui.Hint(fmt.Errorf("--data: %s is among your credentials, or paddock's own files", outside), "keep the server's data in another place")
		case at.Path != home.Path:
			return nil, ui.Hint(fmt.Errorf("--data: %s is outside your home, or another flag covers it", path), "grant its directory with --rw")
		default:
			files = append(files, datafile.File{
				Path: outside, Home: home.Source, InHome: strings.TrimPrefix(inside, home.Path+"/"), Records: filepath.Join(dirs.Data, "data-files"),
			})
		}
	}
	return files, nil
}

// share keeps each file in step with the server's private home, until stop is called.
func share(files []datafile.File) (stop func() error, err error) {
	var stops []func() error
	stop = func() (err error) {
		for _, stop := range stops {
			err = errors.Join(err, stop())
		}
		return err
	}
	for _, file := range files {
		stopOne, err := file.Share()
		if err != nil {
			return nil, errors.Join(err, stop())
		}
		stops = append(stops, stopOne)
	}
	return stop, nil
}
