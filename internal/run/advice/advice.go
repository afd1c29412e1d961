// Package advice knows the everyday commands that cannot do their job in a sandbox, and says what they need.
package advice

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
	"paddock/scanner/secrets"
)

// For returns what the user should hear before a run, or an error if the run's work would be lost.
// A command line that it suggests keeps the flags that were given.
func For(plan *sandbox.Plan, given []profiles.FlagValue) (notices []string, err error) {
	command := plan.Policy.PlainCommand()
	program := cmdline.Program(command[0])
	if err := checkGit(plan, given); err != nil {
		return nil, err
	}
	if err := checkStops(plan, given); err != nil {
		return nil, err
	}
	for _, r := range rules {
		switch {
		case r.NeedsGit != "" && r.ReadOnly == "":
		case !slices.Contains(r.Programs, program) || !r.matches(command[1:]) || !r.holds(plan):
		case r.Flags != "":
			return []string{r.Why + "; if you trust it: " + r.remedy(plan.Policy, given)}, nil
		case !keepsMore(plan.Policy):
			return nil, ui.Hint(errors.New(r.Why), "to run it once with no sandbox: %s", r.remedy(plan.Policy, given))
		case plan.Policy.Home.Value == "" && !slices.ContainsFunc(plan.Policy.Paths, isWritableByFlag):
			// A standing grant was probably made for something else.
			return []string{r.Why + "; if no granted path covers that, run it with no sandbox: " + r.remedy(plan.Policy, given)}, nil
		}
	}
	return venvNotice(plan, given), checkOutputs(plan)
}

// checkStops refuses a command that would do half of its job and still exit 0.
func checkStops(plan *sandbox.Plan, given []profiles.FlagValue) error {
	commands := append(scriptCommands(plan), plan.Policy.PlainCommand())
	if plan.Policy.Script != "" { // as in `node node_modules/.bin/husky`, where a wrapped node leads
		commands = append(commands, plan.Policy.Command[1:])
	}
	for _, command := range commands {
		for _, r := range rules {
			if r.Stops && slices.Contains(r.Programs, cmdline.Program(command[0])) && r.matches(command[1:]) && r.holds(plan) {
				return ui.Hint(errors.New(r.Why), "nothing was changed; if you trust it: %s", r.remedy(plan.Policy, given))
			}
		}
	}
	return nil
}

func (r rule) matches(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 && r.Flags == "" {
		args = args[:end] // the rest is another program's
	}
	if len(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })) < r.Operands {
		return false
	}
	for i, word := range r.Words {
		spells := func(arg string) bool {
			return slices.ContainsFunc(strings.Split(word, "|"), func(pattern string) bool {
				matched, _ := filepath.Match(pattern, arg)
				return matched
			})
		}
		candidates := args
		if i == 0 && word[0] != '-' {
			subcommand := slices.IndexFunc(args, func(arg string) bool { return strings.IndexAny(arg, "-+") != 0 })
			candidates = args[max(subcommand, 0) : subcommand+1]
		}
		if !slices.ContainsFunc(candidates, spells) {
			return false
		}
	}
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		withValue := strings.Join(args[i:min(i+2, len(args))], "=")
		if slices.Contains(r.Unless, name) || slices.Contains(r.Unless, arg) || slices.Contains(r.Unless, withValue) || arg == "--help" || arg == "-h" {
			return false
		}
	}
	return true
}

func (r rule) holds(plan *sandbox.Plan) bool {
	if name, value, isSet := strings.Cut(r.UnlessEnv, "="); isSet && plan.Env[name].Value == value {
		return false
	}
	if r.ClassicYarn && usesModernYarn(plan.Policy) {
		return false
	}
	if _, err := os.Lstat(filepath.Join(plan.Workdir, r.Missing)); r.Missing != "" && err == nil {
		return false
	}
	if profile, isProfile := strings.CutPrefix(r.Flags, "--profile "); isProfile && slices.Contains(plan.Policy.Profiles, profile) {
		return false
	}
	return r.ReadOnly == "" || plan.At(filepath.Join(plan.Workdir, r.ReadOnly)).Kind == sandbox.ReadOnly
}

// usesModernYarn reports whether the command is Yarn 2 or later, because it is installed or because the project selects it.
func usesModernYarn(policy *profiles.Policy) bool {
	selects := regexp.MustCompile(`(?m)^yarnPath:|"packageManager"\s*:\s*"yarn@[2-9]`)
	for dir := policy.Workdir; fspath.Within(dir, policy.Project); dir = filepath.Dir(dir) {
		for _, name := range []string{".yarnrc.yml", "package.json"} {
			if text, _ := safefile.ReadText(filepath.Join(dir, name)); selects.MatchString(text) {
				return true
			}
		}
	}
	program, _ := policy.Search().Find("yarn")
	return strings.Contains(fspath.Real(program), "/@yarnpkg/")
}

