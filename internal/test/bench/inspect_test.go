package bench

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// BenchmarkInspectedDownload has curl fetch 2 GiB over TLS. It reports the speed as a share of the speed with no
// sandbox, under a request rule and with a secret to hide, and the peak memory of the largest process.
func BenchmarkInspectedDownload(b *testing.B) {
	testbed.Need(b, "curl")
	if !netlab.Enter(b) {
		return
	}
	const size, rounds = 2 * gibibyte, 3
	config, bundle := netlab.Certificate(b)
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block)
	netlab.ServeHTTP(tls.NewListener(netlab.Listen(b, netlab.Address+":443"), config), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(size))
		for range size / len(block) {
			_, _ = w.Write(block)
		}
	})
	bed := testbed.New(b)
	bed.Setenv("CURL_CA_BUNDLE", bed.Write("~/ca.pem", bundle))
	bed.Setenv("API_TOKEN", "token-"+strings.Repeat("3f9a", 8))
	url := "https://" + netlab.Allowed
	curl := []string{"curl", "-fsS", "--http1.1", "-o", os.DevNull, "-w", "%{size_download} %{speed_download}", url}
	ways := map[string][]string{
		"direct":  curl,
		"request": slices.Concat([]string{"paddock", "run", "--request", "GET " + url + "/**", "--"}, curl),
		"secret":  slices.Concat([]string{"paddock", "run", "--secret", "API_TOKEN@" + netlab.Allowed, "--"}, curl),
	}
	speeds, peak := map[string][]float64{}, int64(0)
	for range rounds {
		for name, argv := range ways {
			var speed float64
			cmd := bed.Command(argv[0], argv[1:]...)
			if _, err := fmt.Sscanf(bed.Run(cmd).OK().Stdout, strconv.Itoa(size)+" %g", &speed); err != nil {
				b.Fatalf("%s: %v", name, err)
			}
			speeds[name], peak = append(speeds[name], speed), max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(speeds[name]))[rounds/2] }
	b.ReportMetric(median("direct")/1e9, "direct-GB/s")
	b.ReportMetric(median("request")/median("direct"), "request/direct")
	b.ReportMetric(median("secret")/median("direct"), "secret/direct")
	b.ReportMetric(float64(peak)*1024/1e6, "peak-MB")
}

// BenchmarkStartWithAnInspectedHost reports what the run's CA adds. A run with no such host does none of that work.
func BenchmarkStartWithAnInspectedHost(b *testing.B) {
	bed := testbed.New(b)
	typicalProject(bed, bed.Project)
	times := medians(100,
		startJob(b, bed, "paddock", runTrue("--domain=example.test")...),
		startJob(b, bed, "paddock", runTrue("--request=GET https://example.test/**")...))
	b.ReportMetric(milliseconds(times[0]), "tunnel-ms")
	b.ReportMetric(milliseconds(times[1]-times[0]), "added-ms")
}
