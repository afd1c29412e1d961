package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// startAgent runs a script as a coding agent, and returns the supervisor's directory in /proc. step lets the script
// read a line, and waits until it prints one.
func startAgent(b *testing.B, script string, flags ...string) (supervisor string, step func()) {
	bed := testbed.New(b)
	typicalProject(bed, bed.Project)
	cmd := bed.Command("paddock", append(append([]string{"run", "--profile=agent/common", "--ask=page"}, flags...), "--", "sh", "-ec", script)...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { stdin.Close(); _ = cmd.Wait() })
	lines := bufio.NewScanner(stdout)
	return fmt.Sprintf("/proc/%d/", cmd.Process.Pid), func() {
		if fmt.Fprintln(stdin); !lines.Scan() {
			b.Fatal("the script has ended")
		}
	}
}

// BenchmarkIdleRun reports the share of one core that the supervisor takes while its command does nothing.
func BenchmarkIdleRun(b *testing.B) {
	supervisor, step := startAgent(b, "read go; echo ready; cat")
	used := func() (total time.Duration) {
		threads, _ := filepath.Glob(supervisor + "task/*/schedstat")
		for _, thread := range threads {
			var nanoseconds int64
			text, _ := os.ReadFile(thread)
			_, _ = fmt.Sscan(string(text), &nanoseconds)
			total += time.Duration(nanoseconds)
		}
		return total
	}
	step()
	const settle, measure = 20 * time.Second, 30 * time.Second
	time.Sleep(settle)
	before := used()
	time.Sleep(measure)
	b.ReportMetric(100*ratio(used()-before, measure), "percent-of-a-core")
}

// BenchmarkMemoryOverManyConnections compares the supervisor's memory after 100,000 connections with that after 10,000.
func BenchmarkMemoryOverManyConnections(b *testing.B) {
	testbed.Need(b, "curl")
	if !netlab.Enter(b) {
		return
	}
	netlab.ServeHTTP(netlab.Listen(b, netlab.Address+":80"), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = io.WriteString(w, ".")
	})
	// Half of them go through a tunnel, and half to an inspected host.
	script := fmt.Sprintf(`while read go; do
		test $(curl -sfp 'http://%s/[1-5000]' 'http://%s/[1-5000]' | wc -c) = 10000; echo done; done`, netlab.Allowed, netlab.Other)
	supervisor, step := startAgent(b, script, "--domain="+netlab.Allowed, "--request=GET http://"+netlab.Other+"/*")
	step()
	early := megabytes(b, supervisor, "VmRSS")
	for range 9 {
		step()
	}
	late := megabytes(b, supervisor, "VmRSS")
	b.ReportMetric(late, "MB")
	b.ReportMetric(late/early, "x-early")
}
