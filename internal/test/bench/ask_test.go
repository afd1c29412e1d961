package bench

import (
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// BenchmarkReadyToAsk compares a run that could ask about a connection, and has no need to, with one under --ask never.
func BenchmarkReadyToAsk(b *testing.B) {
	testbed.Need(b, "curl", "python3")
	if !netlab.Enter(b) {
		return
	}
	netlab.ServeHTTP(netlab.Listen(b, netlab.Address+":80"), serveGibibyte)
	bed := testbed.New(b)
	typicalProject(bed, bed.Project)
	const newServers = `import socket
for _ in range(1000):
    with socket.create_server(("127.0.0.1", 0)) as server: socket.create_connection(server.getsockname()).close()`
	for _, work := range []struct {
		name    string
		rounds  int
		command []string
	}{
		{"start", 100, []string{"true"}},
		{"download", 3, []string{"curl", "-fsS", "-o", "/dev/null", "http://" + netlab.Allowed}},
		{"connects", 3, []string{"/usr/bin/python3", "-c", newServers}},
	} {
		job := func(ask string) func() {
			return startJob(b, bed, "paddock", append([]string{"run", "--ask", ask, "--domain", netlab.Allowed, "--"}, work.command...)...)
		}
		times := medians(work.rounds, job("never"), job("page"))
		b.ReportMetric(ratio(times[1], times[0]), work.name+"-x")
		b.ReportMetric(milliseconds(times[1]-times[0]), work.name+"-added-ms")
	}
}
