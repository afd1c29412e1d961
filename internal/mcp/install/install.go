// Package install rewrites MCP clients' files so that each server starts through `paddock mcp run`, and undoes that.
//
// For each server, Installer.wrap expands the entry as its client would (entry.go), checks that it can be sandboxed
// (obstacles.go), works out the paths and hosts that it needs (grant_*.go), starts it in its sandbox to list its
// tools (trial.go) and to see what else it uses (discover.go), and drafts a policy (draft_policy.go). A remote
// server needs no grants (remote.go). `paddock mcp init` uses only the trial and the draft.
package install

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/mcp/servername"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
)

// Options are the user's choices.
type Options struct {
	Only     []string // names of servers; empty for all
	Flags    []string // more flags of `mcp run`, for each server
	DryRun   bool
	Trust    bool // treat a project's file like the user's own
	Force    bool // also sandbox a server that fails its trial
	Wait     time.Duration
	Progress func(server string) // called before each trial
}

// Installer handles one file after another.
type Installer struct {
	Options
	self   string
	base   *profiles.Policy
	owners map[string]string // for each name given out so far, the owner line from nameFor
}

// New prepares an Installer.
func New(options Options) (*Installer, error) {
	self, err := selfPath()
	if err != nil {
		return nil, err
	}
	base, err := profiles.Resolve(profiles.Request{NoProject: true})
	return &Installer{options, self, base, map[string]string{}}, err
}

// Install sandboxes the servers of one file that can be.
func (in *Installer) Install(ctx context.Context, location clientconfig.Location) FileResult {
	return in.process(ctx, location, true, func(server clientconfig.Server) (serverResult, clientconfig.Change) {
		result, command := in.wrap(ctx, location, server)
		return result, clientconfig.Change{Command: command}
	})
}

// Uninstall gives the servers of one file the command lines that they had, and the data in their private homes.
// Policies and private homes stay.
func (in *Installer) Uninstall(ctx context.Context, location clientconfig.Location) FileResult {
	return in.process(ctx, location, false, func(server clientconfig.Server) (serverResult, clientconfig.Change) {
		result := serverResult{Name: server.Name, ProjectDir: server.ProjectDir, Outcome: unchanged, Reason: "it does not start through paddock"}
		original, ours := in.unwrapped(server.Command)
		if ours && isRemote(server.Command) {
			result.Outcome, result.Reason = restored, "the client connects to it by itself"
			return result, original
		}
		if ours {
			result.Outcome, result.Reason = restored, "it starts with no sandbox"
			name := strings.TrimPrefix(server.Command[3], "--name=")
			server.Command = original.Command
			if g := (grants{entry: in.newEntry(location, server)}); servername.Check(name) == nil && g.resolve() == nil {
				// A project's entry could give the name of one of the user's own servers, but it is handed nothing back.
				g.handBack(in.privateHome(name), in.DryRun, func(string) bool { return true })
				result.Notes = g.notes
			}
			return result, original
		}
		if in.runsThroughPaddock(server.Command) {
			result.Outcome, result.Reason = leftAlone, "`paddock mcp install` did not write it"
		}
		return result, clientconfig.Change{}
	})
}

func (in *Installer) process(ctx context.Context, location clientconfig.Location, installing bool, decide func(clientconfig.Server) (serverResult, clientconfig.Change)) FileResult {
	result := FileResult{File: location.Path, Client: location.Client, Servers: []serverResult{}}
	file, err := clientconfig.Open(location)
	if err != nil {
		return result.failed(err)
	}
	var changes []clientconfig.Change
	for _, server := range file.Servers {
		result.listed = append(result.listed, server.Name)
		if len(in.Only) > 0 && !slices.Contains(in.Only, server.Name) {
			continue
		}
		decided, change := decide(server)
		change.Server = server
		if err = ctx.Err(); err == nil && installing {
			err = in.noteConsent(file, change)
		}
		if err != nil {
			return result.failed(err)
		}
		result.Servers = append(result.Servers, decided)
		if change.Command != nil || change.Restore != "" {
			changes = append(changes, change)
		}
	}
	if len(changes) > 0 {
		if err := in.apply(location, changes, installing, &result); err != nil {
			return result.failed(err)
		}
	}
	return result
}

// apply reads the file again, because trials take long and a running client may have saved it meanwhile.
func (in *Installer) apply(location clientconfig.Location, changes []clientconfig.Change, installing bool, result *FileResult) error {
	backups := backups(filepath.Join(in.base.Dirs.Data, "client-backups"))
	if !in.DryRun {
		unlock, err := safefile.LockDir(string(backups))
		if err != nil {
			return err
		}
		defer unlock()
	}
	file, err := clientconfig.Open(location)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if !slices.ContainsFunc(file.Servers, change.Server.Equal) {
			return ui.Hint(errChanged, "run the command again")
		}
	}
	text, err := file.Rewrite(changes)
	if err != nil {
		return err
	}
	if before, found := backups.replacedBy(file.Text); found && !installing && file.SameServers(before, text) {
		text = before
	}
	if result.Diff = maskedDiff(file, text); in.DryRun {
		return nil
	}
	if err := file.CheckWritable(); err != nil {
		return err
	}
	if result.Backup, err = backups.keep(file, text); err != nil {
		return err
	}
	return file.Save(text)
}
