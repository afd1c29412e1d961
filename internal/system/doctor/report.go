package doctor

import (
	"fmt"
	"io"

	"paddock/internal/ui"
)

// Status is the result of one check.
type Status string

// The statuses. Only Fail makes a report not OK.
const (
	OK   Status = "ok"
	Skip Status = "skip" // it is absent, or could not be tried
	Warn Status = "warn" // only some runs need it
	Fail Status = "fail"
)

// Finding is one line of a report.
type Finding struct {
	Name   string   `json:"name"`
	Status Status   `json:"status"`
	Detail string   `json:"detail"`
	Fix    []string `json:"fix,omitempty"`
}

// Report is what `check` or `doctor` found.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

func (r *Report) add(name string, status Status, detail string, fix ...string) {
	r.Findings = append(r.Findings, Finding{name, status, detail, fix})
	r.OK = r.OK && status != Fail
}

// addResult adds a finding with the status onError and the error's hints as its fix. If err is nil, the finding is OK.
func (r *Report) addResult(name string, err error, onError Status, detailIfOK string) {
	if err != nil {
		r.add(name, onError, err.Error(), ui.Hints(err)...)
	} else {
		r.add(name, OK, detailIfOK)
	}
}

// Print writes the report for a person.
func (r Report) Print(w io.Writer) {
	counts := map[Status]int{}
	for _, finding := range r.Findings {
		counts[finding.Status]++
		ui.Line(w, "%-4s  %-14s  %s", finding.Status, finding.Name, finding.Detail)
		for _, fix := range finding.Fix {
			ui.Line(w, "      fix: %s", fix)
		}
	}
	fmt.Fprintf(w, "\n%d ok, %d skipped, %d with a warning, %d failed\n", counts[OK], counts[Skip], counts[Warn], counts[Fail])
}
