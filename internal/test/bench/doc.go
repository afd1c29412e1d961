// Package bench holds the benchmarks of the built binary. Each reports ratios to a baseline taken in the same run.
//
//	go test -run '^$' -bench . -benchtime 1x ./internal/test/bench
package bench
