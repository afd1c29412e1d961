package audit

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"paddock/internal/ui"
)

// ParseTime reads a moment as a person types it: an age such as 90m or 7d, a local date and time, or RFC 3339.
// A day of age is 24 hours, as on the page, whatever the time zone.
func ParseTime(text string, now time.Time) (time.Time, error) {
	clean := strings.TrimSpace(text)
	if age, err := time.ParseDuration(strings.ToLower(clean)); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if number, ok := strings.CutSuffix(strings.ToLower(clean), "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.Add(-time.Duration(days) * 24 * time.Hour), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(clean), " ", "T", 1), now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, ui.Hint(fmt.Errorf("%q is not a time", text), "give an age such as 30m, 24h or 7d, or a date such as 2026-03-01 or '2026-03-01 14:30'")
}

// WriteTotals writes totals as a table, and then their sum for each decision.
func WriteTotals(w io.Writer, totals []Total) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	ui.Line(table, "SERVER\tTOOL\tDECISION\tCOUNT\tFAILED\tLOST")
	sums := map[Decision]int64{}
	for _, total := range totals {
		failed, lost := "-", "-"
		if total.Decision == Allow || total.Decision == Approved {
			failed, lost = fmt.Sprint(total.Failed), fmt.Sprint(total.Lost)
		}
		ui.Line(table, "%s\t%s\t%s\t%d\t%s\t%s", total.Server, cmp.Or(total.Tool, "-"), total.Decision, total.Count, failed, lost)
		sums[total.Decision] += total.Count
	}
	var parts []string
	for _, name := range decisionNames() {
		if sum := sums[Decision(name)]; sum > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", sum, name))
		}
	}
	ui.Line(table, "\nIn all: %s", strings.Join(parts, ", "))
	return table.Flush()
}
