package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"paddock/internal/kept"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/profiles"
)

func init() { register("", cleanCommand) }

func cleanCommand() *cli.Command {
	return &cli.Command{
		Name:        "clean",
		Usage:       "remove this project's private caches, and what pip and gem installed there",
		Description: "Example:\n  paddock clean\n  paddock clean --all --dry-run",
		Flags: []cli.Flag{
			switchFlag("all", "remove the caches of every project"),
			switchFlag("dry-run", "show what would be removed"),
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			dirs, err := cacheDirs(c.Bool("all"))
			if err != nil {
				return err
			}
			removed, err := safefile.RemoveTrees(dirs, c.Bool("dry-run"))
			mentionKeptWork()
			if c.Bool("json") {
				return errors.Join(err, ui.JSON(os.Stdout, struct {
					Caches []safefile.Removed `json:"caches"`
				}{removed}))
			}
			verb := "removed"
			if c.Bool("dry-run") {
				verb = "would remove"
			}
			for _, cache := range removed {
				ui.Line(os.Stdout, "%s %s (%.1f MiB)", verb, cache.Path, float64(cache.Bytes)/(1<<20))
			}
			if len(removed) == 0 && err == nil {
				fmt.Println("no caches to remove")
			}
			return err
		},
	}
}

// cacheDirs returns the private cache directory of the current project, or those of all projects.
func cacheDirs(all bool) ([]string, error) {
	site, err := profiles.Locate()
	if err != nil {
		return nil, err
	}
	own := (&profiles.Policy{Dirs: site.Dirs, Project: site.Project}).CacheDir()
	if !all && site.Project == "" {
		return nil, ui.Hint(fmt.Errorf("%s is not a project", site.Workdir), "change into one, or use --all")
	} else if !all {
		return []string{own}, nil
	}
	entries, err := os.ReadDir(filepath.Dir(own))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(filepath.Dir(own), entry.Name()))
	}
	return dirs, err
}

// mentionKeptWork names the work that commands wrote outside their projects. It is no cache, so clean leaves it.
func mentionKeptWork() {
	dirs, err := xdg.Find()
	if err != nil {
		return
	}
	for _, batch := range kept.In(dirs.State).Batches() {
		if len(batch.Items()) > 0 {
			ui.Say("not removed: files that a command wrote outside its project, which are kept in %s (%.1f MiB)", ui.Quote(string(batch)), float64(batch.Bytes())/(1<<20))
		}
	}
}
