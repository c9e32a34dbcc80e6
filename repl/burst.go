package repl

import (
	"bufio"
	"io"
	"sync"
	"time"
)

const (
	burstPeriod     = 20 * time.Millisecond
	writesPerPeriod = 64
	burstBufferSize = 64 << 10
)

// burstWriter passes occasional writes straight on, so that a crash cannot lose them, and
// buffers a flood of them for at most one period.
type burstWriter struct {
	mu     sync.Mutex
	buffer *bufio.Writer // keeps the first error
	writes int           // in this period
}

func newBurstWriter(w io.Writer) *burstWriter {
	return &burstWriter{buffer: bufio.NewWriterSize(w, burstBufferSize)}
}

func (w *burstWriter) write(text string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes++
	if w.writes == 1 {
		time.AfterFunc(burstPeriod, w.endPeriod)
	}
	if _, err := w.buffer.WriteString(text); err != nil || w.writes > writesPerPeriod {
		return err
	}
	return w.buffer.Flush()
}

func (w *burstWriter) endPeriod() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes = 0
	_ = w.buffer.Flush() // the next write or flush returns the error
}

func (w *burstWriter) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buffer.Flush()
}
