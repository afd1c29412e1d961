package bench

import (
	"fmt"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// BenchmarkLockHashing times the whole of `lock verify` against sha256sum over the same files.
func BenchmarkLockHashing(b *testing.B) {
	testbed.Need(b, "sha256sum")
	for _, tree := range []struct{ files, size int }{{10_000, 4 << 10}, {16, 16 << 20}, {1, 256 << 20}} {
		b.Run(fmt.Sprintf("%dx%dK", tree.files, tree.size>>10), func(b *testing.B) {
			bed := testbed.New(b)
			for i := range tree.files {
				bed.Write(fmt.Sprintf("vendor/package%d/lib/file%d", i/20, i), strings.Repeat(fmt.Sprintf("%8d", i), tree.size/8))
			}
			bed.Sh("paddock add vendor && paddock lock update").OK()
			times := medians(5,
				func() { bed.Paddock("lock", "verify").OK() },
				func() { bed.Sh("find vendor -type f -exec sha256sum {} + > /dev/null").OK() })
			b.ReportMetric(milliseconds(times[0]), "ms")
			b.ReportMetric(ratio(times[0], times[1]), "x-sha256sum")
		})
	}
}
