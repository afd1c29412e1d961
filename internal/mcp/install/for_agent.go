package install

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/mcp/clientconfig"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

// StartForAgent runs a server for an agent that is in a sandbox, where `paddock mcp run` cannot make another one. The
// agent's words only pick an entry. What runs is that entry as the user's own files have it, so the agent can neither
// choose its grants nor see its variables.
func StartForAgent(ctx context.Context, agent *profiles.Policy, words []string, stdio [3]*os.File) (code int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	e, err := (&Installer{self: self, base: agent}).entryFor(words)
	if err != nil {
		return 0, err
	}
	if code := e.codeIn(agent.Project); code != "" && !isRemote(e.command) {
		return 0, ui.Hint(fmt.Errorf("%s runs %s, which the agent can change, and would run it with the server's grants", e.Name, code),
			"move the server out of the project, or let it run in the agent's own sandbox: paddock mcp uninstall --server %s", ui.Quote(e.Name))
	}
	args, env := e.command[1:], agent.Environ.Pairs()
	for _, name := range e.envNames() {
		if isRemote(e.command) {
			// Only its headers read these. A project must not choose what runs outside the sandbox, or its proxy.
			isSet := !strings.Contains(e.env[name], placeholder)
			if isSet && (e.location.Project == "" || !affectsPrograms(name) && !relocatesPaddock(name)) {
				env = append(env, name+"="+e.env[name])
			}
		} else if e.location.Project != "" && !secrets.IsSecretName(name) {
			// As a flag, because in paddock's own environment the variable could affect what runs outside the sandbox.
			args = slices.Insert(args, slices.Index(args, "--"), "--env="+name+"="+e.env[name])
		} else {
			env = append(env, name+"="+e.env[name])
		}
	}
	server := exec.CommandContext(ctx, self, args...)
	server.Dir, server.Env, server.Stdin, server.Stdout, server.Stderr = e.dir, env, stdio[0], stdio[1], stdio[2]
	server.SysProcAttr, server.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 10*time.Second
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	if err := server.Run(); server.ProcessState == nil {
		return 0, err
	}
	return server.ProcessState.ExitCode(), nil
}

// codeIn returns a script or program of the project that a wrapped entry names, or "".
func (e *entry) codeIn(project string) string {
	for _, word := range e.command[slices.Index(e.command, "--")+1:] {
		path := e.absolute(word, e.dir)
		resolved, err := new(fspath.Resolver).Resolve(path)
		if project != "" && err == nil && resolved.Touches([]string{project}) && (isScript(path) || fspath.Executable(path)) {
			return path
		}
	}
	return ""
}

// entryFor finds the entry that has these words after `paddock`. Failing that, it takes one with the same name and
// policy, because the agent has expanded references with its own variables, and its copy of the entry lacks secrets.
func (in *Installer) entryFor(words []string) (*entry, error) {
	const nameAndPolicy = 4 // mcp run --name=… --policy=…
	var similar *entry
	failure := ui.Hint(errors.New("no MCP client's file outside the sandbox has this server"),
		"add it to the agent outside paddock, and run `paddock mcp install`")
	for _, e := range in.wrappedEntries() {
		if e.location.Project != "" && !exists(in.consentFile(e.location, e.Server)) {
			if slices.Equal(e.Command[1:min(nameAndPolicy+1, len(e.Command))], words[:min(nameAndPolicy, len(words))]) {
				failure = ui.Hint(fmt.Errorf("%s chooses its own grants for %s", e.location.Path, e.Name),
					"read them, and then run this outside the sandbox: paddock mcp install --trust %s", ui.Quote(e.location.Path))
			}
			continue
		}
		_, written := in.unwrapped(e.Command)
		switch {
		case e.resolve() != nil:
		case slices.Equal(e.command[1:], words):
			return e, nil
		case similar == nil && written && len(words) > nameAndPolicy && slices.Equal(e.command[1:nameAndPolicy+1], words[:nameAndPolicy]):
			similar = e
		}
	}
	if similar == nil {
		return nil, failure
	}
	return similar, nil
}

// wrappedEntries lists the entries that start `paddock mcp run`, and apply in the agent's project.
func (in *Installer) wrappedEntries() (entries []*entry) {
	agent := in.base
	locations := clientconfig.Existing(agent.Dirs.Home, agent.Workdir)
	if agent.Project != "" && agent.Project != agent.Workdir {
		locations = append(locations, clientconfig.Existing(agent.Dirs.Home, agent.Project)...)
	}
	for _, location := range locations {
		file, err := clientconfig.Open(location)
		if err != nil {
			continue
		}
		for _, server := range file.Servers {
			elsewhere := server.ProjectDir != "" && !fspath.Within(agent.Workdir, fspath.Real(server.ProjectDir))
			if startsGateway := (slices.Index(server.Command, "--") > 2 || isRemote(server.Command)) && strings.Join(server.Command[1:3], " ") == "mcp run"; startsGateway &&
				in.runsThroughPaddock(server.Command) && !server.Disabled && !elsewhere {
				entries = append(entries, &entry{Server: server, location: location, home: agent.Dirs.Home, base: agent, workspace: agent.Workdir})
			}
		}
	}
	return entries
}

// consentFile exists if the user has had a project's entry written, or has trusted it, exactly as it is. A project could
// otherwise bring an entry that grants everything, and the agent could start it.
func (in *Installer) consentFile(location clientconfig.Location, server clientconfig.Server) string {
	text, _ := json.Marshal(struct {
		File, Dir, EnvFile string
		Command, Inherited []string
		Env                map[string]string
	}{fspath.Real(location.Path), server.Dir, server.EnvFile, server.Command, server.InheritedEnv, server.Env})
	return filepath.Join(in.base.Dirs.Data, "project-servers", fmt.Sprintf("v1-%x", sha256.Sum256(text)))
}

// noteConsent records a project's entry as it is about to be written. change has no Command if the entry stays as it is.
func (in *Installer) noteConsent(file *clientconfig.File, change clientconfig.Change) error {
	location, server, command := file.Location, change.Server, change.Command
	broughtItsOwnGrants := in.runsThroughPaddock(server.Command)
	if location.Project == "" || in.DryRun || broughtItsOwnGrants && !in.Trust || !broughtItsOwnGrants && command == nil {
		return nil
	}
	// A remote entry is a grant in itself. It names a host, and which of the user's variables are sent there.
	if isRemote(command) && !in.Trust {
		return nil
	}
	if command != nil {
		server = file.After(change)
	}
	return safefile.Write(in.consentFile(location, server), nil, 0o600)
}
