package run_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestGrantedRepositoryIsGuardedInARunWithNoProject(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for _, name := range []string{".env", ".git/hooks/pre-push", "src/a"} {
			bed.Write("~/code/site/"+name, "text")
		}
		bed.Dir = bed.Home
		flags := []string{"--rw", "~/code/site"}
		bed.Sandboxed("echo x > ~/code/site/src/a", flags...).OK()
		refused(bed, flags, "grep -q text ~/code/site/.env", "echo x > ~/code/site/.git/hooks/pre-commit")
	})
}
