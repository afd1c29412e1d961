package advice

// rule describes a command that cannot do its job in a sandbox as it is.
type rule struct {
	// The command lines that it applies to.
	Programs []string // the program's name, less a version
	Words    []string // each must be there, in one of its |-separated spellings; the first as the subcommand, unless it is a flag
	Unless   []string // arguments with which the rule does not apply
	Operands int      // the least number of arguments that are no flags

	// What must be true of the run.
	ReadOnly    string // a path that is read-only
	Missing     string // a path that does not exist
	UnlessEnv   string // a variable, as NAME=VALUE, with which the rule does not apply
	ClassicYarn bool   // Yarn is older than version 2, which keeps its settings in the project

	// NeedsGit says that the command writes to the repository, and is refused if it cannot. "to tag" is `npm version`, which
	// does so only at the top of a repository. "itself" is git, which fails before it changes anything.
	NeedsGit string
	// Stops says that the command would fail and exit 0. It is refused, also as a part of `npm run NAME`.
	Stops bool

	// What the user hears.
	Why     string
	Flags   string // the flags that make it work. A rule with none refuses the command, whose work would be lost
	Instead string // the arguments to suggest, if not the same again
	Dev     bool   // dev covers the flags, and so is the fix for a task
	Once    bool   // one run needs the flags, and a lasting grant would open too much
}

const settingsInHome = "your settings are kept in your home, which a sandbox does not have"

