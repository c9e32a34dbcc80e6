package jit

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// executable is machine code in memory that can run but not be written.
type executable struct{ code []byte }

func newExecutable(code []byte) (*executable, error) {
	memory, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	e := &executable{memory}
	runtime.AddCleanup(e, func(memory []byte) { _ = unix.Munmap(memory) }, memory) // it is a whole mapping
	copy(memory, code)
	return e, unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC)
}

func (e *executable) call(routine int, f *frame) {
	call(&e.code[routine], f)
	runtime.KeepAlive(e)
}

//go:noescape
func call(routine *byte, f *frame)

// pause tells the processor that this thread only waits.
func pause()
