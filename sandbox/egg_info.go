package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
)

// openEggInfo lets setuptools write src/NAME.egg-info, as it does whenever it builds a package, while the rest of src
// stays read-only. That directory holds only metadata. It must exist to be mounted, so Start creates it.
func (p *planner) openEggInfo() error {
	if !p.Policy.Installer.BuildsPython {
		return nil
	}
	for _, src := range p.mounts.ordered() {
		if !src.ProjectDefault || src.Kind != ReadOnly || !src.dir || !slices.Contains(p.Policy.Defaults.Source, filepath.Base(src.Path)) {
			continue
		}
		name := setuptoolsName(filepath.Dir(src.Path))
		if name == "" {
			continue
		}
		path := filepath.Join(src.Path, regexp.MustCompile(`[^A-Za-z0-9.]+`).ReplaceAllString(name, "_")+".egg-info")
		found, err := p.resolver.Resolve(path)
		absent := errors.Is(err, fs.ErrNotExist) && canWrite(src.Path)
		if _, taken := p.mounts[path]; !taken && found.Path == path && (absent || err == nil && found.Info.IsDir()) {
			p.add(Mount{Kind: Writable, Path: path, Source: path, Origin: src.Origin, dir: true, onDemand: true})
		}
	}
	return nil
}

// setuptoolsName returns the name of the package in dir, or "" if setuptools does not build it.
func setuptoolsName(dir string) string {
	read := func(name string) string {
		text, _ := safefile.ReadText(filepath.Join(dir, name))
		return text
	}
	var pyproject struct {
		Project struct{ Name string }
		Build   struct {
			Backend string `toml:"build-backend"`
		} `toml:"build-system"`
	}
	_, _ = toml.Decode(read("pyproject.toml"), &pyproject) // the installer reports a broken file
	if backend := pyproject.Build.Backend; backend != "" && !strings.HasPrefix(backend, "setuptools") {
		return ""
	}
	if pyproject.Project.Name != "" {
		return pyproject.Project.Name
	}
	if name := firstGroup(`(?m)^name\s*[=:]\s*(\S+)`, read("setup.cfg")); name != "" {
		return name
	}
	// setup.py gives the name as a string, or as a variable that holds one.
	script := read("setup.py")
	name := firstGroup(`(?s)\bsetup\(.*?\bname\s*=\s*["']?([\w.-]+)`, script)
	if value := firstGroup(`(?m)^`+regexp.QuoteMeta(name[:min(len(name), 100)])+`\s*=\s*["']([\w.-]+)`, script); value != "" {
		return value
	}
	return name
}

func firstGroup(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// createOnDemand creates the directories that the command may want to write in.
func (p *Plan) createOnDemand() error {
	for _, m := range p.Mounts {
		if m.onDemand {
			if err := createAsParentsOwner(m.Path, 0o755); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeUnused removes those of them that are still empty.
func (p *Plan) removeUnused() {
	for _, m := range p.Mounts {
		if m.onDemand {
			_ = unix.Rmdir(m.Path)
		}
	}
}
