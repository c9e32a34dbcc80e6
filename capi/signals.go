package capi

/*
#include <signal.h>
#include <stddef.h>

// Leaves open the signals that a thread causes itself, and SIGURG, which Go sends to its own threads alone.
static sigset_t tfr_block_signals(void) {
  const int left_open[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGSYS, SIGTRAP, SIGURG};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof left_open / sizeof *left_open; i++) sigdelset(&blocked, left_open[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  return before;
}

static void tfr_restore_signals(sigset_t before) { pthread_sigmask(SIG_SETMASK, &before, NULL); }
*/
import "C"

import "runtime"

// withoutSignals makes a call in which TensorFlow may start threads. They inherit its mask, and so never take a signal.
//
// They must not: oneDNN's matrix product points the stack pointer at a buffer in the heap, so a handler's frame would
// overwrite whatever lies before that. Go's own threads are safe, since they have a separate stack for handlers.
func withoutSignals(call func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer C.tfr_restore_signals(C.tfr_block_signals())
	call()
}
