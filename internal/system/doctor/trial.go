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

	"paddock/internal/launch/pid1"
	"paddock/internal/run"
	"paddock/profiles"
	"paddock/sandbox"
)

// trial starts sandboxes in a scratch project.
type trial struct {
	Machine
	dir string
}

func newTrial(machine Machine) (*trial, error) {
	dir, err := os.MkdirTemp("", "paddock-check-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch project: %w", err)
	}
	t := &trial{machine, dir}
	project := filepath.Join(dir, "project")
	err = errors.Join(
		os.MkdirAll(project+"/src", 0o700),
		os.WriteFile(project+"/paddock.toml", nil, 0o600),
		os.WriteFile(project+"/.env", []byte(canary), 0o600),
		os.WriteFile(t.outsideFile(), []byte(canary), 0o600),
	)
	if err != nil {
		t.remove()
	}
	return t, err
}

func (t *trial) outsideFile() string { return filepath.Join(t.dir, "outside") }

func (t *trial) remove() { _ = os.RemoveAll(t.dir) }

// run returns what went wrong with each probe. An error means that none was tried.
func (t *trial) run(ctx context.Context, o order, flags ...profiles.FlagValue) (map[string]error, error) {
	// The project that the user stands in must still supply no program, so PATH loses its directories.
	env := append(t.Site.Environ.Pairs(), canary+"=1", "PATH="+strings.Join(t.Search.Dirs(), ":"))
	prepared, err := run.Prepare(run.Request{Background: true, Internal: true, Policy: profiles.Request{
		Command: []string{sandbox.SelfPath, ProbeCommand}, Flags: append(flags, flag("timeout", "60")),
		Dir: filepath.Join(t.dir, "project"), Environ: env, BuiltinOnly: true,
	}})
	if err != nil {
		return nil, err
	}
	output, err := runProbe(ctx, prepared, o)
	if err != nil {
		return nil, err
	}
	var answers map[string]string
	if json.Unmarshal(output, &answers) != nil || len(answers) != len(o.Probes) {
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

func runProbe(ctx context.Context, prepared *run.Run, o order) ([]byte, error) {
	encoded, err := json.Marshal(o)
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

// try runs one probe in a sandbox of its own.
func (t *trial) try(ctx context.Context, probe string, o order, flags ...profiles.FlagValue) error {
	o.Probes = []string{probe}
	failures, err := t.run(ctx, o, flags...)
	return cmp.Or(err, failures[probe])
}
