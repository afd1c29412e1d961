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

const secretInArgs = "its args seem to hold a secret, which other users can see in the process list; move it to env"

// wrap works out how one server starts through paddock, and tries it. It returns no command for one that is left alone.
func (in *Installer) wrap(ctx context.Context, location clientconfig.Location, server clientconfig.Server) (serverResult, []string) {
	result := serverResult{Name: server.Name, ProjectDir: server.ProjectDir, Outcome: leftAlone, Reason: server.Unsupported}
	switch {
	case server.Unsupported != "":
		return result, nil
	case in.runsThroughPaddock(server.Command):
		return in.updateWrapped(location, server, result)
	case server.Disabled:
		result.Reason = "it is disabled"
		return result, nil
	}
	command, err := in.wrapEntry(ctx, in.newEntry(location, server), &result)
	if err != nil {
		result.Reason = secrets.Mask(err.Error())
		return result, nil
	}
	result.Outcome = sandboxed
	return result, command
}

// updateWrapped keeps the grants of a server that is wrapped already, but points it at this paddock if it names another.
func (in *Installer) updateWrapped(location clientconfig.Location, server clientconfig.Server, result serverResult) (serverResult, []string) {
	if location.Project != "" {
		result.Notes = []string{"a project can choose its own grants, so read them: " + ui.Quote(secrets.MaskCommand(server.Command)...)}
	}
	if program := server.Command[0]; program != in.self && program != "paddock" {
		result.Outcome, result.Reason = sandboxed, "by this paddock, in place of "+program
		return result, append([]string{in.self}, server.Command[1:]...)
	}
	result.Outcome, result.Reason = unchanged, "it already starts through paddock"
	return result, nil
}

func (in *Installer) newEntry(location clientconfig.Location, server clientconfig.Server) *entry {
	return &entry{
		Server: server, location: location, home: in.base.Dirs.Home, base: in.base, untrusted: location.Project != "" && !in.Trust,
		workspace: cmp.Or(location.Project, server.ProjectDir),
	}
}

func (in *Installer) wrapEntry(ctx context.Context, e *entry, result *serverResult) ([]string, error) {
	if e.anyWorkspace = e.workspace == ""; e.anyWorkspace {
		var err error
		if e.workspace, err = os.MkdirTemp("", "paddock-workspace-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(e.workspace)
	}
	if err := e.resolve(); err != nil {
		return nil, err
	}
	if target, err := e.remoteTarget(); err != nil {
		return nil, err
	} else if target != nil {
		return in.wrapRemote(ctx, e, target, result)
	}
	if err := e.obstacle(); err != nil {
		return nil, err
	}
	g, err := draftGrants(e, in.Flags)
	if err != nil {
		return nil, err
	}
	name, owner := in.nameFor(e)
	if err = g.addOwnData(in.privateHome(name), nil); err == nil && g.isKnownToNeedProject() {
		err = g.addProject()
	}
	if err != nil {
		return nil, err
	}
	result.Policy, result.Reason = in.policyFile(name), "not tried"
	if !in.DryRun {
		if err := in.tryAndDraft(ctx, g, name, owner, result); err != nil {
			result.Policy, result.Notes = "", append(g.notes, result.Notes...)
			return nil, err
		}
	}
	network, passed := g.withSecrets(in.Flags)
	result.Grants, result.Notes = slices.Concat(g.flags(false), network, in.Flags), append(g.notes, result.Notes...)
	for _, variable := range passed {
		result.Grants = append(result.Grants, "--env="+variable)
	}
	if !slices.Equal(secrets.MaskCommand(e.Command), e.Command) {
		result.Notes = append(result.Notes, secretInArgs)
	}
	in.owners[name] = owner
	return slices.Concat([]string{in.self, "mcp", "run", "--name=" + name, "--policy=" + result.Policy}, result.Grants, []string{"--"}, e.Command), nil
}

// trial describes the server's trial run. An untrusted entry gets nothing writable and none of its hosts, since the
// user has not yet seen its grants.
func (in *Installer) trial(g *grants, name string) Trial {
	trial := Trial{Command: g.command, Dir: g.dir, Wait: in.Wait, Flags: slices.Concat([]string{"--name=" + name}, in.Flags)}
	for _, flag := range g.flags(g.untrusted) {
		trial.Flags = append(trial.Flags, strings.Replace(flag, "${workspaceFolder}", g.workspace, 1))
	}
	if !g.untrusted {
		network, _ := g.withSecrets(in.Flags) // --secret overrides the --env below
		trial.Flags = append(trial.Flags, network...)
	}
	for _, variable := range g.envNames() {
		if value := g.env[variable]; g.untrusted && !secrets.IsSecretName(variable) {
			// As a flag, because in paddock's own environment the variable could affect what runs outside the sandbox.
			trial.Flags = append(trial.Flags, "--env="+variable+"="+secrets.Mask(value))
		} else {
			trial.Flags, trial.Env = append(trial.Flags, "--env="+variable), append(trial.Env, variable+"="+value)
		}
	}
	return trial
}

func (in *Installer) tryAndDraft(ctx context.Context, g *grants, name, owner string, result *serverResult) error {
	in.Progress(result.Name)
	tried, err, obstacle := in.tryAndLearn(ctx, g, name)
	if obstacle != nil {
		return obstacle
	}
	return in.draft(ctx, name, owner, tried, err, result)
}

// draft writes a policy from what a trial showed, unless the server has one. err is the trial's failure.
func (in *Installer) draft(ctx context.Context, name, owner string, tried TrialResult, err error, result *serverResult) error {
	text := DraftPolicy(name, "", tried.Tools)
	result.Reason = Summary(tried.Tools)
	for _, line := range tried.Stderr {
		if err != nil || strings.HasPrefix(line, "paddock: ") {
			result.Stderr = append(result.Stderr, line)
		}
	}
	if err != nil {
		if !in.Force || ctx.Err() != nil {
			result.Notes = append(result.Notes, "add what it lacks with --server and flags such as --ro and --domain, or sandbox it anyway with --force")
			return fmt.Errorf("it did not work in its sandbox: %w", err)
		}
		text = strings.Replace(StarterPolicy, `default = "deny"`, `default = "confirm"`, 1)
		result.Reason = fmt.Sprintf("with the starter policy, although it did not work: %v", err)
	}
	if _, err := os.Lstat(result.Policy); !errors.Is(err, fs.ErrNotExist) {
		result.Reason = "with the policy that it had"
		hidden, err := hiddenBy(result.Policy, name, in.base.Dirs.Home, tried.Tools)
		if hidden != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("that policy hides these tools: %.2000s", strings.Join(hidden, ", ")))
		}
		return err
	}
	return safefile.Write(result.Policy, []byte(owner+text), 0o600)
}

