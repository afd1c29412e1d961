package tools

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// paste runs the indented commands that paddock printed.
func paste(bed *testbed.Bed, result testbed.Result) {
	bed.T.Helper()
	for line := range strings.Lines(result.Says("\n  m").Stderr) {
		if strings.HasPrefix(line, "  m") {
			bed.Sh(line).OK()
		}
	}
}

func TestPnpmOutsideAcceptsAnInstallFromRegistry(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	prependPath(bed, fromNpm(t, "pnpm@10"))
	bed.Setenv("PNPM_HOME", bed.Mkdir("~/tools/pnpm"))
	bed.Write("~/.config/pnpm/rc", "enable-global-virtual-store=true\n")
	bed.Write("package.json", needsIsOdd)
	run(bed, "pnpm install").OK().Lacks("paddock:")
	bed.Sh("rm ~/.config/pnpm/rc && pnpm test && pnpm add is-number@7").OK().Shows("odd true")

	bed.Dir = bed.Home
	bed.Setenv("PNPM_HOME", "/paddock-test-pnpm")
	bed.Sandboxed("mkdir -p $(pnpm store path)", "--profile", "node").OK().Lacks("wrote outside")
}

func TestYarnWithNodeModulesKeepsNoArchivesFromRegistry(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	prependPath(bed, fromNpm(t, "@yarnpkg/cli-dist@4"))
	bed.Write("package.json", needsIsOdd)
	bed.Write(".yarnrc.yml", "nodeLinker: node-modules\n")
	run(bed, "yarn install").OK()
	bed.Sh("test ! -e .yarn/cache && yarn test").OK().Shows("odd true")
}

func TestCreatingFromHomeWithRegistry(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	prependPath(bed, fromConda(t, "uv"))
	bed.Dir = bed.Home
	paste(bed, run(bed, "npm create --yes vite@8 site -- --template vanilla --no-interactive").Exits(125))
	paste(bed, run(bed, "uv init demo").Exits(125))
	bed.Sh("test -f site/index.html -a -f site/.gitignore -a -f demo/pyproject.toml").OK()
}

func TestADownloadedBrowserIsOffered(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	const download = `cd ~/.cache; sleep 0.1; mkdir -p ms-playwright/$0 puppeteer; echo browser > ms-playwright/$0/chrome; ln -sfn ~/private puppeteer/x`
	bed.Write("~/private/linux-1/file", "")
	args := []string{"run", "--profile", "node", "--", "sh", "-c", download}
	paste(bed, bed.Paddock(append(args, "chromium-1")...).OK().Lacks("puppeteer"))
	terminal := bed.Terminal(bed.Command("paddock", append(args, "firefox-2")...))
	terminal.Expect("copy it to that path")
	terminal.Type("y\n")
	terminal.Wait()
	bed.Sh("cat ~/.cache/ms-playwright/*/chrome").Prints("browser\nbrowser\n")
}

func TestResultsGoWhereAVariableSays(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	needs(bed, "pip3 --version && cargo --version", "python3-pip and cargo")
	bed.Setenv("PIP_INDEX_URL", pythonIndex(t))
	bed.Sh("PIP_TARGET=libs paddock run -- pip3 install greet && test -f libs/greet.py").OK()
	paste(bed, bed.Sh("PIP_TARGET=~/.libs paddock run -- pip3 install greet").OK())
	bed.Read("~/.libs/greet.py")

	bed.Sh("cargo init -q --vcs none --name app && CARGO_TARGET_DIR=out paddock run -- cargo build -q && out/debug/app").OK()
	bed.Setenv("CARGO_TARGET_DIR", bed.Mkdir("~/target"))
	run(bed, "cargo build").Exits(125).Says("CARGO_TARGET_DIR names", "paddock allow --rw")
	bed.Sh("paddock run --rw ~/target -- cargo build -q && ~/target/debug/app").OK()
}
