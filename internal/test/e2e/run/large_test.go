// An emulated processor would need minutes for these.

//go:build !vm

package run_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestAMonorepoOfTwoThousandWorkspaces(t *testing.T) {
	bed := testbed.New(t)
	spy := bed.SpyOnBwrap()
	addWorkspaces(bed, 2000)
	const look = `ls -d packages/*/.env* | wc -l; cat packages/*/.env* | wc -c; find packages -mindepth 2 -writable | wc -l`
	bed.Sh(look).Prints("4000\n16000\n12000\n")
	bed.Sandboxed(look).OK().Prints("4000\n0\n0\n")
	spy.Want("b")
	bed.AddManyMounts()
	bed.Sandboxed(look).OK().Prints("4000\n0\n0\n")
	spy.Want("pt")
}

func TestTheLimitOnMounts(t *testing.T) {
	bed := testbed.New(t)
	bed.Sh("seq -f .env.%g 30000 | xargs touch").OK()
	bed.Sandboxed("true").Exits(125).Says("the limit is 30000", "run in one repository")
}