func (in *Installer) policyFile(name string) string {
	return filepath.Join(in.base.Dirs.Config, "policies", name+".toml")
}

// nameFor picks a --name, which selects the private home, the pins and the policy. Two entries get the same name only
// if they run the same package, and a project's entry never gets the name of one of the user's own. owner is the first
// line of the policy, which records the package that the name belongs to.
func (in *Installer) nameFor(e *entry) (name, owner string) {
	command := slices.Clone(e.Command)
	if len(command) != len(e.command) { // it was one string
		command = slices.Clone(e.command)
		for i, word := range command {
			if e.anyWorkspace {
				command[i] = strings.ReplaceAll(word, e.workspace, ".")
			}
		}
	}
	for i, word := range e.command {
		if path := e.absolute(word, e.dir); !e.anyWorkspace && strings.ContainsAny(word, "./") && exists(path) {
			command[i] = path
		}
	}
	digest := sha256.Sum256([]byte(e.location.Project + "\x00" + servername.Key("", command)))
	owner = fmt.Sprintf("# paddock mcp install v1 %.12x (this line ties the file to its server)\n", digest)
	name = servername.Clean(e.Name)
	text, err := safefile.ReadText(in.policyFile(name))
	if earlier, taken := in.owners[name]; taken {
		text, err = earlier, nil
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

// unwrapped returns the change that gives an entry its original form, and reports whether wrap wrote the command.
func (in *Installer) unwrapped(command []string) (original clientconfig.Change, ours bool) {
	if !in.runsThroughPaddock(command) || len(command) < 7 {
		return original, false
	}
	name, named := strings.CutPrefix(command[3], "--name=")
	ours = named && strings.HasPrefix(command[4], "--policy=") && strings.HasSuffix(command[4], "/policies/"+name+".toml")
	if isRemote(command) {
		original, found := replacedBy(command)
		return original, ours && found
	}
	end := slices.Index(command, "--")
	return clientconfig.Change{Command: command[end+1:]}, ours && end >= 5 && end < len(command)-1
}
