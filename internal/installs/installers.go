package installs

// Installer describes how a package manager installs programs for the whole machine, and how to make it use a private
// place instead. In a list of words, "|" separates the alternatives.
type Installer struct {
	Name    string
	Runtime string // the built-in profile that its programs run with

	prefix     []string // the words that begin its command lines, less the program's directory and version
	globalFlag string   // a command is global only with one of these; "" if it always is
	// The subcommands for each action.
	install, remove, upgrade, list, outdated, locate, link string

	valueFlags  string // flags whose value is the next word. One that is missing here makes the install fail
	fileFlags   string // those of them whose value may be a local path
	sourceFlags string // those whose value says what to install
	placeFlags  string // those with which the user names a place of their own
	unless      string // flags with which the command is not a global one

	// UnlessEnv has the variables with which the user names a place of their own.
	UnlessEnv []string
	// Usual lists where it installs with no sandbox, if not beside its own program.
	Usual []string

	env    map[string]string // makes it install under PLACE, with the programs in PLACE/bin
	runEnv map[string]string // lets its programs find their code in PLACE
	named  string            // a directory in the place that holds one entry for each package

	linksDirs    bool   // installing a directory makes a symlink to it, and not a copy
	editableFlag string // it does so with one of these flags
	latest       string // an upgrade replaces a package's version with this; with "" it repeats the install as it was
	needsModule  bool   // a package with no version is looked up in the current project

	// Libraries marks an installer of libraries as well as programs. The packages of one command share a place, since
	// they may be each other's plugins. Inside a project it installs for that project, and so is not global.
	Libraries bool
}

const (
	nodeGlobal     = "-g|--global|--global=true|--location=global"
	nodeValueFlags = "--registry|--tag|--loglevel|--cache|--userconfig|--omit|--include|--before|--install-strategy|--allow-scripts|" +
		"--allow-build|--reporter|--store-dir|--cache-folder|--cache-dir|--network-timeout|--backend|--os|--cpu|--libc"
	pythonValueFlags = "-i|--index-url|--extra-index-url|--no-binary|--only-binary|-C|--config-settings|--cache-dir|--trusted-host|"
)

var nodeUsual = []string{"~/.npm-global", "~/.nvm", "~/.volta", "~/.local/share/pnpm", "~/.yarn", "~/.config/yarn", "~/.bun"}

