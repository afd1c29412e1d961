// Package config_test runs the built binary against configuration files: layers, trust, edits and the lock.
package config_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	refused      = 125
	profilesFile = "~/.config/paddock/profiles.toml"
)

func trust(bed *testbed.Bed, text string) {
	bed.T.Helper()
	bed.Write("paddock.toml", text)
	bed.Paddock("trust", "--yes").OK()
}

func stopsUntrusted(bed *testbed.Bed, words ...string) {
	bed.T.Helper()
	bed.Sandboxed("echo ran").Exits(refused).Prints("").Says("is not trusted").Says(words...)
}