// keepsMore reports whether the user gave the run a lasting place outside the project, where it may mean to write.
func keepsMore(policy *profiles.Policy) bool {
	return policy.Home.Value != "" || slices.ContainsFunc(policy.Paths, func(rule profiles.PathRule) bool {
		return rule.Access == profiles.Writable && !rule.Origin.Builtin() && !fspath.Within(fspath.Real(rule.Path), policy.Project)
	})
}

func isWritableByFlag(rule profiles.PathRule) bool {
	return rule.Access == profiles.Writable && rule.Origin.Kind == profiles.FlagsLayer
}

// remedy returns what the user can paste to make the command work.
func (r rule) remedy(policy *profiles.Policy, given []profiles.FlagValue) string {
	switch {
	case r.Flags == "" || r.Once || !policy.TakesGrants:
		return r.commandLine(policy, given)
	case r.Dev && policy.Task:
		return "paddock allow --dev"
	}
	return policy.AllowCommand(r.Flags)
}

// commandLine returns the command line that works for one run: with the rule's flags, or else with no sandbox.
func (r rule) commandLine(policy *profiles.Policy, given []profiles.FlagValue) string {
	var words []string
	for _, flag := range given {
		words = append(words, "--"+flag.Name+"="+secrets.MaskArgs([]string{flag.Value})[0])
	}
	flags := strings.TrimSpace(ui.Quote(words...) + " " + r.Flags)
	command := ui.Quote(secrets.MaskCommand(policy.Command)...)
	if r.Instead != "" {
		command = ui.Quote(policy.Command[0]) + " " + r.Instead
	}
	switch wrapped := fspath.Executable(filepath.Join(policy.Dirs.Shims(), policy.Command[0])); {
	case wrapped && r.Flags == "":
		return "PADDOCK_BYPASS=1 " + command
	case wrapped:
		return fmt.Sprintf("PADDOCK_FLAGS=%s %s", ui.Quote(flags), command)
	case r.Flags == "":
		return command
	}
	return fmt.Sprintf("paddock run %s -- %s", flags, command)
}

// AfterFailure names the logins that a command which talks to a registry may have missed.
func AfterFailure(policy *profiles.Policy) []string {
	asksRegistry := rule{Words: []string{"install|i|ci|add|update|up|upgrade|view|info|outdated|publish|whoami"}}
	if len(policy.UnusedLogins) == 0 || !asksRegistry.matches(policy.PlainCommand()[1:]) {
		return nil
	}
	var lines []string
	for _, login := range policy.UnusedLogins {
		line := fmt.Sprintf("the login to %s was not used, because %s", login.Host, login.Why)
		if login.Fix != "" {
			line += "; if that was the cause: " + policy.AllowCommand(login.Fix)
		}
		lines = append(lines, line)
	}
	return slices.Compact(lines)
}

// venvNotice speaks when pip is to change a virtual environment that lies outside the project.
func venvNotice(plan *sandbox.Plan, given []profiles.FlagValue) []string {
	command, venv := plan.Policy.Command, plan.Env["VIRTUAL_ENV"].Value
	changes := slices.Contains(command, "install") || slices.Contains(command, "uninstall")
	if !changes || !filepath.IsAbs(venv) || plan.At(fspath.Real(venv)).Kind == sandbox.Writable {
		return nil
	}
	remedy := rule{Flags: "--rw " + ui.Quote(venv)}.remedy(plan.Policy, given)
	return []string{"the virtual environment is outside the project, and read-only; to change it: " + remedy}
}

// checkOutputs refuses a build whose results would not be where the user's variable says. A script would go on with
// the old ones that it finds there.
func checkOutputs(plan *sandbox.Plan) error {
	policy := plan.Policy
	for _, name := range policy.Outputs {
		dir := policy.Environ[name]
		if _, passed := plan.Env[name]; dir != "" && !passed && (rule{Words: []string{"build|b|doc|package"}}).matches(policy.PlainCommand()[1:]) {
			dir = ui.Quote(fspath.Abs(dir, policy.Workdir, policy.Dirs.Home))
			err := fmt.Errorf("%s names %s, which this run cannot write", name, dir)
			err = ui.Hint(err, "to build in the project: %s", policy.AllowCommand("--env "+name+"=target"))
			return ui.Hint(err, "to build there: mkdir -p %s && %s", dir, policy.AllowCommand("--rw "+dir))
		}
	}
	return nil
}
