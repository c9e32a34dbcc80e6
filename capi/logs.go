package capi

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// logFilter reads what is written to descriptor 2.
type logFilter struct {
	sync.Mutex
	pipe     int // does not block
	stderr   io.Writer
	keepLogs bool
	buffer   [4096]byte
	unended  []byte // the start of a line
	fatal    string // the message of a check that has just failed

	printers  int         // runs under way that have ops such as PrintV2
	listeners []*[]string // calls of Overhear
}

var logs struct {
	filter   atomic.Pointer[logFilter]
	onPrint  atomic.Pointer[func(line string) bool]
	decoding sync.RWMutex
}

// CaptureLogs takes over descriptor 2 so that TensorFlow's log lines are dropped, unless
// TF_CPP_MIN_LOG_LEVEL is 0, and a crash inside it is reported in a few lines before the
// process exits. os.Stderr is replaced, and goes where it did. A command calls this once,
// first thing in main; a library should not.
func CaptureLogs() error {
	duplicate, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	stderr := os.NewFile(uintptr(duplicate), os.Stderr.Name())
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer writer.Close()
	// A dying Go runtime writes to descriptor 2 when nothing reads it any more.
	if err := debug.SetCrashOutput(stderr, debug.CrashOptions{}); err != nil {
		return err
	}
	raw, err := reader.SyscallConn()
	if err != nil {
		return err
	}
	if err := unix.Dup2(int(writer.Fd()), unix.Stderr); err != nil {
		return err
	}
	filter := &logFilter{stderr: stderr, keepLogs: os.Getenv("TF_CPP_MIN_LOG_LEVEL") == "0"}
	if err := raw.Control(func(pipe uintptr) { filter.pipe = int(pipe) }); err != nil {
		return err
	}
	logs.filter.Store(filter)
	replaced, os.Stderr = os.Stderr, stderr
	go raw.Read(func(uintptr) bool { //nolint:errcheck // it reads for as long as the process lives
		filter.drain(false)
		return false
	})
	return catchFaults(true)
}

// replaced keeps the collector from closing descriptor 2.
var replaced *os.File //nolint:unused // see above

// OnPrint offers each line that would go to standard error to a function, which reports whether it took it.
func OnPrint(take func(line string) bool) { logs.onPrint.Store(&take) }

// FlushLogs waits until what ops such as PrintV2 wrote has reached standard error.
func FlushLogs() { takeFatalMessage() }

// Printing announces a run that may print, whose lines are not to be overheard. Calling done flushes them.
func Printing() (done func()) {
	betweenLines(func(f *logFilter) { f.printers++ })
	return func() {
		FlushLogs()
		betweenLines(func(f *logFilter) { f.printers-- })
	}
}

// Overhear calls decode, and gives what C libraries wrote meanwhile in place of printing it. That is for libjpeg,
// which complains on standard error without saying of what file. If there is a complaint,
// decode is called again, with no other under way, to see whether it was its own.
func Overhear(decode func()) (complaint string) {
	if listen(logs.decoding.RLocker(), decode) == nil {
		return ""
	}
	return strings.Join(listen(&logs.decoding, decode), "; ")
}

func listen(turn sync.Locker, work func()) (lines []string) {
	turn.Lock()
	defer turn.Unlock()
	betweenLines(func(f *logFilter) { f.listeners = append(f.listeners, &lines) })
	defer betweenLines(func(f *logFilter) {
		f.listeners = slices.DeleteFunc(f.listeners, func(other *[]string) bool { return other == &lines })
	})
	work()
	return lines
}

// betweenLines changes the filter, if there is one, once it has dealt with what has been written so far.
func betweenLines(change func(*logFilter)) {
	if f := logs.filter.Load(); f != nil {
		f.drain(false)
		f.Lock()
		defer f.Unlock()
		change(f)
	}
}

func takeFatalMessage() string {
	if filter := logs.filter.Load(); filter != nil {
		return filter.drain(true)
	}
	return ""
}

// drain passes on the lines in the pipe. At the end of a run it passes on the rest too, and gives the fatal message.
func (f *logFilter) drain(atEnd bool) (fatal string) {
	f.Lock()
	defer f.Unlock()
	for {
		n, err := unix.Read(f.pipe, f.buffer[:])
		if n <= 0 && err != syscall.EINTR { //nolint:errorlint // it is an errno
			break
		}
		for piece := range bytes.Lines(f.buffer[:max(n, 0)]) {
			f.unended = append(f.unended, piece...)
			if piece[len(piece)-1] == '\n' {
				f.endLine()
			}
		}
	}
	if atEnd {
		f.endLine()
		fatal, f.fatal = f.fatal, ""
	}
	return fatal
}

// logPrefix matches both of TensorFlow's log formats and captures the severity.
var logPrefix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`^(?:\d{4}-\d\d-\d\d [\d:.]+: ([IWEF])|([IWEF])\d{4} [\d:.]+ +\d+) \S+:\d+\] |^WARNING: All log messages before absl::|^(terminate called )`,
	)
})

func (f *logFilter) endLine() {
	line := string(f.unended)
	f.unended = nil
	if line == "" {
		return
	}
	prefix := logPrefix().FindStringSubmatch(line)
	if prefix != nil && (prefix[1]+prefix[2] == "F" || prefix[3] != "") {
		f.fatal = strings.TrimSpace(line[len(prefix[0])-len(prefix[3]):])
	}
	// What follows a fatal line is a stack dump.
	isPlain := prefix == nil && f.fatal == "" && line != "\n"
	if isPlain && f.printers == 0 && len(f.listeners) > 0 {
		for _, lines := range f.listeners {
			*lines = append(*lines, strings.TrimSpace(line))
		}
		return
	}
	if f.keepLogs || isPlain {
		if take := logs.onPrint.Load(); take == nil || !(*take)(line) {
			_, _ = io.WriteString(f.stderr, termtext.Escape(line)) // there is nowhere to report a failure
		}
	}
}
