package bench

import (
	"path/filepath"
	"testing"

	"paddock/internal/test/testbed"
)

// BenchmarkWarmNpmInstall installs some 300 packages from a warm cache, with no sandbox, in one, and under --trace.
func BenchmarkWarmNpmInstall(b *testing.B) {
	testbed.Need(b, "npm")
	bed := testbed.New(b)
	bed.Write("package.json", `{"dependencies": {"express": "4", "eslint": "8", "mocha": "10", "webpack": "5"}}`)
	const install = "npm install --prefer-offline"
	bed.Sh(install + " && rm -r node_modules && paddock run -- " + install).OK()
	packages, _ := filepath.Glob(bed.Path("node_modules/*/package.json"))
	scoped, _ := filepath.Glob(bed.Path("node_modules/@*/*/package.json"))
	job := func(prefix string) func() {
		// Moving the last tree away takes no time worth counting; deleting it would.
		return func() { bed.Sh(`mv node_modules "$(mktemp -d ~/old.XXXXXX)" && ` + prefix + install).OK() }
	}
	times := medians(9, job(""), job("paddock run -- "), job("paddock run --trace -- "))
	b.ReportMetric(float64(len(packages)+len(scoped)), "packages")
	b.ReportMetric(milliseconds(times[0]), "plain-ms")
	b.ReportMetric(ratio(times[1], times[0]), "run-x-plain")
	b.ReportMetric(ratio(times[2], times[1]), "trace-x-run")
}

// BenchmarkColdNpmInstall downloads the packages of a lock file into an empty cache: with no sandbox, and in one that
// inspects the registry.
func BenchmarkColdNpmInstall(b *testing.B) {
	testbed.Need(b, "npm")
	bed := testbed.New(b)
	bed.Write("package.json", `{"dependencies": {"express": "4", "eslint": "8", "mocha": "10", "webpack": "5"}}`)
	bed.Sh("npm install").OK()
	job := func(prefix string) func() {
		return func() {
			bed.Sh(`mv node_modules "$(mktemp -d ~/old.XXXXXX)" && ` + prefix + `npm install --cache node_modules/.cache/npm`).OK()
		}
	}
	times := medians(7, job(""), job("paddock run -- "))
	b.ReportMetric(milliseconds(times[0]), "plain-ms")
	b.ReportMetric(ratio(times[1], times[0]), "run-x-plain")
}
