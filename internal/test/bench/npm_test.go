package bench

import (
	"path/filepath"
	"testing"

	"paddock/internal/test/testbed"
)

// BenchmarkWarmNpmInstall installs some 300 packages from a warm cache, with no sandbox, in one, and under --trace.
// The install with no sandbox is timed twice, because its ratio to itself shows how much of the others is noise.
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
	times := medians(9, job(""), job("paddock run -- "), job("paddock run --trace -- "), job(""))
	b.ReportMetric(float64(len(packages)+len(scoped)), "packages")
	b.ReportMetric(milliseconds(times[0]), "plain-ms")
	b.ReportMetric(ratio(times[1], times[0]), "run-x-plain")
	b.ReportMetric(ratio(times[2], times[1]), "trace-x-run")
	b.ReportMetric(ratio(times[3], times[0]), "plain-x-plain")
}

// BenchmarkNodeStart reports what an inspected registry adds to each start of Node. The run's CA is in
// NODE_EXTRA_CA_CERTS, and with that variable Node 20 parses all of its own root certificates before it runs a script.
func BenchmarkNodeStart(b *testing.B) {
	testbed.Need(b, "node")
	bed := testbed.New(b)
	job := func(command string) func() {
		// On a machine that sets the variable itself, the baseline would pay too.
		return func() { bed.Sh("unset NODE_EXTRA_CA_CERTS; " + command).OK() }
	}
	const run = "paddock run --profile node --net=allow -- "
	times := medians(51, job("node -e 0"), job(run+"node -e 0"), job(run+"env -u NODE_EXTRA_CA_CERTS node -e 0"))
	b.ReportMetric(milliseconds(times[0]), "plain-ms")
	b.ReportMetric(milliseconds(times[1]), "run-ms")
	b.ReportMetric(ratio(times[1], times[2]), "run-x-without-ca")
	b.ReportMetric(milliseconds(times[1]-times[2]), "ca-ms")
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
