package approvals

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"paddock/internal/audit"
	"paddock/internal/test/testbed"
)

func (u user) writeAudit(records []audit.Record) {
	log, err := audit.Open(u.Path("~/.local/share/paddock"))
	check(u.t, err)
	defer log.Close()
	check(u.t, log.Write(records...))
}

// serveAudit starts `mcp ui` with no relay, which would add to the audit, and returns the sign-in URL.
func (u user) serveAudit() string {
	server := u.Command("paddock", "mcp", "ui")
	stdout, err := server.StdoutPipe()
	check(u.t, err)
	check(u.t, server.Start())
	u.t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	return strings.TrimSpace(linesUntil(u.t, stdout)("/?token="))
}

// newAuditor returns a user with the test's own uid, so that the two can share files and a session bus.
func newAuditor(t *testing.T) user {
	bed := testbed.New(t)
	bed.UID = os.Getuid()
	for _, dir := range []string{bed.Root, bed.Home, bed.Project} {
		check(t, os.Chown(dir, bed.UID, -1))
	}
	return newUser(t, bed)
}

func TestThePageCountsAsTheReportDoes(t *testing.T) {
	t.Parallel()
	u := newAuditor(t)
	// No record is within 14 minutes of leaving a period, so the counts hold while the test runs.
	var records []audit.Record
	for i := 31 * 96; i > 0; i-- {
		at := time.Now().Add(-time.Duration(i)*15*time.Minute - 30*time.Second)
		records = append(records, audit.Record{Time: at, Server: "files", Tool: "read_file", Decision: audit.Allow})
	}
	u.writeAudit(records)
	page := openTab(t, u.serveAudit())
	page.travelTo("Asia/Kolkata")
	for _, period := range []struct {
		page, report string
		want         int
	}{{"1h", "1h", 3}, {"24h", "24h", 95}, {"168h", "7d", 671}, {"720h", "30d", 2879}} {
		page.choose("period", period.page)
		page.until(fmt.Sprintf(`%s?.innerText === (%d).toLocaleString()`, query("#totals .allowed b"), period.want))
		u.Paddock("mcp", "report", "--since", period.report).OK().Shows(fmt.Sprintf("In all: %d allow", period.want))
	}
}

func TestEachDayOfTheChartIsADayWhereTheUserIs(t *testing.T) {
	t.Parallel()
	u := newAuditor(t)
	// Each zone has a server, with a decision in the first and in the last minute of each of its days. The page's periods
	// end now, so the test picks, where there is one, a zone whose clocks changed lately. TestAChartCoversItsPeriodInFewRoundSteps
	// has changes on fixed dates.
	zones := []string{"Asia/Kolkata", zoneThatChangedLately()}
	var records []audit.Record
	labels := map[string][]string{}
	for _, name := range zones {
		zone, err := time.LoadLocation(name)
		check(t, err)
		year, month, today := time.Now().In(zone).Date()
		for ago := 58; ago > 0; ago-- {
			start, end := time.Date(year, month, today-ago, 0, 0, 30, 0, zone), time.Date(year, month, today-ago, 23, 59, 30, 0, zone)
			records = append(records, audit.Record{Time: start, Server: name, Decision: audit.Allow}, audit.Record{Time: end, Server: name, Decision: audit.Deny})
			labels[name] = append(labels[name], strings.TrimSuffix(start.Format("Jan 2, 2006"), fmt.Sprint(", ", year))+"\n1 allowed\n1 denied")
		}
	}
	u.writeAudit(records)
	page := openTab(t, u.serveAudit())
	page.shows("[name=server]", zones[0])
	for _, name := range zones {
		page.travelTo(name)
		page.choose("server", name)
		page.until(fmt.Sprintf(`[...document.querySelectorAll(".column:has(i)")].map(({title}) => title).join() === %q`, strings.Join(labels[name], ",")))
	}
}

func zoneThatChangedLately() string {
	for _, name := range []string{"America/New_York", "Europe/Berlin", "Australia/Sydney"} {
		if zone, err := time.LoadLocation(name); err == nil {
			if changed, _ := time.Now().In(zone).ZoneBounds(); time.Since(changed) < 58*24*time.Hour {
				return name
			}
		}
	}
	return "America/New_York"
}

func TestSearchingAnOldAudit(t *testing.T) {
	t.Parallel()
	u := newAuditor(t)
	old := time.Date(2024, 6, 15, 12, 0, 0, 0, time.UTC)
	u.writeAudit([]audit.Record{
		{Time: old, Server: "files", Decision: audit.Allow, Args: []byte(`{"path":"customerInvoices.csv"}`)},
		{Time: old, Server: "files", Decision: audit.Allow, Args: []byte(`{"path":"ユーザー設定ファイル.json"}`)},
		{Time: old, Server: "files", Decision: audit.Deny, Args: []byte(`{"path":"prod/a"}`)},
	})
	page := openTab(t, u.serveAudit())
	page.shows("#records time", "Jun 15, 2024")
	page.shows("#axis", "2024")
	for search, want := range map[string]string{"invoices": "customerInvoices.csv", "設定": "設定ファイル", "denied": "prod/a"} {
		page.choose("q", "")
		page.count("#records details", 3)
		page.press("/" + search + escape)
		page.count("#records details", 1)
		page.shows("#records", want)
	}
}
