package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/mcp/servername"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

// wrap works out how one server starts through paddock, and tries it. It returns no command for one that is left alone.
func (in *Installer) wrap(ctx context.Context, location clientconfig.Location, server clientconfig.Server) (ServerResult, []string) {
	result := ServerResult{Name: server.Name, Scope: server.Scope, Outcome: LeftAlone, Reason: server.Obstacle}
	switch {
	case server.Obstacle != "":
		return result, nil
	case in.runsThroughPaddock(server.Command):
		return in.revisit(location, server, result)
	case server.Disabled:
		result.Reason = "it is disabled"
		return result, nil
	}
	e := &entry{Server: server, location: location, home: in.core.Dirs.Home, core: in.core, hostile: location.Project != "" && !in.Trust}
	command, err := in.wrapEntry(ctx, e, &result)
	if err != nil {
		result.Reason = secrets.Mask(err.Error())
		return result, nil
	}
	result.Outcome = Sandboxed
	return result, command
}

// revisit keeps the grants of a server that is wrapped already, but points it at this paddock if it names another.
func (in *Installer) revisit(location clientconfig.Location, server clientconfig.Server, result ServerResult) (ServerResult, []string) {
	if location.Project != "" {
		result.Notes = []string{"a project can choose its own grants, so read them: " + ui.Quote(secrets.MaskCommand(server.Command)...)}
	}
	if program := server.Command[0]; program != in.self && program != "paddock" {
		result.Outcome, result.Reason = Sandboxed, "by this paddock, in place of "+program
		return result, append([]string{in.self}, server.Command[1:]...)
	}
	result.Outcome, result.Reason = Unchanged, "it already starts through paddock"
	return result, nil
}

func (in *Installer) wrapEntry(ctx context.Context, e *entry, result *ServerResult) ([]string, error) {
	e.workspace = cmp.Or(e.location.Project, e.Scope)
	if e.roaming = e.workspace == ""; e.roaming {
		var err error
		if e.workspace, err = os.MkdirTemp("", "paddock-workspace-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(e.workspace)
	}
	if err := e.resolve(); err != nil {
		return nil, err
	}
	if err := e.obstacle(); err != nil {
		return nil, err
	}
	g, err := draftGrants(e)
	if err != nil {
		return nil, err
	}
	name, owner := in.nameFor(e)
	result.Policy, result.Grants, result.Notes = in.policyFile(name), slices.Concat(g.pathFlags(false), g.network, in.Flags), g.notes
	for _, variable := range e.envNames() {
		result.Grants = append(result.Grants, "--env="+variable)
	}
	if !slices.Equal(secrets.MaskCommand(e.Command), e.Command) {
		result.Notes = append(result.Notes, "its args seem to hold a secret, which other users can see in the process list; move it to env")
	}
	result.Reason = "not tried"
	if !in.DryRun {
		if err := in.tryAndDraft(ctx, in.trial(g, name), name, owner, result); err != nil {
			result.Policy = ""
			return nil, err
		}
	}
	in.claimed[name] = owner
	return slices.Concat([]string{in.self, "mcp", "run", "--name=" + name, "--policy=" + result.Policy}, result.Grants, []string{"--"}, e.Command), nil
}

// trial gives a project's server no way to change or send anything, since the user has not yet seen what it is granted.
func (in *Installer) trial(g *grants, name string) Trial {
	trial := Trial{Command: g.command, Dir: g.dir, Wait: in.Wait, Flags: slices.Concat([]string{"--name=" + name}, in.Flags)}
	for _, flag := range g.pathFlags(g.hostile) {
		trial.Flags = append(trial.Flags, strings.Replace(flag, "${workspaceFolder}", g.workspace, 1))
	}
	if !g.hostile {
		trial.Flags = append(trial.Flags, g.network...)
	}
	for _, variable := range g.envNames() {
		if value := g.env[variable]; g.hostile && !secrets.IsSecretName(variable) {
			// Not through paddock's own environment.
			trial.Flags = append(trial.Flags, "--env="+variable+"="+secrets.Mask(value))
		} else {
			trial.Flags, trial.Env = append(trial.Flags, "--env="+variable), append(trial.Env, variable+"="+value)
		}
	}
	return trial
}

func (in *Installer) tryAndDraft(ctx context.Context, trial Trial, name, owner string, result *ServerResult) error {
	in.Progress(result.Name)
	answer, err := trial.Ask(ctx)
	text := Policy(name, "", answer.Tools)
	result.Reason = Summary(answer.Tools)
	for _, line := range answer.Stderr {
		if err != nil || strings.HasPrefix(line, "paddock: ") {
			result.Stderr = append(result.Stderr, line)
		}
	}
	if err != nil {
		if !in.Force || ctx.Err() != nil {
			result.Notes = append(result.Notes, "add what it lacks with --server and flags such as --ro and --domain, or sandbox it anyway with --force")
			return fmt.Errorf("it did not work in its sandbox: %w", err)
		}
		text, result.Reason = Starter, fmt.Sprintf("with the starter policy, although it did not work: %v", err)
	}
	if _, err := os.Lstat(result.Policy); !errors.Is(err, fs.ErrNotExist) {
		result.Reason = "with the policy that it had"
		return err
	}
	return safefile.Write(result.Policy, []byte(owner+text), 0o600)
}

func (in *Installer) policyFile(name string) string {
	return filepath.Join(in.core.Dirs.Config, "policies", name+".toml")
}

// nameFor picks a --name, which decides the private home, the pins and the policy. Only the same package shares one,
// and a project never gets a name of the user's. owner is the first line of the policy, which records whose it is.
func (in *Installer) nameFor(e *entry) (name, owner string) {
	command := slices.Clone(e.Command)
	for i, word := range e.command {
		if path := e.absolute(word, e.dir); !e.roaming && strings.ContainsAny(word, "./") && exists(path) {
			command[i] = path
		}
	}
	digest := sha256.Sum256([]byte(e.location.Project + "\x00" + servername.Key("", command)))
	owner = fmt.Sprintf("# paddock mcp install v1 %.12x (this line ties the file to its server)\n", digest)
	name = servername.Clean(e.Name)
	text, err := safefile.ReadText(in.policyFile(name))
	if claim, claimed := in.claimed[name]; claimed {
		text, err = claim, nil
	}
	if e.location.Project == "" && (errors.Is(err, fs.ErrNotExist) || strings.Contains(text, strings.TrimSpace(owner))) {
		return name, owner
	}
	return servername.Clean(fmt.Sprintf("%.32s-%.6x", name, digest)), owner
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// selfPath prefers the name on PATH, which outlives an upgrade that moves the binary.
func selfPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("paddock"); err == nil {
		if target, _ := filepath.EvalSymlinks(onPath); target == self {
			return onPath, nil
		}
	}
	return self, nil
}

func (in *Installer) runsThroughPaddock(command []string) bool {
	if len(command) < 2 || command[1] != "mcp" && command[1] != "run" {
		return false
	}
	program := command[0]
	return program == in.self || filepath.Base(program) == "paddock"
}

// unwrapped returns the command that wrap was given, if command is one that it made.
func (in *Installer) unwrapped(command []string) (original []string, ours bool) {
	end := slices.Index(command, "--")
	if !in.runsThroughPaddock(command) || end < 5 || end == len(command)-1 {
		return nil, false
	}
	name, named := strings.CutPrefix(command[3], "--name=")
	return command[end+1:], named && strings.HasPrefix(command[4], "--policy=") && strings.HasSuffix(command[4], "/policies/"+name+".toml")
}
