package bench

import (
	"testing"

	"paddock/internal/test/testbed"
)

// BenchmarkShim compares a wrapped `true` with `paddock run -- true`.
func BenchmarkShim(b *testing.B) {
	bed := testbed.New(b)
	bed.Paddock("wrap", "true").OK()
	shim := bed.Path("~/.local/share/paddock/shims/true")
	for b.Loop() {
		times := medians(300,
			func() { bed.Paddock("run", "--", "true").OK() },
			func() { bed.Run(bed.Command(shim)).OK() })
		b.ReportMetric(ratio(times[1], times[0]), "shim/run")
		b.ReportMetric(milliseconds(times[1]-times[0]), "added-ms")
	}
}
