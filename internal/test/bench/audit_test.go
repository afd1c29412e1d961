package bench

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"paddock/internal/audit"
	"paddock/internal/test/testbed"
)

// BenchmarkAuditIndex times the first report on a million decisions and their outcomes, which builds the index. Its
// baseline is release 0.1.0, which the tests in e2e/upgrade build and leave in the user's cache directory.
func BenchmarkAuditIndex(b *testing.B) {
	cache, _ := os.UserCacheDir()
	release, _ := filepath.Glob(filepath.Join(cache, "paddock-tests", "paddock-662e910*"))
	if len(release) == 0 {
		b.Skip("0.1.0 is not built; run `go test ./internal/test/e2e/upgrade` first")
	}
	bed, dir := bedWithAudit(b)
	firstReport := func(binary string) (took time.Duration, totals []audit.Total) {
		bed.Sh("rm -f " + dir + "/audit.db*").OK()
		start := time.Now()
		output, err := bed.Command(binary, "mcp", "report", "--json").Output()
		took = time.Since(start)
		var report struct{ Totals []audit.Total }
		if err := errors.Join(err, json.Unmarshal(output, &report)); err != nil {
			b.Fatal(binary, err)
		}
		return took, report.Totals
	}
	// A round of 0.1.0 is too long to repeat, so it runs once, between two rounds of this paddock.
	before, totals := firstReport("paddock")
	baseline, want := firstReport(release[0])
	after, _ := firstReport("paddock")
	if len(want) == 0 || !slices.Equal(totals, want) {
		b.Fatalf("got %v, and 0.1.0 got %v", totals, want)
	}
	b.ReportMetric(baseline.Seconds(), "s-0.1.0")
	b.ReportMetric((before+after).Seconds()/2, "s-paddock")
	b.ReportMetric(ratio(baseline, (before+after)/2), "times-as-fast")
}

func bedWithAudit(b *testing.B) (bed *testbed.Bed, dir string) {
	bed = testbed.New(b)
	bed.UID = os.Getuid()
	dir = bed.Path("~/data")
	bed.Setenv("PADDOCK_DATA_DIR", dir)
	writeAudit(b, dir, 1_000_000)
	return bed, dir
}

// BenchmarkAuditPage times the page's one request, for the list and the chart, on a million decisions and their outcomes.
// Its baseline is one grep over the same files.
func BenchmarkAuditPage(b *testing.B) {
	bed, dir := bedWithAudit(b)
	ask := auditPage(b, bed)
	var slowestMeanwhile time.Duration
	for indexing := true; indexing; {
		start := time.Now()
		indexing = ask("").Backlog > 0
		slowestMeanwhile = max(slowestMeanwhile, time.Since(start))
	}
	b.ReportMetric(milliseconds(slowestMeanwhile), "ms-slowest-page-while-indexing")

	queries := []string{
		"", "period=1h", "period=24h", "period=720h", "server=github&decision=deny", "q=src", "q=1", "q=file-654321.go",
		"q=absent", "q=read+write", "q=path&server=memory&decision=deny&period=168h", "before=" + ask("q=file-5000").Next,
	}
	jobs := []func(){func() { bed.Sh("cat " + audit.Path(dir) + "* | grep -c absent") }, func() { bed.Paddock("mcp", "report").OK() }}
	for _, query := range queries {
		jobs = append(jobs, func() { ask(query) })
	}
	if len(ask("").Records) == 0 || len(ask("q=file-654321.go").Records) != 1 {
		b.Fatal("the page does not find the records")
	}
	times := medians(5, jobs...)
	slowest := time.Duration(0)
	for i, query := range queries {
		b.Logf("%6.1f ms  %s", milliseconds(times[2+i]), query)
		slowest = max(slowest, times[2+i])
	}
	b.ReportMetric(milliseconds(times[1]), "ms-report")
	b.ReportMetric(milliseconds(times[2]), "ms-first-page")
	b.ReportMetric(milliseconds(slowest), "ms-slowest-page")
	b.ReportMetric(ratio(slowest, times[0]), "slowest/grep")
}

// writeAudit spreads decisions over 30 days, 5 servers and 8 tools, each with a path of its own.
func writeAudit(b *testing.B, dir string, decisions int) {
	log, err := audit.Open(dir)
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	servers := []string{"files", "github", "memory", "postgres", "browser"}
	tools := []string{"read_file", "write_file", "list_dir", "search", "create_issue", "query", "delete_file", "navigate"}
	for i := range decisions {
		record := audit.Record{
			Time: now.Add(-time.Duration(decisions-i) * (30 * 24 * time.Hour / time.Duration(decisions))),
			Call: log.NewCallID(), Server: servers[random.IntN(len(servers))], Tool: tools[random.IntN(len(tools))],
			Decision: audit.Allow, Rule: "policy.toml:12", Args: fmt.Appendf(nil, `{"path":"src/file-%d.go"}`, i),
		}
		if random.IntN(10) == 0 {
			record.Decision = audit.Deny
		}
		if err = log.Write(record); err == nil && record.Decision == audit.Allow {
			err = log.Write(audit.Record{Time: record.Time, Call: record.Call, Server: record.Server, Tool: record.Tool, Outcome: audit.OK, Millis: 1})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func auditPage(b *testing.B, bed *testbed.Bed) func(query string) auditAnswer {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	free.Close()
	bed.Setenv("PADDOCK_APPROVE_PORT", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	host := bed.Command("paddock", "mcp", "ui")
	stdout, _ := host.StdoutPipe()
	if err := host.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _ = host.Process.Kill(), host.Wait() })
	link, _ := bufio.NewReader(stdout).ReadString('\n')
	address, token, _ := strings.Cut(strings.TrimSpace(link), "?token=")
	return func(query string) (answer auditAnswer) {
		request, _ := http.NewRequest(http.MethodGet, address+"api/audit?"+query, nil)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
			b.Fatal(query, response.Status, err)
		}
		return answer
	}
}

type auditAnswer struct {
	Records []json.RawMessage
	Next    string
	Backlog int64
}
