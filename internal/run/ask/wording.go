package ask

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/approval"
	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/sandbox"
	"paddock/scanner/secrets"
)

// describe gives a question all that the user needs to answer it.
func describe(plan *sandbox.Plan, question netproxy.Question) approval.Connection {
	policy := plan.Policy
	connection := approval.Connection{
		Target: question.Target(), Unicode: question.Unicode(), Flag: question.Flag(),
		Command: shownCommand(policy.Command), Project: policy.Project,
		Warnings: warnings(plan, question), Number: question.Number, Limit: netproxy.MaxQuestions,
	}
	if policy.TakesGrants {
		where := "in this project"
		if policy.Project == "" {
			where = "in every project"
		}
		connection.Remember = fmt.Sprintf("`%s` %s", shorten(ui.Quote(secrets.MaskArgs(policy.CommandName)...)), where)
		connection.Allow = policy.AllowCommand(question.Flag())
	}
	return connection
}

func shownCommand(command []string) string { return shorten(ui.Quote(secrets.MaskCommand(command)...)) }

// shorten keeps a long command line from pushing the host off the screen.
func shorten(text string) string {
	const most = 120
	if short := fmt.Sprintf("%.*s", most, text); short != text {
		return short + "..."
	}
	return text
}

func warnings(plan *sandbox.Plan, question netproxy.Question) (lines []string) {
	switch {
	case question.LocalPort() != 0:
		lines = append(lines, "That is a server on this machine, outside the sandbox.")
	case question.Resolved.IsValid():
		lines = append(lines, fmt.Sprintf("This name looks public, but leads to the private address %s. A yes lets it reach your private network.", question.Resolved))
	case question.Private:
		lines = append(lines, "This is no public host. A yes lets it reach your private network.")
	}
	if question.Uninspected {
		lines = append(lines, "Warning: paddock checks the requests to this host, but not at this port. A yes allows any request there, uploads too.")
	}
	if policy := plan.Policy; !policy.Task && policy.Agent.Name == "" && policy.TakesGrants {
		lines = append(lines, "This command counts as an install, which may run other people's code.")
	}
	if readable := readableSecrets(plan); len(readable) > 0 {
		lines = append(lines, fmt.Sprintf("Warning: it can read secrets, and could send them there: %s.", shorten(strings.Join(readable, ", "))))
	}
	return lines
}

// readableSecrets names the .env files, the credential files and the secret variables that the run was given.
func readableSecrets(plan *sandbox.Plan) (names []string) {
	policy := plan.Policy
	for _, m := range plan.Mounts {
		isSecret := policy.Defaults.Hides(m.Path) || policy.ProjectDefaults.ShowsReadOnly(m.Path) || fspath.WithinAny(m.Path, policy.Secrets)
		if !isSecret || !m.ShowsRealFiles() {
			continue
		}
		if relative, err := filepath.Rel(policy.Project, m.Path); err == nil && fspath.Within(m.Path, policy.Project) {
			names = append(names, relative)
		} else {
			names = append(names, m.Path)
		}
	}
	for name, entry := range plan.Env {
		if !entry.Origin.Builtin() && (secrets.IsSecretName(name) || len(secrets.Find(entry.Value)) > 0) {
			names = append(names, "$"+name)
		}
	}
	slices.Sort(names)
	return names
}
