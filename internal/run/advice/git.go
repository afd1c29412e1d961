package advice

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
)

// GitError refuses a command because of an obstacle to git.
type GitError struct{ sandbox.GitObstacle }

func (e *GitError) Error() string { return e.Why }

// checkGit refuses a command that needs git and will not get it, before it has changed anything.
func checkGit(plan *sandbox.Plan, given []profiles.FlagValue) error {
	policy := plan.Policy
	if _, found := policy.GitDirs(); !found || plan.WritesGit() {
		return nil
	}
	for _, command := range append(scriptCommands(plan), policy.PlainCommand()) {
		at := slices.IndexFunc(rules, func(r rule) bool {
			return r.NeedsGit != "" && slices.Contains(r.Programs, cmdline.Program(command[0])) && r.matches(command[1:]) && r.usesGit(plan)
		})
		for _, obstacle := range plan.GitObstacles {
			if at >= 0 || obstacle.StopsReading && cmdline.Program(command[0]) == "git" {
				return ui.Hint(&GitError{obstacle}, "%s", gitRemedy(policy, obstacle))
			}
		}
		if at >= 0 && rules[at].NeedsGit != "itself" {
			return ui.Hint(errors.New(rules[at].Why), "nothing was changed; if you trust it: %s", rules[at].remedy(policy, given))
		}
	}
	return nil
}

// usesGit is false for `npm version` where it only edits package.json.
func (r rule) usesGit(plan *sandbox.Plan) bool {
	if r.NeedsGit != "to tag" {
		return true
	}
	npmrc, _ := safefile.ReadText(plan.Workdir + "/.npmrc")
	settings := strings.ReplaceAll(npmrc+plan.Policy.Files[plan.Policy.Dirs.Home+"/.npmrc"].Value, " ", "")
	return plan.Workdir == plan.Policy.Project && !strings.Contains(settings, "git-tag-version=false") &&
		plan.Env["npm_config_git_tag_version"].Value != "false"
}

// scriptCommands returns the commands of the script that `npm run NAME` would start, as far as splitting it can tell.
func scriptCommands(plan *sandbox.Plan) (commands [][]string) {
	name := plan.Policy.CommandName
	if !plan.Policy.Task || len(name) < 2 || !slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name[0]) {
		return nil
	}
	var manifest struct{ Scripts map[string]string }
	text, _ := safefile.ReadText(filepath.Join(plan.Workdir, "package.json"))
	_ = json.Unmarshal([]byte(text), &manifest)
	for command := range strings.SplitSeq(manifest.Scripts[name[len(name)-1]], "&&") {
		// After "||" or ";" the script expects that the command may fail. git itself fails before it does harm.
		if words := strings.Fields(command); len(words) > 0 && words[0] != "git" && !strings.ContainsAny(command, "|;") {
			commands = append(commands, words)
		}
	}
	return commands
}

func gitRemedy(policy *profiles.Policy, obstacle sandbox.GitObstacle) string {
	remedy := "paddock allow " + obstacle.Flag()
	switch {
	case !policy.TakesGrants:
		remedy = obstacle.Flag()
	case !obstacle.IsPointer:
		remedy = policy.AllowCommand(obstacle.Flag())
	}
	if obstacle.Otherwise != "" {
		return obstacle.Otherwise + ", or allow it: " + remedy
	}
	return "to allow it: " + remedy
}

// GitNotices says why git is read-only, or cannot work, in a run that was not refused for it.
func GitNotices(plan *sandbox.Plan) (lines []string) {
	for _, obstacle := range plan.GitObstacles {
		state := "git is read-only in this run: "
		if obstacle.StopsReading {
			state = "git does not work in this run: "
		}
		lines = append(lines, state+obstacle.Why+"; "+gitRemedy(plan.Policy, obstacle))
	}
	return lines
}
