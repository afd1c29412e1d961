package web

import (
	"time"
	_ "time/tzdata" // the browser names its time zone, and a container may have no table of them

	"paddock/internal/audit"
)

const (
	maxBars = 62
	day     = 24 * time.Hour
)

type chart struct {
	Step   int64       `json:"step"`   // in seconds; a change of daylight saving time makes one step longer or shorter
	Starts []int64     `json:"starts"` // of each step, in Unix seconds
	Bars   []audit.Bar `json:"bars"`
}

// chartSteps divides the period that ends now into about maxBars steps or fewer, which begin at round times in now's
// time zone. The first step may begin before the period does.
func chartSteps(now time.Time, period time.Duration) chart {
	period = min(max(period, 30*time.Minute), 100*365*day)
	step := (period/maxBars/day + 1) * day
	for _, round := range []time.Duration{day, 6 * time.Hour, 3 * time.Hour, time.Hour, 5 * time.Minute, time.Minute} {
		if period/round < maxBars {
			step = round
		}
	}
	c := chart{Step: int64(step.Seconds())}
	for i := 0; ; i++ {
		start := stepStart(now.Add(-period), step, i)
		if start.After(now) {
			return c
		}
		c.Starts = append(c.Starts, start.Unix())
	}
}

// stepStart returns the start of the nth step after the one that since is in.
func stepStart(since time.Time, step time.Duration, n int) time.Time {
	if step <= time.Hour {
		pastTheHour := time.Duration(since.Minute()) * time.Minute
		return since.Truncate(time.Minute).Add(time.Duration(n)*step - pastTheHour%step)
	}
	// Longer steps follow the wall clock, so that a day of 23 or 25 hours still has one bar.
	hours := int(step.Hours())
	hour := (since.Hour()/hours + n) * hours
	start := time.Date(since.Year(), since.Month(), since.Day(), hour, 0, 0, 0, since.Location())
	if (start.Hour()+1)%24 == hour%24 { // the clocks skipped that hour, and time.Date chose the one before
		return start.Add(time.Hour)
	}
	return start
}
