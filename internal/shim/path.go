package shim

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
)

// State says whether typing a command's name reaches its shim.
type State string

// The states of a shim.
const (
	Active    State = "active"
	NotOnPath State = "not-on-path"
	Shadowed  State = "shadowed" // Program comes earlier on PATH
	Broken    State = "broken"   // paddock is no longer where the shim looks for it
)

// Status is a shim as this process's PATH meets it.
type Status struct {
	Name    string   `json:"name"`
	Flags   []string `json:"flags"`
	State   State    `json:"state"`
	Program string   `json:"program"` // the real one; "" if it is not installed
}

// List returns the status of each shim in dir.
func List(dir string) ([]Status, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	list := []Status{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		shim, err := Read(path)
		if errors.Is(err, errForeign) {
			continue
		} else if err != nil {
			return nil, err
		}
		list = append(list, shim.status(path))
	}
	return list, nil
}

func (s Shim) status(path string) Status {
	status := Status{Name: s.Name, Flags: s.Flags, State: NotOnPath}
	for i, program := range onPath(s.Name) {
		switch isShim := sameFile(program, path); {
		case isShim && i == 0:
			status.State = Active
		case isShim && status.State == NotOnPath:
			status.State = Shadowed
		case !isShim && status.Program == "":
			status.Program = program
		}
	}
	if !fspath.Executable(s.Paddock) {
		status.State = Broken
	}
	return status
}

// onPath returns every program of that name, in the order of PATH.
func onPath(name string) []string {
	var programs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && fspath.Executable(path) {
			programs = append(programs, path)
		}
	}
	return programs
}

// RealPrograms returns every program of that name on PATH that is not a shim.
func RealPrograms(name string) []string {
	return slices.DeleteFunc(onPath(name), func(program string) bool {
		_, err := Read(program)
		return err == nil
	})
}

// IsOnPath reports whether PATH has a directory, however it is spelled.
func IsOnPath(dir string) bool { return pathWithout(dir) != os.Getenv("PATH") }

// pathWithout returns PATH less a directory, however it is spelled.
func pathWithout(dir string) string {
	var kept []string
	for _, entry := range filepath.SplitList(os.Getenv("PATH")) {
		if !sameFile(entry, dir) {
			kept = append(kept, entry)
		}
	}
	return strings.Join(kept, ":")
}