// The first rule that matches applies.
var rules = []rule{
	{
		Programs: []string{"uv"}, Words: []string{"python", "install|uninstall|upgrade"},
		Unless: []string{"--install-dir"},
		Why:    "uv keeps its Pythons in your home, which a sandbox does not have",
	},
	{
		Programs: []string{"npm", "pnpm", "yarn", "cargo"}, Words: []string{"login|adduser|logout"},
		Why: "your credentials are kept in your home, which a sandbox does not have",
	},
	{
		Programs: []string{"npm", "pnpm", "pip"}, Words: []string{"config|c", "set|delete|del|rm|unset|edit|fix"},
		Unless: []string{"--location=project", "-L=project", "--site"}, Why: settingsInHome,
	},
	{
		Programs: []string{"yarn"}, Words: []string{"config", "set|delete|unset"}, ClassicYarn: true,
		Why: settingsInHome,
	},
	{Programs: []string{"yarn"}, Words: []string{"config", "set|unset", "-H|--home"}, Why: settingsInHome},
	{
		Programs: []string{"pipx"}, Words: []string{"inject|uninject|reinstall|reinstall-all|uninstall-all|ensurepath"},
		Why: "pipx keeps its programs in your home, which a sandbox does not have",
	},
	{
		Programs: []string{"corepack"}, Words: []string{"enable|disable"}, Unless: []string{"--install-directory"},
		Why: "corepack puts its commands beside node, which is read-only",
	},
	{
		Programs: []string{"python"}, Words: []string{"-m", "pip", "config", "set|unset|edit"},
		Unless: []string{"--site"}, Why: settingsInHome,
	},
	{
		Programs: []string{"npm", "pnpm"}, Words: []string{"set"}, Unless: []string{"--location=project", "-L=project"},
		Why: settingsInHome,
	},
	{
		Programs: []string{"git"}, Words: []string{"config", "--global"}, Operands: 3,
		Unless: []string{"get", "--get", "--get-all", "--get-regexp", "--get-urlmatch", "--type", "--default"},
		Why:    settingsInHome,
	},
	{
		Programs: []string{"poetry", "bundle", "bundler"}, Words: []string{"config"}, Operands: 3,
		Unless: []string{"--local", "get"}, Why: settingsInHome,
	},
	{Programs: []string{"gem"}, Words: []string{"sources", "-a|--add|-r|--remove"}, Why: settingsInHome},
	{Programs: []string{"uv"}, Words: []string{"tool|python", "update-shell|--global"}, Why: settingsInHome},
	{Programs: []string{"go"}, Words: []string{"env", "-w|-u"}, Why: settingsInHome},
	// With dev, .git/config stays read-only even under --rw .git.
	{
		Programs: []string{"npm", "npx", "pnpm", "yarn", "bunx"},
		Words:    []string{"husky|husky@*|husky-init|exec|x|dlx", "husky|husky@*|husky-init"},
		Unless:   []string{"add", "set"}, ReadOnly: ".git/config", Flags: "--dev=false --rw .git --rw .husky", Once: true,
		Stops: true,
		Why:   "husky cannot set up git hooks, because .git/config is read-only",
	},
	{
		Programs: []string{"husky"}, Unless: []string{"add", "set"}, UnlessEnv: "HUSKY=0", ReadOnly: ".git/config",
		Missing: ".husky/_", Flags: "--dev=false --rw .git --rw .husky", Once: true, Stops: true,
		Why: "husky cannot set up git hooks, because .git/config is read-only",
	},
	{
		Programs: []string{"npm", "npx", "pnpm", "yarn", "bunx"},
		Words:    []string{"simple-git-hooks|exec", "simple-git-hooks"}, ReadOnly: ".git/hooks", Flags: "--rw .git/hooks",
		Once: true, Stops: true,
		Why: "simple-git-hooks cannot set up git hooks, because .git/hooks is read-only",
	},
	{
		Programs: []string{"npm", "pnpm", "yarn", "bun"}, Words: []string{"install|i|ci|run", "install|i|ci|prepare"},
		Unless: []string{"--ignore-scripts"}, UnlessEnv: "HUSKY=0", ReadOnly: ".husky", Missing: ".husky/_",
		Flags: "--dev=false --rw .git --rw .husky", Once: true, Instead: "run prepare",
		Why: "husky cannot install this project's git hooks, which are read-only",
	},
	{
		Programs: []string{"npm", "pnpm", "yarn", "bun", "cargo"},
		Words:    []string{"run|format|fmt|fix|lint:fix", "format|fmt|fix|lint:fix"}, Unless: []string{"--check"},
		ReadOnly: "src", Flags: "--rw src", Dev: true,
		Why: "src is read-only, so it cannot be rewritten",
	},
	{
		Programs: []string{"npm", "npx", "pnpm", "yarn", "bunx", "uv", "uvx", "python", "poetry", "prettier", "eslint", "biome"},
		Words:    []string{"--write|--fix"}, ReadOnly: "src", Flags: "--rw src", Dev: true,
		Why: "src is read-only, so it cannot be rewritten",
	},
	{
		Programs: []string{"git"},
		Words:    []string{"add|commit|fetch|pull|merge|rebase|checkout|switch|reset|restore|cherry-pick|revert|rm|mv"},
		NeedsGit: "itself", ReadOnly: ".git", Flags: "--profile git", Dev: true,
		Why: "git cannot change the repository, because .git is read-only",
	},
	{
		Programs: []string{"npm", "pnpm", "yarn"},
		Words:    []string{"version", "major|minor|patch|pre*|from-git|[0-9]*|v[0-9]*|--major|--minor|--patch"},
		Unless:   []string{"--no-git-tag-version", "--git-tag-version=false", "-w", "--workspace", "--workspaces", "-ws"},
		NeedsGit: "to tag", Flags: "--profile git", Dev: true,
		Why: "a new version is committed and tagged, and .git is read-only",
	},
	{
		Programs: []string{"npx", "bunx", "pnpm", "yarn"}, Words: []string{"lint-staged|exec", "lint-staged"},
		Unless: []string{"--version", "-V"}, NeedsGit: "to stage", Flags: "--profile git", Dev: true,
		Why: "it puts unstaged changes aside with git, and .git is read-only",
	},
	{
		Programs: []string{"lint-staged"}, Unless: []string{"--version", "-V"}, NeedsGit: "to stage",
		Flags: "--profile git", Dev: true,
		Why: "it puts unstaged changes aside with git, and .git is read-only",
	},
	{
		Programs: []string{"pre-commit"}, Words: []string{"run"},
		Unless: []string{"-a", "--all-files", "--files", "--from-ref"}, NeedsGit: "to stage", Flags: "--profile git",
		Dev: true,
		Why: "it puts unstaged changes aside with git, and .git is read-only",
	},
	{
		Programs: []string{"npx", "bunx", "pnpm", "yarn"},
		Words:    []string{"release-it|standard-version|commit-and-tag-version|bumpp"},
		Unless:   []string{"--dry-run", "--version"}, NeedsGit: "to commit", Flags: "--profile git", Dev: true,
		Why: "a release is committed and tagged, and .git is read-only",
	},
	{
		Programs: []string{"release-it", "standard-version", "commit-and-tag-version", "bumpp"},
		Unless:   []string{"--dry-run", "--version"}, NeedsGit: "to commit", Flags: "--profile git", Dev: true,
		Why: "a release is committed and tagged, and .git is read-only",
	},
}
