package pid1

// Package syscall lacks these constants, and importing golang.org/x/sys/unix would delay pid 1. A test compares the two.
const (
	sysLandlockCreateRuleset = 444
	sysLandlockRestrictSelf  = 446
	landlockVersion          = 1
	landlockScopeAbstract    = 1

	seccompSetFilter    = 1
	seccompSpecAllow    = 1 << 2
	seccompNewListener  = 1 << 3
	seccompWaitKillable = 1 << 5

	memfdCloseOnExec = 1
	mayExecute       = 1
	sigBlock         = 0
	sigSetMask       = 2
)

type landlockRuleset struct{ _, _, scoped uint64 }