func installers() []Installer {
	pip := Installer{
		Name: "pip", Runtime: "python", prefix: []string{"pip"}, Libraries: true,
		install: "install", remove: "uninstall",
		valueFlags: pythonValueFlags + "--upgrade-strategy|--progress-bar|--timeout|--retries|--proxy|--root-user-action|--use-feature|--log",
		fileFlags:  "-f|--find-links|-c|--constraint|--cert", sourceFlags: "-r|--requirement|-e|--editable", editableFlag: "-e|--editable",
		unless: "-t|--target|--prefix|--root|--dry-run", UnlessEnv: []string{"PYTHONUSERBASE", "PIP_TARGET", "PIP_PREFIX"},
		env: map[string]string{"PYTHONUSERBASE": "PLACE", "PIP_USER": "1"}, runEnv: map[string]string{"PYTHONUSERBASE": "PLACE"},
	}
	pythonPip := pip
	pythonPip.prefix = []string{"python", "-m", "pip"}
	return []Installer{
		{
			Name: "npm", Runtime: "node", prefix: []string{"npm"}, globalFlag: nodeGlobal,
			install: "install|i|in|add", remove: "uninstall|un|remove|rm|r|unlink", upgrade: "update|up|upgrade", list: "ls|list|ll|la", link: "link|ln",
			outdated: "outdated", locate: "root|prefix",
			valueFlags: nodeValueFlags, placeFlags: "--prefix", unless: "--dry-run", UnlessEnv: []string{"npm_config_prefix", "NPM_CONFIG_PREFIX"}, Usual: nodeUsual,
			env:   map[string]string{"npm_config_prefix": "PLACE", "NPM_CONFIG_PREFIX": "PLACE"},
			named: "lib/node_modules", linksDirs: true, latest: "@latest",
		},
		{
			Name: "pnpm", Runtime: "node", prefix: []string{"pnpm"}, globalFlag: nodeGlobal,
			install: "add|install|i", remove: "remove|rm|uninstall|un", upgrade: "update|up|upgrade", list: "ls|list|ll|la",
			valueFlags: nodeValueFlags, placeFlags: "--prefix|--global-dir|--global-bin-dir", UnlessEnv: []string{"PNPM_HOME"}, Usual: nodeUsual,
			env: map[string]string{
				"PNPM_HOME": "PLACE", "npm_config_global_dir": "PLACE/global", "npm_config_global_bin_dir": "PLACE/bin",
				"pnpm_config_global_dir": "PLACE/global", "pnpm_config_global_bin_dir": "PLACE/bin", // from version 11
			},
			linksDirs: true, latest: "@latest",
		},
		{
			Name: "yarn", Runtime: "node", prefix: []string{"yarn", "global"},
			install: "add", remove: "remove", upgrade: "upgrade", list: "list",
			valueFlags: nodeValueFlags, placeFlags: "--prefix|--global-folder", Usual: nodeUsual,
			env:    map[string]string{"YARN_PREFIX": "PLACE", "YARN_GLOBAL_FOLDER": "PLACE/global"},
			latest: "@latest",
		},
		{
			Name: "bun", Runtime: "node", prefix: []string{"bun"}, globalFlag: nodeGlobal,
			install: "add|a|install|i", remove: "remove|rm|uninstall", upgrade: "update", list: "ls|list",
			valueFlags: nodeValueFlags, unless: "--dry-run", UnlessEnv: []string{"BUN_INSTALL"}, Usual: nodeUsual,
			env:       map[string]string{"BUN_INSTALL_GLOBAL_DIR": "PLACE/global", "BUN_INSTALL_BIN": "PLACE/bin"},
			linksDirs: true, latest: "@latest",
		},
		{
			Name: "go", Runtime: "go", prefix: []string{"go"}, install: "install", needsModule: true,
			valueFlags: "-C|-p|-tags|-ldflags|-gcflags|-asmflags|-mod|-modfile|-overlay|-toolexec|-buildmode|-compiler|-installsuffix|-pgo|-pkgdir",
			unless:     "-n", UnlessEnv: []string{"GOBIN", "GOPATH"}, Usual: []string{"~/go/bin"},
			env: map[string]string{"GOBIN": "PLACE/bin"},
		},
		{
			Name: "cargo", Runtime: "rust", prefix: []string{"cargo"}, install: "install", remove: "uninstall", list: "--list",
			valueFlags: "--version|--vers|--index|--registry|--branch|--tag|--rev|--bin|--example|-F|--features|--profile|--target|" +
				"--target-dir|-j|--jobs|--config|--color|-Z",
			sourceFlags: "--path|--git", placeFlags: "--root", unless: "-n|--dry-run", UnlessEnv: []string{"CARGO_INSTALL_ROOT", "CARGO_HOME"}, Usual: []string{"~/.cargo/bin"},
			env: map[string]string{"CARGO_INSTALL_ROOT": "PLACE"},
		},
		{
			Name: "uv", Runtime: "python", prefix: []string{"uv", "tool"}, install: "install", remove: "uninstall", upgrade: "upgrade|update", list: "list",
			valueFlags:  pythonValueFlags + "--index|--default-index|-p|--python|--prerelease|--resolution|--exclude-newer|--index-strategy|--with-executables-from|--color",
			fileFlags:   "-f|--find-links|-c|--constraints|--overrides|-w|--with|--with-requirements",
			sourceFlags: "--from", editableFlag: "-e|--editable", UnlessEnv: []string{"UV_TOOL_DIR"}, Usual: []string{"~/.local/share/uv/tools"},
			env:   map[string]string{"UV_TOOL_DIR": "PLACE/tools", "UV_TOOL_BIN_DIR": "PLACE/bin"},
			named: "tools",
		},
		{
			Name: "pipx", Runtime: "python", prefix: []string{"pipx"}, install: "install", remove: "uninstall", upgrade: "upgrade|upgrade-all", list: "list",
			valueFlags: "-i|--index-url|--python|--pip-args|--suffix|--preinstall", editableFlag: "-e|--editable",
			UnlessEnv: []string{"PIPX_HOME"}, Usual: []string{"~/.local/pipx", "~/.local/share/pipx"},
			env:   map[string]string{"PIPX_HOME": "PLACE/pipx", "PIPX_BIN_DIR": "PLACE/bin", "PIPX_MAN_DIR": "PLACE/man"},
			named: "pipx/venvs",
		},
		pip, pythonPip,
	}
}

func installerNamed(name string) Installer {
	for _, installer := range installers() {
		if installer.Name == name {
			return installer
		}
	}
	return Installer{}
}
