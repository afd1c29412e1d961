package bench

import (
	"encoding/json"
	"os"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

// BenchmarkRegistryMCPRemoteCall has the official TypeScript client call the official server on loopback: over HTTP, and
// over stdio through paddock.
func BenchmarkRegistryMCPRemoteCall(b *testing.B) {
	script, err := os.ReadFile("testdata/remote_calls.cjs")
	if err != nil {
		b.Fatal(err)
	}
	server := mcptest.StartRemote(b)
	for _, path := range []string{"json", "stream"} {
		b.Run(path, func(b *testing.B) {
			bed := testbed.New(b)
			args := []string{bed.Write("~/calls.cjs", string(script)), mcptest.Packages(b), server.URL + "/" + path, testbed.Binary, bed.Write("~/policy.yaml", "default: allow")}
			var micros struct{ Direct, Relayed float64 }
			if err := json.Unmarshal([]byte(bed.Run(bed.Command("node", args...)).OK().Stdout), &micros); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(micros.Direct, "direct-µs")
			b.ReportMetric(micros.Relayed, "paddock-µs")
			b.ReportMetric(micros.Relayed/micros.Direct, "x-direct")
		})
	}
}
