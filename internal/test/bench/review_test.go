package bench

import (
	"testing"

	"paddock/internal/test/testbed"
)

// BenchmarkReviewedNpmInstall installs some 300 packages from a warm cache, in a sandbox and then under --review.
func BenchmarkReviewedNpmInstall(b *testing.B) {
	testbed.Need(b, "npm")
	bed := testbed.New(b)
	bed.Write("package.json", `{"dependencies": {"express": "4", "eslint": "8", "mocha": "10", "webpack": "5"}}`)
	const install = " -- npm install --prefer-offline"
	bed.Sh("paddock run" + install).OK()
	job := func(script string) func() { return func() { bed.Sh(script).OK() } }
	// Unmounting an overlay flushes its whole file system, which must not be charged with the other jobs' writes.
	reset := job(`mv node_modules "$(mktemp -d ~/old.XXXXXX)" && sync -f .`)
	times := medians(9, reset, job("paddock run"+install), reset, job("paddock run --review"+install), job("paddock review apply"))
	run, review, apply := times[1], times[3], times[4]
	b.ReportMetric(milliseconds(run), "run-ms")
	b.ReportMetric(ratio(review, run), "review-x-run")
	b.ReportMetric(milliseconds(apply), "apply-ms")
}
