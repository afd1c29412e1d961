package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/mcp/remote"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

// replacesFlag holds what an entry was before, as JSON: a remote entry's members, or the command that ran mcp-remote.
// Uninstall needs nothing else, so it also works on another machine.
const replacesFlag = "--replaces="

// isRemote reports whether a command line of paddock's has --url.
func isRemote(command []string) bool {
	return !slices.Contains(command, "--") && slices.ContainsFunc(command, func(word string) bool { return word == "--url" || strings.HasPrefix(word, "--url=") })
}

func replacedBy(command []string) (original clientconfig.Change, found bool) {
	at := slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(word, replacesFlag) })
	if at < 0 {
		return original, false
	}
	text := strings.TrimPrefix(command[at], replacesFlag)
	if strings.HasPrefix(text, "{") {
		return clientconfig.Change{Restore: text}, true
	}
	found = json.Unmarshal([]byte(text), &original.Command) == nil && len(original.Command) > 0
	return original, found
}

// remoteTarget returns nil for an entry that starts a server on this machine.
func (e *entry) remoteTarget() (*clientconfig.Remote, error) {
	if e.Remote != nil {
		return e.Remote, nil
	}
	words := clientconfig.SplitCommand(e.Command, e.dir)
	at := -1
	for i, word := range words {
		if program, _, _ := strings.Cut(filepath.Base(word), "@"); program == "mcp-remote" && !strings.Contains(word, "://") {
			at = i
		}
	}
	if at < 0 || at > 0 && !slices.Contains([]string{"npx", "bunx", "pnpx", "pnpm", "npm", "yarn", "bun"}, filepath.Base(words[0])) {
		return nil, nil
	}
	original, _ := json.Marshal(e.Command)
	target := &clientconfig.Remote{Replaces: string(original)}
	for rest := words[at+1:]; len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case word == "--header" && len(rest) > 1:
			target.Headers, rest = append(target.Headers, rest[1]), rest[1:]
		case slices.Contains([]string{"--transport", "--host", "--auth-timeout"}, word) && len(rest) > 1:
			rest = rest[1:]
		case slices.Contains([]string{"--", "--allow-http", "--debug", "--silent", "--enable-proxy"}, word):
		case strings.HasPrefix(word, "-"):
			name, _, _ := strings.Cut(word, "=")
			return nil, fmt.Errorf("paddock has no equivalent of mcp-remote's %.50s; write its `paddock mcp run --url` by hand", name)
		case target.URL == "": // a second operand is the port for its login
			target.URL = word
		}
	}
	return target, nil
}

// wrapRemote returns the command that connects to a remote server. It does not try one that a project has chosen, or
// whose token only the client knows.
func (in *Installer) wrapRemote(ctx context.Context, e *entry, target *clientconfig.Remote, result *serverResult) ([]string, error) {
	for name, value := range target.Env {
		e.env[name] = e.expand(value)
	}
	for _, name := range target.InheritedEnv {
		if e.env[name] = e.lookup(name); slices.ContainsFunc(target.Headers, func(header string) bool { return strings.Contains(header, "${"+name+"}") }) {
			e.env[name] = e.reference(name) // the server needs it, and the client may have it even if this shell does not
		}
	}
	if err := e.checkVariables(); err != nil {
		return nil, err
	}
	flags, trial := []string{"--url=" + target.URL}, Trial{Dir: "/", Wait: in.Wait}
	for _, header := range target.Headers {
		flags = append(flags, "--header="+header)
	}
	for _, flag := range flags {
		trial.Flags = append(trial.Flags, e.expand(flag))
	}
	for _, name := range e.envNames() {
		trial.Env = append(trial.Env, name+"="+e.env[name])
	}
	isKnown := func(texts ...string) bool { return !strings.Contains(strings.Join(texts, " "), placeholder) }
	showsToken := secretsIn(e.Command) != nil
	// nameFor tells servers apart by their command lines.
	urlVariable := strings.TrimPrefix(target.URL, clientconfig.FromEnv)
	e.Command = []string{"remote", target.URL + target.Env[urlVariable]}
	if address := e.expand(target.URL); isKnown(address, e.env[urlVariable]) {
		server, err := remote.Parse(address, nil, func(name string) string { return e.env[name] })
		if err != nil {
			return nil, err
		}
		e.Command[1], result.Notes = server.Endpoint().String(), []string{"it is remote, at " + server.String()}
	}
	if showsToken {
		result.Notes = append(result.Notes, secretInArgs)
	}
	if e.untrusted {
		result.Notes = append(result.Notes, "an agent that runs in paddock cannot use it until you have read its URL and headers, and given --trust")
	}
	e.command = e.Command
	name, owner := in.nameFor(e)
	result.Policy, result.Reason = in.policyFile(name), "not tried"
	if !in.DryRun {
		trial.Flags = append(trial.Flags, "--name="+name)
		mayTry := !e.untrusted && isKnown(slices.Concat(trial.Flags, trial.Env)...)
		if err := in.tryRemote(ctx, trial, mayTry, name, owner, result); err != nil {
			result.Policy = ""
			return nil, err
		}
	}
	in.owners[name] = owner
	return slices.Concat([]string{in.self, "mcp", "run", "--name=" + name, "--policy=" + result.Policy}, flags, []string{replacesFlag + target.Replaces}), nil
}

func (in *Installer) tryRemote(ctx context.Context, trial Trial, mayTry bool, name, owner string, result *serverResult) error {
	var tried TrialResult
	var err error
	reason := "not tried, so each call waits for you"
	if mayTry {
		in.Progress(result.Name)
		if tried, err = trial.Run(ctx); err != nil && strings.Contains(err.Error(), remote.LoginCommand) {
			tried, err, reason = TrialResult{}, nil, "it needs a login: run "+remote.LoginCommand+name
		} else {
			reason = ""
		}
	}
	if err != nil && (!in.Force || ctx.Err() != nil) {
		result.Notes = append(result.Notes, "--force puts paddock in front of it anyway")
		_, cause, explained := strings.Cut(err.Error(), "paddock: ")
		if explained {
			err = errors.New(cause)
		}
		return err
	}
	if err = in.draft(ctx, name, owner, tried, err, result); reason != "" {
		result.Reason = reason
	}
	return err
}

// CompleteDraft lists the tools of a server that Install could not try for want of a login, and puts them into its
// policy, unless the user has changed that. It returns what it has done, for the user, or "".
func CompleteDraft(ctx context.Context, dirs xdg.Dirs, login remote.Login) string {
	file := filepath.Join(dirs.Config, "policies", login.Name+".toml")
	text, err := safefile.ReadText(file)
	owner, draft, _ := strings.Cut(text, "\n")
	if err != nil || draft != DraftPolicy(login.Name, "", nil) {
		return ""
	}
	tried, err := Trial{
		Flags: []string{"--name=" + login.Name, "--url=" + clientconfig.FromEnv + "MCP_URL"},
		Env:   []string{"MCP_URL=" + login.Server.URL.String()}, Dir: "/", Wait: time.Minute,
	}.Run(ctx)
	if err == nil {
		err = safefile.Write(file, []byte(owner+"\n"+DraftPolicy(login.Name, "", tried.Tools)), 0o600)
	}
	if err != nil {
		return fmt.Sprintf("its tools could not be listed, so each call waits for you: %v", err)
	}
	return fmt.Sprintf("%s, in %s", Summary(tried.Tools), ui.Quote(file))
}
