// Package install rewrites MCP clients' files so that each server starts through `paddock mcp run`, and undoes that.
package install

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"paddock/internal/mcp/clientconfig"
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
	self    string
	core    *profiles.Policy
	claimed map[string]string // the owner of each name given out so far
}

// New prepares an Installer.
func New(options Options) (*Installer, error) {
	self, err := selfPath()
	if err != nil {
		return nil, err
	}
	core, err := profiles.Resolve(profiles.Request{NoProject: true})
	return &Installer{options, self, core, map[string]string{}}, err
}

// Install sandboxes the servers of one file that can be.
func (in *Installer) Install(ctx context.Context, location clientconfig.Location) FileResult {
	return in.process(ctx, location, true, func(server clientconfig.Server) (ServerResult, []string) {
		return in.wrap(ctx, location, server)
	})
}

// Uninstall gives the servers of one file the command lines that they had. Policies and private homes stay.
func (in *Installer) Uninstall(ctx context.Context, location clientconfig.Location) FileResult {
	return in.process(ctx, location, false, func(server clientconfig.Server) (ServerResult, []string) {
		result := ServerResult{Name: server.Name, Scope: server.Scope, Outcome: Unchanged, Reason: "it does not start through paddock"}
		original, ours := in.unwrapped(server.Command)
		if ours {
			result.Outcome, result.Reason = Restored, "it starts with no sandbox"
			return result, original
		}
		if in.runsThroughPaddock(server.Command) {
			result.Outcome, result.Reason = LeftAlone, "`paddock mcp install` did not write it"
		}
		return result, nil
	})
}

func (in *Installer) process(ctx context.Context, location clientconfig.Location, installing bool, decide func(clientconfig.Server) (ServerResult, []string)) FileResult {
	result := FileResult{File: location.Path, Client: location.Client, Servers: []ServerResult{}}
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
		outcome, command := decide(server)
		if err := ctx.Err(); err != nil {
			return result.failed(err)
		}
		result.Servers = append(result.Servers, outcome)
		if command != nil {
			changes = append(changes, clientconfig.Change{Server: server, Command: command})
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
	backups := backups(filepath.Join(in.core.Dirs.Data, "client-backups"))
	if !in.DryRun {
		unlock, err := safefile.Lock(string(backups))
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
