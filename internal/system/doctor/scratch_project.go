package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/launch/pid1"
	"paddock/internal/run"
	"paddock/profiles"
	"paddock/sandbox"
)

// scratchProject is a temporary project in which `paddock check` starts its sandboxes.
type scratchProject struct {
	Machine
	dir string
}

func newScratchProject(machine Machine) (*scratchProject, error) {
	dir, err := os.MkdirTemp("", "paddock-check-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch project: %w", err)
	}
	p := &scratchProject{machine, dir}
	project := filepath.Join(dir, "project")
	err = errors.Join(
		os.MkdirAll(project+"/src", 0o700),
		os.WriteFile(project+"/paddock.toml", nil, 0o600),
		os.WriteFile(project+"/.env", []byte(canary), 0o600),
		os.WriteFile(p.outsideFile(), []byte(canary), 0o600),
	)
	if err != nil {
		p.remove()
	}
	// The watcher mounts the guards of a project again if that has only just changed, which would hide a faulty bwrap.
	time.Sleep(3 * fspath.ClockTick)
	return p, err
}

func (p *scratchProject) outsideFile() string { return filepath.Join(p.dir, "outside") }

func (p *scratchProject) remove() { _ = os.RemoveAll(p.dir) }

// run starts a sandbox with flags, and returns the error of each probe that failed. Its own error means that no probe ran.
func (p *scratchProject) run(ctx context.Context, request probeRequest, flags ...profiles.FlagValue) (map[string]error, error) {
	// This run's project is the scratch one, so it would accept a bwrap from the user's real project. PATH therefore
	// leaves out the real project's directories.
	env := append(p.Site.Environ.Pairs(), canary+"=1", "PATH="+strings.Join(p.Search.Dirs(), ":"))
	prepared, err := run.Prepare(run.Request{Background: true, Internal: true, Policy: profiles.Request{
		Command: []string{sandbox.SelfPath, ProbeCommand}, Flags: append(flags, flag("timeout", "60")),
		Dir: filepath.Join(p.dir, "project"), Environ: env, BuiltinOnly: true,
	}})
	if err != nil {
		return nil, err
	}
	output, err := runProbe(ctx, prepared, request)
	if err != nil {
		return nil, err
	}
	var answers map[string]string
	if json.Unmarshal(output, &answers) != nil || len(answers) != len(request.Probes) {
		return nil, fmt.Errorf("paddock did not run inside the sandbox: %.300s", output)
	}
	failures := map[string]error{}
	for name, answer := range answers {
		if answer != "" {
			failures[name] = errors.New(answer)
		}
	}
	return failures, nil
}

func runProbe(ctx context.Context, prepared *run.Run, request probeRequest) ([]byte, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	var files [2]*os.File
	for i, content := range [][]byte{encoded, nil} {
		fd, err := pid1.MemoryFile(content)
		if err != nil {
			return nil, err
		}
		files[i] = os.NewFile(uintptr(fd), "probe")
		defer files[i].Close()
	}
	outcome, err := prepared.Execute(ctx, run.Streams{Stdin: files[0], Stdout: files[1], Stderr: files[1]})
	if err == nil {
		err = outcome.Reason
	}
	if err != nil {
		return nil, err
	}
	const enough = 1 << 16
	return io.ReadAll(io.NewSectionReader(files[1], 0, enough))
}

func flag(name, value string) profiles.FlagValue { return profiles.FlagValue{Name: name, Value: value} }

// runOne runs one probe in a sandbox of its own.
func (p *scratchProject) runOne(ctx context.Context, probe string, request probeRequest, flags ...profiles.FlagValue) error {
	request.Probes = []string{probe}
	failures, err := p.run(ctx, request, flags...)
	return cmp.Or(err, failures[probe])
}
