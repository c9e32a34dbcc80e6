package editor

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// sequenceGap is the longest pause within one key's escape sequence.
const sequenceGap = 30 * time.Millisecond

// input reads only when asked, so that it takes nothing from the terminal while an entry runs.
type input struct {
	file    *os.File
	buffer  []byte
	chunks  chan chunk
	reading bool
}

type chunk struct {
	data []byte
	err  error
}

func newInput(file *os.File) *input {
	return &input{file: file, buffer: make([]byte, 16<<10), chunks: make(chan chunk, 1)}
}

// next starts a read, unless one is under way. Pass what the channel gives to take.
func (in *input) next() <-chan chunk {
	if !in.reading {
		in.reading = true
		go func() { in.chunks <- in.read() }()
	}
	return in.chunks
}

// take gives the bytes of a chunk, which last until the next read.
func (in *input) take(c chunk) ([]byte, error) {
	in.reading = false
	return c.data, c.err
}

func (in *input) read() chunk {
	n, err := in.file.Read(in.buffer)
	if errors.Is(err, syscall.EIO) { // the terminal has gone
		err = io.EOF
	}
	return chunk{in.buffer[:n], err}
}

// drain gives the lines typed while the terminal was in its normal mode. A Ctrl-D among them
// would not survive the switch to raw mode.
func (in *input) drain() []byte {
	var typed []byte
	for in.isReady() {
		c := in.read()
		if c.err != nil {
			return append(typed, controlD)
		}
		typed = append(typed, c.data...)
	}
	return typed
}

func (in *input) isReady() bool     { return in.isReadyWithin(0) }
func (in *input) arrivesSoon() bool { return in.isReadyWithin(sequenceGap) }

func (in *input) isReadyWithin(wait time.Duration) bool {
	if in.reading {
		return false
	}
	fd := int(in.file.Fd())
	for {
		var readable unix.FdSet
		readable.Set(fd)
		timeout := unix.NsecToTimeval(wait.Nanoseconds())
		if n, err := unix.Select(fd+1, &readable, nil, nil, &timeout); !errors.Is(err, syscall.EINTR) {
			return err == nil && n > 0
		}
	}
}
