#include "textflag.h"

// func vfork(flags uintptr) (result int)
TEXT ·vfork(SB), NOSPLIT|NOFRAME, $0-16
	MOVD flags+0(FP), R0
	MOVD $0, R1 // no new stack
	MOVD $220, R8 // clone

	// The return address is in a register, where the child cannot overwrite it.
	SVC
	MOVD R0, result+8(FP)
	RET
