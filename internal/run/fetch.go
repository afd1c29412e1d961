package run

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
)

// A task with dev reaches no registry, but `go test`, `cargo run` and `uv run` download their dependencies as they go.
// So paddock first runs the tool's own download command as an install, which has the registry and no secrets. It does
// that only when a file that lists the dependencies has changed, which a marker in the project's cache records.

// fetchDependencies reports a failure and goes on: the task may not need what is missing, and will say so if it does.
func (r *Run) fetchDependencies(ctx context.Context) {
	marker, needed := r.fetchMarker()
	if _, err := os.Lstat(marker); !needed || err == nil {
		return
	}
	command := r.Plan.Policy.Fetch.Command
	slow := time.AfterFunc(time.Second, func() {
		r.notice("downloading dependencies first, in a sandbox with no secrets: " + ui.Quote(command...))
	})
	defer slow.Stop()
	if err := r.runFetch(ctx, command); err != nil {
		ui.PrintError(fmt.Errorf("cannot download the dependencies with `%s`: %w", ui.Quote(command...), err))
		return
	}
	r.forgetFetch()
	marker, _ = r.fetchMarker() // the download may have written a lock file
	_ = safefile.Write(marker, nil, 0o600)
}

func (r *Run) runFetch(ctx context.Context, command []string) error {
	request := Request{Policy: r.request.Policy, Quiet: true, Background: true}
	request.Policy.Command, request.Policy.AsInstall = command, true
	request.Policy.Flags = slices.DeleteFunc(slices.Clone(request.Policy.Flags), func(flag profiles.FlagValue) bool {
		return flag.Name != "domain" && flag.Name != "profile"
	})
	fetch, err := Prepare(request)
	if err != nil {
		return err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	output, err := os.CreateTemp("", "paddock-fetch-")
	if err != nil {
		return err
	}
	defer output.Close()
	_ = os.Remove(output.Name())
	outcome, err := fetch.Execute(ctx, Streams{Stdin: null, Stdout: output, Stderr: output})
	if err != nil || outcome.Code == 0 {
		return err
	}
	const enough = 64 << 10
	_, _ = io.Copy(os.Stderr, io.NewSectionReader(output, 0, enough))
	sayAtMost(refusalLines(fetch.Plan, outcome.Refusals))
	return fmt.Errorf("it ended with exit code %d", outcome.Code)
}

// fetchMarker returns the path of the file whose existence says that the dependencies, as they are listed now, have
// been downloaded. needed is false if there is nothing to download.
func (r *Run) fetchMarker() (path string, needed bool) {
	policy := r.Plan.Policy
	stamps := sha256.New()
	for dir := policy.Workdir; fspath.Within(dir, policy.Project); dir = filepath.Dir(dir) {
		for _, pattern := range policy.Fetch.Files {
			names, _ := fs.Glob(os.DirFS(dir), pattern)
			for _, name := range names {
				if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
					fmt.Fprintln(stamps, dir, name, info.Size(), info.ModTime().UnixNano())
					needed = true
				}
			}
		}
	}
	return filepath.Join(r.fetchMarkers(), fmt.Sprintf("%.16x", stamps.Sum(nil))), needed
}

// fetchMarkers returns the directory of the markers for this download command in this directory.
func (r *Run) fetchMarkers() string {
	policy := r.Plan.Policy
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", policy.Workdir, policy.Fetch.Command))
	return filepath.Join(policy.CacheDir(), ".fetched", fmt.Sprintf("%.16x", key))
}

// forgetFetch makes the next run of the task download first.
func (r *Run) forgetFetch() { _ = os.RemoveAll(r.fetchMarkers()) }
