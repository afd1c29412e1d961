#include "textflag.h"

// func vfork(flags uintptr) (result int)
TEXT ·vfork(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ flags+0(FP), DI
	MOVQ $0, SI // no new stack
	MOVQ $56, AX // clone

	// The child overwrites the return address on the stack that it shares, so the parent keeps its own in a register.
	POPQ R12
	SYSCALL
	PUSHQ R12
	MOVQ AX, result+8(FP)
	RET
