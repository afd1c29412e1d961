package testbed

import (
	"os/exec"
	"strings"
	"testing"
)

func TestGoTestNeverReplaysAnEndToEndPass(t *testing.T) {
	Need(t, "go")
	t.Setenv("PADDOCK_TEST_BINARY", "/unused")
	for range 2 {
		output, err := exec.Command("go", "test", "-vet=off", "-run=^$", "paddock/internal/test/e2e/seccomp").CombinedOutput()
		if err != nil || strings.Contains(string(output), "(cached)") {
			t.Fatalf("%v\n%s", err, output)
		}
	}
}
