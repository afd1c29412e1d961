package install

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/mcp/servername"
	"paddock/scanner/secrets"
)

// obstacle says why a server cannot usefully be sandboxed, or returns nil.
func (e *entry) obstacle() error {
	const mostSettings = 1000
	if len(e.command)+len(e.env) > mostSettings {
		return fmt.Errorf("it has more arguments and variables than the limit of %d", mostSettings)
	}
	if _, err := os.Stat(e.absolute(e.command[0], e.dir)); err != nil && strings.Contains(e.command[0], " ") {
		return fmt.Errorf(`its "command" %q names no file, and is not a plain command line; for a shell's syntax, use sh -c`, secrets.MaskCommand(e.Command)[0])
	}
	for _, program := range programsIn(e.command) {
		switch program {
		case "docker", "docker-compose", "podman", "nerdctl":
			return fmt.Errorf("%s starts it, and access to a container engine would let it escape the sandbox", program)
		case "ssh", "mcp-remote", "supergateway", "mcp-proxy":
			return fmt.Errorf("it is remote, and %s only carries its messages", program)
		}
	}
	if words := e.nameWords(); slices.Contains(words, "playwright") || slices.Contains(words, "puppeteer") || slices.Contains(words, "chrome") {
		return fmt.Errorf("it drives a browser, whose needs do not show until a tool is called; put `paddock mcp run` in front of it by hand")
	}
	return e.checkVariables()
}

func (e *entry) checkVariables() error {
	for _, name := range e.envNames() {
		switch {
		case !isVariableName(name):
			return fmt.Errorf("%q in its env is not the name of a variable", name)
		case relocatesPaddock(name), e.untrusted && affectsPrograms(name):
			return fmt.Errorf("the client would also set its %s for paddock, outside the sandbox; remove that from its env, and pass it with --env %[1]s=VALUE", name)
		}
	}
	return nil
}

// programsIn lists the program, and what it is asked to start if it is a shell or a launcher.
func programsIn(command []string) []string {
	programs := []string{filepath.Base(command[0])}
	launchers := []string{"sh", "bash", "zsh", "env", "sudo", "npx", "bunx", "pnpx", "uvx"}
	for _, word := range strings.Fields(strings.Join(command[1:], " ")) {
		if !slices.Contains(launchers, programs[len(programs)-1]) {
			break
		}
		if word != "exec" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			program, _, _ := strings.Cut(filepath.Base(word), "@")
			programs = append(programs, program)
		}
	}
	return programs
}

// nameWords returns the words of the server's default name. Those of @playwright/mcp include "playwright".
func (e *entry) nameWords() []string {
	return strings.Split(servername.Default(e.command), "-")
}

// relocatesPaddock reports whether the variable decides where paddock finds its own settings and records.
func relocatesPaddock(name string) bool {
	return name == "HOME" || strings.HasPrefix(name, "PADDOCK_") || strings.HasPrefix(name, "XDG_") && strings.HasSuffix(name, "_HOME")
}

// affectsPrograms reports whether paddock, or a tool that it asks about registries and toolchains, would act on the variable.
func affectsPrograms(name string) bool {
	name = strings.ToUpper(name)
	if name == "NODE_ENV" || name == "PYTHONUNBUFFERED" || strings.HasPrefix(name, "GOOGLE_") {
		return false
	}
	has := func(match func(text, part string) bool, parts string) bool {
		return slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return match(name, part) })
	}
	return slices.Contains(strings.Fields("PATH ENV SHELL SHELLOPTS PS4 IFS TMPDIR BROWSER PREFIX LOCPATH CLASSPATH"), name) ||
		has(strings.HasPrefix, "LD_ NIX_ TERMINFO GCONV GLIBC BASH NODE NPM NVM YARN PNPM BUN COREPACK VOLTA FNM ASDF MISE PYTHON PIP_ PYENV UV_ CONDA "+
			"VIRTUAL_ENV GO CARGO RUST JAVA _JAVA JDK MAVEN GRADLE SDKMAN RUBY RBENV GEM_ PERL GIT_ SSH_ SSL_ OPENSSL XDG_ DBUS") ||
		has(strings.HasSuffix, "_PROXY _CA_BUNDLE _HOME")
}
