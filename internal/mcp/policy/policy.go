// Package policy reads an MCP tool policy, from TOML or YAML, and judges calls by it.
//
// Load and Parse run outside any sandbox, and return a Policy that is plain data. The relay makes a Judge from it. To
// judge a call, the Judge picks the rules whose tool matches (judge.go), finds the paths in the arguments
// (path_arguments.go) and every file that each could mean (path_resolution.go), and tests each rule's conditions on
// them (conditions.go). The strictest verdict wins.
package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

// Action is what happens to a call.
type Action string

// The actions, from the most lenient to the strictest.
const (
	Allow   Action = "allow"
	Confirm Action = "confirm"
	Deny    Action = "deny"
)

func (a Action) strictness() int {
	switch a {
	case Allow:
		return 0
	case Confirm:
		return 1
	}
	return 2
}

// Policy is a checked policy file. It is plain data, so that it can be sent into the relay's sandbox.
type Policy struct {
	File     string
	Default  Action
	Root     string // base of relative paths, or ""
	RealRoot string // Root with its symlinks resolved
	Rules    []Rule
	Standing []Standing // the rules that have a pin, which are not among Rules
	Options  Options    // with which it was read
}

// Rule has either Tools or Methods. Its patterns are globs.
type Rule struct {
	Line         int
	Tools        []string
	Methods      []string
	Paths        []string
	PathPatterns []string // Paths made absolute; see pathPatterns
	PathArgs     []string
	Args         []Arg
	Action       Action
	Note         string
	MaxPerMinute int
	Pin          string // set only while a Standing is being read
}

// Arg asks that the argument reached through Keys matches one of Patterns.
type Arg struct {
	Keys     []string
	Patterns []string
}

// Options is what a policy's text leaves open.
type Options struct {
	Home string // what "~" stands for
	Root string // if set, replaces the file's root
}

// DefaultFile is the policy of a server that has no --policy.
func DefaultFile(dirs xdg.Dirs) string {
	if file := os.Getenv("PADDOCK_POLICY"); file != "" {
		return file
	}
	return filepath.Join(dirs.Config, "policy.toml")
}

// Load reads a policy file. A leading "~/" is expanded, because MCP clients start servers without a shell.
func Load(file string, options Options) (*Policy, error) {
	file, err := filepath.Abs(expandHome(file, options.Home))
	if err != nil {
		return nil, err
	}
	text, err := safefile.ReadText(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = ui.Hint(fmt.Errorf("there is no policy at %s", file), "`paddock mcp init --policy %s` writes a starter", ui.Quote(file))
		return nil, ui.Hint(err, "or name another with --policy FILE")
	}
	if err != nil {
		return nil, err
	}
	return Parse(file, text, options)
}

// Parse checks a policy's text. It is YAML if file ends in .yaml or .yml, and otherwise TOML.
func Parse(file, text string, options Options) (*Policy, error) {
	parse := parseTOML
	if isYAML(file) {
		parse = parseYAML
	}
	p := &Policy{File: file, Default: Deny, Options: options}
	document, err := parse(text)
	if err == nil {
		err = p.decode(document, options.Root)
	}
	if bad, ok := errors.AsType[*policyError](err); ok {
		return nil, ui.Hint(fmt.Errorf("%s:%d: %s", file, bad.line, bad.problem), "%s", bad.fix)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func isYAML(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return extension == ".yaml" || extension == ".yml"
}

// IsBuiltin reports whether the policy is one of paddock's own, and so has no file.
func (p *Policy) IsBuiltin() bool { return !filepath.IsAbs(p.File) }

// Where names a rule by file and line. A nil rule is the default.
func (p *Policy) Where(rule *Rule) string {
	if rule == nil {
		return "default"
	}
	return fmt.Sprintf("%s:%d", filepath.Base(p.File), rule.Line)
}

// Confirms reports whether any call could have to wait for a person.
func (p *Policy) Confirms() bool {
	return p.Default == Confirm || slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.Action == Confirm })
}

func (p *Policy) setRoot(root string) (err error) {
	if p.Root, err = filepath.Abs(root); err != nil {
		return err
	}
	if p.RealRoot, err = filepath.EvalSymlinks(p.Root); err != nil {
		return fmt.Errorf("root %s: %w", p.Root, cause(err))
	}
	if info, err := os.Stat(p.RealRoot); err != nil || !info.IsDir() {
		return fmt.Errorf("root %s is not a directory", p.Root)
	}
	return nil
}

func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func expandHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
