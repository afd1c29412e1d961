// Package profiles merges the layers of configuration into a Policy, the one value that a run obeys.
//
// A layer is a list of settings from one source: a file in builtin/, a table of the user's profiles.toml, a project's
// paddock.toml, or the flags. keys.go has the table of all keys, with the flag and the effect of each. Resolve
// (resolve.go) applies the layers in order. assess_file.go decides which settings of a paddock.toml need trust.
//
// # Adding a built-in profile
//
// Add profiles/builtin/NAME.toml, and run go generate ./... to compile it in. It takes the keys of paddock.toml, and these:
//   - managers, runtimes: commands that select it, with and without its network.
//   - tools: programs whose install directories are shown.
//   - registries: tools whose settings are read (scanner/settings_rules.go), and whose registries are allowed.
//   - caches: paths under home that persist, private to the project.
//   - downloads: patterns of programs in those caches that are offered for use outside, such as browsers.
//   - env.outputs: variables that name a build directory, and are passed if it is writable.
//   - creates.variables: variables that name a path to keep, even among dot-files.
//   - install_secrets: patterns that are hidden under each toolchain's directory.
//   - env.paths, env.search: variables whose paths are shown; directories added to PATH.
//   - project_files: files by which an agent's project is known to use this toolchain.
//   - network.quiet: hosts that are refused with no question and no report, unless the user allows them.
//   - files: a table of paths, and the content that each has inside.
//   - grants: what the profile lets a command do, in the words that paddock trust shows.
//   - project.lift: patterns of core.toml that are no longer protected, such as .git.
//   - project.writes, project.writers: run-later patterns that any command may write; lines of COMMAND: PATTERN for
//     single commands. A change is reported, and never renamed.
//   - project.read_only, project.hidden, project.readable: more patterns to protect; readable is for secrets that may
//     be read.
//   - project.tokens, project.git_tokens: settings files that are shown without their tokens.
//   - project.as_committed: a hidden file that git tracks has the content of its commit.
//   - creates.commands, creates.files: the patterns of commands whose job is to make files; dot-files that they make
//     unasked.
//   - tasks.commands: the patterns of its tasks.
//   - tasks.programs: directories in which the project's dependencies put programs. Running one of those is a task.
//   - tasks.value_options, tasks.foreign_options: in a program's table: its options that take a value, and those that
//     make it an install, such as npx's --package.
//   - tasks.subcommands: in a program's table: words that are never a SCRIPT.
//   - tasks.links: patterns of the installs that can take a local package. A path among their later words is shown.
//   - tasks.publishes, tasks.identifies: patterns of the commands that may upload the project's npm package, and that
//     may ask who you are.
//   - tasks.builds: patterns of the commands that may write src/NAME.egg-info.
//   - tasks.fetch, tasks.fetch_after: in a program's table: the command that downloads a task's dependencies, and the
//     files that list them. WORDS stands for the task's own words before its last part.
//
// A pattern such as pnpm|yarn run WORD is matched word by word, and options between the words are skipped. | separates
// alternatives.
//   - WORD, create-*: any word; any that begins so.
//   - FILE: a file or directory of the project.
//   - PROGRAM: a program in one of tasks.programs.
//   - SCRIPT: a script of a package.json in the project, or a PROGRAM.
//   - MODULE: a Python module of the project.
//   - PACKAGE: a Go package with no @version.
//   - COMMAND: any command that is not itself an install.
//
// What tasks get is in task/plain.toml, and what dev adds in task/dev.toml.
//
// The profile of a coding agent is profiles/builtin/agent/PROGRAM.toml. In it, ${NAME:-PATH} is the variable's value if
// that is set, and FILE#a.b is one key of a JSON or TOML file.
//   - agent.enabled: the command gets a task's variables and ports, a home for each project, and may ask to open links
//     and start wrapped MCP servers.
//   - agent.name: names its homes and its login.
//   - agent.apis: KEY… @ SOURCE | … | URL: variables that become secrets for the first source that is set ($NAME or
//     FILE#key), or else for URL.
//   - agent.api_tables: FILE#table | URL_KEY | VARIABLE_KEY: a table of the user's that has an API in each entry.
//   - agent.settings: the user's files, or keys, that are copied into the home. PROJECT in a key is the project's path.
//   - agent.defaults, agent.left_out: by file: settings that apply where the user has none; settings of the user's that
//     are not copied.
//   - agent.logins, agent.unsafe_logins: JSON files, or keys, that all its homes share; values that keep one from being
//     shared.
//   - agent.private_files: files of the project of which it has its own copy.
package profiles
