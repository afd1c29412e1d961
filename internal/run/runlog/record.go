// Package runlog keeps a bounded record of recent runs, with secrets masked.
package runlog

import (
	"slices"
	"strings"
	"time"

	"paddock/internal/environ"
	"paddock/internal/project"
	"paddock/internal/run/inventory"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/sandbox"
	"paddock/scanner/secrets"
)

const formatVersion = 1

// The limits of one record. The proxy already limits the number of refusals, and the planner that of mounts.
const (
	longestText    = 1024
	mostWords      = 100
	mostPlanted    = 2000
	shortestSecret = 6 // a shorter value is not masked, because it would match ordinary text
)

// Record is one run, as the log keeps it.
type Record struct {
	Version  int       `json:"version"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	Command  []string  `json:"command"`
	Workdir  string    `json:"workdir"`
	Code     int       `json:"code"`
	Refused  bool      `json:"refused"`         // paddock never started the command
	Error    string    `json:"error,omitempty"` // why it did not, or why it ended the run
	Hints    []string  `json:"hints,omitempty"`
	Blocked  []Blocked `json:"blocked,omitempty"`
	Unlisted int       `json:"unlisted_planted,omitempty"` // how many files did not fit in Planted

	Planted []project.Planted `json:"planted,omitempty"` // new or changed files that would run later, outside the sandbox
	Sandbox *Sandbox          `json:"sandbox,omitempty"`
}

// Blocked is a host that the run was refused.
type Blocked struct {
	Host   string `json:"host"`
	Port   uint16 `json:"port,omitempty"`
	Reason string `json:"reason"`
	Fix    string `json:"fix,omitempty"`
}

// Sandbox is what the run was given.
type Sandbox struct {
	Project  string            `json:"project,omitempty"`
	Profiles []string          `json:"profiles,omitempty"`
	Network  string            `json:"network"`
	Seccomp  string            `json:"seccomp"`
	Modules  []string          `json:"modules,omitempty"`
	Mounts   []inventory.Mount `json:"mounts"`
}

// WentWrong reports whether the run failed, was refused something or left a file that would run later.
func (r Record) WentWrong() bool {
	return r.Code != 0 || r.Error != "" || len(r.Blocked) > 0 || len(r.Planted) > 0
}

// Run is what is known of a run when it is over.
type Run struct {
	Started time.Time
	Command []string
	Plan    *sandbox.Plan // nil if it was refused before it had one
	Workdir string
	Environ environ.Map // outside the sandbox

	Code     int
	Refused  bool  // paddock never started the command
	Err      error // why it did not, or why it ended the run
	Refusals []netproxy.Refusal
	Planted  []project.Planted
}

func (run Run) record() Record {
	masker := run.secretValueMasker()
	record := Record{
		Version: formatVersion, Started: run.Started.Truncate(time.Millisecond).UTC(),
		Seconds: float64(time.Since(run.Started).Milliseconds()) / 1000, Code: run.Code,
		Workdir: run.Workdir, Refused: run.Refused,
	}
	kept := min(len(run.Command), mostWords)
	if run.Refused && run.Plan == nil {
		kept = min(kept, 1) // only a plan knows which variables are passed, and so which arguments to mask
	}
	for _, word := range secrets.MaskCommand(run.Command[:kept]) {
		record.Command = append(record.Command, shorten(masker.Replace(word)))
	}
	if len(run.Command) > kept {
		record.Command = append(record.Command, "…")
	}
	clean := func(text string) string { return shorten(secrets.Mask(masker.Replace(text))) }
	if err := run.Err; err != nil {
		record.Error = clean(err.Error())
		for _, hint := range ui.Hints(err) {
			record.Hints = append(record.Hints, clean(hint))
		}
	}
	for _, refusal := range run.Refusals {
		record.Blocked = append(record.Blocked, Blocked{clean(refusal.Host), refusal.Port, clean(refusal.Reason), clean(refusal.Fix)})
	}
	for _, file := range run.Planted[:min(len(run.Planted), mostPlanted)] {
		record.Planted = append(record.Planted, project.Planted{Path: clean(file.Path), MovedTo: clean(file.MovedTo), Error: clean(file.Error)})
	}
	record.Unlisted = len(run.Planted) - len(record.Planted)
	if run.Plan != nil {
		record.Sandbox = sandboxOf(run.Plan)
	}
	return record
}

func sandboxOf(plan *sandbox.Plan) *Sandbox {
	policy := plan.Policy
	given := &Sandbox{
		Project: policy.Project, Profiles: policy.Profiles, Mounts: inventory.Mounts(plan),
		Network: string(policy.Network.Mode.Value), Seccomp: string(policy.Seccomp.Value),
	}
	for i, mount := range given.Mounts {
		if mount.Source == mount.Path {
			given.Mounts[i].Source = ""
		}
	}
	if policy.GUI.Value {
		given.Modules = []string{"gui"}
	}
	for _, module := range policy.Modules {
		given.Modules = append(given.Modules, module.Value)
	}
	return given
}

// secretValueMasker masks the exact values of secret variables, which patterns for known tokens would miss. They reach
// the log when a shell expands them into the command line, or when a command puts them in a host name or a file name.
func (run Run) secretValueMasker() *strings.Replacer {
	var values []string
	for name, value := range run.Environ {
		if len(value) >= shortestSecret && secrets.IsSecretName(name) {
			values = append(values, value)
		}
	}
	if run.Plan != nil {
		for name, variable := range run.Plan.Env {
			if !variable.Origin.Builtin() && len(variable.Value) >= shortestSecret && run.Plan.ShownValue(name) == secrets.Masked {
				values = append(values, variable.Value)
			}
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, secrets.Masked, strings.ToLower(value), secrets.Masked) // a host is in lower case
	}
	return strings.NewReplacer(pairs...)
}

func shorten(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}
