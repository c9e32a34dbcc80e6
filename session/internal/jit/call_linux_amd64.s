#include "textflag.h"

// TensorFlow's kernels take subnormal numbers for zeros, and give zeros for them.
#define FLUSH_SUBNORMALS $0x8040

// func call(routine *byte, f *frame)
TEXT ·call(SB), 0, $16-16
	STMXCSR 8(SP)
	MOVL    8(SP), AX
	ORL     FLUSH_SUBNORMALS, AX
	MOVL    AX, 12(SP)
	LDMXCSR 12(SP)
	MOVQ    routine+0(FP), AX
	MOVQ    f+8(FP), DI
	CALL    AX
	VZEROUPPER
	LDMXCSR 8(SP)
	RET

// func pause()
TEXT ·pause(SB), NOSPLIT, $0-0
	PAUSE
	RET
