package install

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

var errChanged = errors.New("a server's entry changed while it was being tried")

// outcome is what became of a server.
type outcome string

// The outcomes.
const (
	sandboxed outcome = "sandboxed"
	restored  outcome = "restored"
	unchanged outcome = "unchanged"
	leftAlone outcome = "left alone"
)

// serverResult says what became of one server, and why.
type serverResult struct {
	Name       string   `json:"name"`
	ProjectDir string   `json:"scope,omitempty"`
	Outcome    outcome  `json:"outcome"`
	Reason     string   `json:"reason"`
	Policy     string   `json:"policy,omitempty"`
	Grants     []string `json:"grants,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	Stderr     []string `json:"stderr,omitempty"` // from its trial
}

// FileResult says what became of one file. With an Error, the file is as it was.
type FileResult struct {
	File    string         `json:"file"`
	Client  string         `json:"client,omitempty"`
	Servers []serverResult `json:"servers"`
	Diff    string         `json:"diff,omitempty"`
	Backup  string         `json:"backup,omitempty"`
	Error   string         `json:"error,omitempty"`
	Err     error          `json:"-"`
	listed  []string
}

// Report covers all the files of one command.
type Report struct {
	Version int          `json:"version"`
	DryRun  bool         `json:"dry_run"`
	Files   []FileResult `json:"files"`
}

// Failed reports whether a file could not be handled.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Files, func(file FileResult) bool { return file.Err != nil })
}

// NextStep says what the user should know or do next, if anything.
func (r Report) NextStep() string {
	switch {
	case len(r.Files) == 0:
		return "found no MCP client's file here or in your home; give the path of one as an argument"
	case r.Failed() && len(r.Files) == 1:
		return ""
	case !slices.ContainsFunc(r.Files, func(file FileResult) bool { return file.Diff != "" }):
		return "nothing changed"
	case r.DryRun:
		return "nothing was started or written; run it again without --dry-run"
	}
	return "restart the client for the change to take effect"
}

// CheckNames refuses a name that no file lists.
func (r Report) CheckNames(names []string) error {
	var listed []string
	for _, file := range r.Files {
		listed = append(listed, file.listed...)
	}
	slices.Sort(listed)
	for _, name := range names {
		if !slices.Contains(listed, name) && !r.Failed() {
			return ui.Hint(fmt.Errorf("no file lists a server named %q", name), "listed: %s", strings.Join(slices.Compact(listed), ", "))
		}
	}
	return nil
}

func (r FileResult) failed(err error) FileResult {
	return FileResult{File: r.File, Client: r.Client, Servers: []serverResult{}, Error: err.Error(), Err: err}
}

// Print writes the result for a person.
func (r FileResult) Print(w io.Writer) {
	for line := range strings.Lines(r.Diff) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = ui.Escape(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	ui.Line(w, "%s", strings.TrimSuffix(r.File+" ("+r.Client+")", " ()"))
	if len(r.listed) == 0 {
		ui.Line(w, "  no servers")
	}
	for _, server := range r.Servers {
		ui.Line(w, "  %s: %s: %s", strings.TrimSuffix(server.Name+" in "+server.ProjectDir, " in "), server.Outcome, server.Reason)
		if server.Policy != "" {
			ui.Line(w, "    policy: %s", server.Policy)
		}
		for _, line := range server.Stderr {
			ui.Line(w, "    | %s", line)
		}
		for _, note := range server.Notes {
			ui.Line(w, "    note: %s", note)
		}
	}
	if r.Backup != "" {
		ui.Line(w, "  backup: %s", r.Backup)
	}
}

// maskedDiff returns a unified diff with its secrets masked, since the lines around a command often hold its
// credentials.
func maskedDiff(file *clientconfig.File, text string) string {
	var env []string
	for _, server := range file.Servers {
		for name, value := range server.Env {
			if !strings.HasPrefix(value, "--") { // or a project could keep a grant out of the diff
				env = append(env, name+"="+value)
			}
		}
		env = append(env, secretsIn(server.Command)...)
		if server.Remote != nil {
			for name, value := range server.Remote.Env {
				env = append(env, name+"="+value)
			}
		}
	}
	mask := func(text string) []byte { return []byte(secrets.MaskValues(text, env)) }
	_, unified, _ := strings.Cut(string(diff.Diff(file.Path, mask(file.Text), file.Path, mask(text))), "\n--- ")
	return "--- " + unified
}

// secretsIn returns the words that secrets.MaskCommand hides in a command line, as entries for secrets.MaskValues.
// That masks them in text that repeats them, such as the client's file or the server's stderr.
func secretsIn(command []string) (env []string) {
	for i, masked := range secrets.MaskCommand(command) {
		for word := range strings.FieldsSeq(command[i]) {
			if address := strings.TrimPrefix(word, "--url="); strings.HasPrefix(address, "http") {
				for _, token := range clientconfig.TokensIn(address) {
					env = append(env, "SECRET="+token)
				}
			}
		}
		if masked == secrets.Masked {
			env = append(env, "SECRET="+command[i])
			continue
		}
		kept := strings.Fields(masked)
		for word := range strings.FieldsSeq(command[i]) {
			if slices.Contains(kept, word) {
				continue
			}
			if strings.HasPrefix(word, "-") {
				_, word, _ = strings.Cut(word, "=") // a flag's name stays, as it may be a grant
			}
			env = append(env, "SECRET="+word)
		}
	}
	return env
}
