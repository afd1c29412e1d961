package bench

import (
	"slices"
	"testing"
	"time"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// medians times each job rounds times, after one warm-up. Jobs take turns, so that noise hits them all alike.
func medians(rounds int, jobs ...func()) []time.Duration {
	times := make([][]time.Duration, len(jobs))
	for round := range rounds + 1 {
		for i, job := range jobs {
			start := time.Now()
			job()
			if round > 0 {
				times[i] = append(times[i], time.Since(start))
			}
		}
	}
	result := make([]time.Duration, len(jobs))
	for i := range jobs {
		slices.Sort(times[i])
		result[i] = times[i][rounds/2]
	}
	return result
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func milliseconds(d time.Duration) float64 { return ratio(d, time.Millisecond) }
