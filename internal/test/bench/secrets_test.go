package bench

import (
	"fmt"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// BenchmarkScanSecrets reads 128 MB of client configuration, dense with keys and with a secret in each megabyte.
func BenchmarkScanSecrets(b *testing.B) {
	const megabytes = 128
	var block strings.Builder
	for i := 0; block.Len() < 1e6; i++ {
		fmt.Fprintf(&block, `    "server-%d": {
      "command": "npx",
      "args": ["-y", "@scope/package-%[1]d", "--url", "https://api.example.test/v%[1]d", "/home/user/code/site"],
      "env": {"LOG_LEVEL": "info", "API_KEY": "${API_KEY}"}
    },
`, i)
	}
	block.WriteString(`"token": "ghp_` + strings.Repeat("aB3", 12) + "\"\n")
	bed := testbed.New(b)
	file := bed.Write("servers.json", strings.Repeat(block.String(), megabytes))
	for b.Loop() {
		times := medians(5,
			func() { bed.Paddock("scan", "secrets", file).Exits(1).Says(fmt.Sprintf("%d secrets", megabytes)) },
			func() {
				bed.Sh(`grep -cE 'gh[pousr]_[A-Za-z0-9]{30}|A[KS]IA[A-Z0-9]{16}|sk-[A-Za-z0-9]{20}' ` + file).OK()
			},
		)
		b.ReportMetric(float64(megabytes*block.Len())/1e6/times[0].Seconds(), "MB/s")
		b.ReportMetric(ratio(times[0], times[1]), "x-grep")
	}
}
