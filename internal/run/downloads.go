package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/kept"
	"paddock/internal/ui"
)

// offerDownloads lets the user copy a browser that the run downloaded to where its tool looks outside the sandbox.
// That needs consent, because every project shares that place, and the command chose what is in the download.
func (r *Run) offerDownloads(ask bool) {
	downloads := r.newDownloads()
	for _, download := range downloads[:min(mostLines, len(downloads))] {
		ui.Say("%s is in this project's private cache, where only sandboxed runs find it", ui.Quote(download.Path))
		if ask {
			ui.DiscardTypeahead()
			if !ui.Confirm("copy it to that path outside the sandbox, where your editor and every project would run it with no sandbox?") {
				continue
			}
			if err := kept.Copy(download.Kept, download.Target); err != nil {
				ui.PrintError(err)
			}
			continue
		}
		ui.Say("if you trust it to run with no sandbox, in every project:")
		fmt.Fprintf(os.Stderr, "  %s && %s\n", ui.Quote("mkdir", "-p", filepath.Dir(download.Target)), ui.Quote("cp", "-RnT", download.Kept, download.Target))
	}
}

// newDownloads returns the directories that match the profiles' patterns, are new, and are missing outside.
func (r *Run) newDownloads() (downloads []kept.Item) {
	policy := r.Plan.Policy
	home, seen := fspath.Real(policy.Dirs.Home), map[string]bool{}
	for _, pattern := range policy.Downloads {
		pattern = fspath.Abs(pattern, "/", home)
		cache := r.Plan.At(pattern)
		if cache.Source == "" || cache.ShowsRealFiles() || seen[pattern] {
			continue
		}
		seen[pattern] = true
		names, _ := fs.Glob(os.DirFS(cache.Source), strings.TrimPrefix(pattern, cache.Path+"/"))
		for _, name := range names {
			path := filepath.Join(cache.Path, name)
			// A symlink on the way could pick any of the user's directories to be copied.
			found, err := new(fspath.Resolver).Resolve(filepath.Join(cache.Source, name))
			if err != nil || len(found.Symlinks) > 0 || !found.Info.IsDir() || found.Info.ModTime().Before(r.started) {
				continue
			}
			if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
				downloads = append(downloads, kept.Item{Path: path, Kept: found.Path, Target: path})
			}
		}
	}
	return downloads
}
