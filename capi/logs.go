package capi

// #include "crash.h"
import "C"

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

const mark = string(rune(C.TFR_MARK))

var logs struct {
	captured atomic.Pointer[os.File] // descriptor 2, now a pipe
	flushing sync.Mutex
	flushed  chan struct{}
	activity atomic.Pointer[string]
	onCrash  atomic.Pointer[func(report string)]
	onPrint  atomic.Pointer[func(line string) bool]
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
	// A dying Go runtime writes to descriptor 2 when nothing reads it any more.
	if err := debug.SetCrashOutput(stderr, debug.CrashOptions{}); err != nil {
		return err
	}
	if err := unix.Dup2(int(writer.Fd()), unix.Stderr); err != nil {
		return err
	}
	logs.flushed = make(chan struct{})
	logs.captured.Store(os.Stderr)
	os.Stderr = stderr
	C.tfr_catch_crashes()
	go filterLogs(reader, stderr, os.Getenv("TF_CPP_MIN_LOG_LEVEL") == "0")
	return writer.Close()
}

// SetActivity says what to blame if TensorFlow crashes, such as a place and its source line.
func SetActivity(text string) { logs.activity.Store(&text) }

// OnCrash sets a last call before the report of a crash is printed and the process exits.
// It must not use TensorFlow, and has a few seconds.
func OnCrash(handle func(report string)) { logs.onCrash.Store(&handle) }

// OnPrint offers each line that would go to standard error to a function, which reports whether it took it.
func OnPrint(take func(line string) bool) { logs.onPrint.Store(&take) }

// FlushLogs waits until what ops such as PrintV2 wrote has reached standard error.
func FlushLogs() {
	pipe := logs.captured.Load()
	if pipe == nil {
		return
	}
	logs.flushing.Lock()
	defer logs.flushing.Unlock()
	if _, err := pipe.WriteString(mark + "\n"); err == nil {
		<-logs.flushed
	}
}

// logPrefix matches both of TensorFlow's log formats and captures the severity.
var logPrefix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\d{4}-\d\d-\d\d [\d:.]+: ([IWEF])|([IWEF])\d{4} [\d:.]+ +\d+) \S+:\d+\] |^WARNING: All log messages before absl::`)
})

func filterLogs(pipe io.Reader, stderr io.Writer, keepLogs bool) {
	var fatal string
	lines := bufio.NewReader(pipe)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		line, flush := strings.CutSuffix(line, mark+"\n")
		if number, marked := strings.CutPrefix(line, mark); marked {
			if signal, err := strconv.Atoi(strings.TrimSpace(number)); err == nil {
				reportCrash(stderr, syscall.Signal(signal), fatal)
			}
		}
		prefix := logPrefix().FindStringSubmatch(line)
		if prefix != nil && prefix[1]+prefix[2] == "F" {
			fatal = strings.TrimSpace(line[len(prefix[0]):])
		}
		// What follows a fatal line is a stack dump.
		if keepLogs || prefix == nil && fatal == "" && line != "\n" {
			if take := logs.onPrint.Load(); take == nil || !(*take)(line) {
				_, _ = io.WriteString(stderr, termtext.Escape(line)) // there is nowhere to report a failure
			}
		}
		if flush {
			logs.flushed <- struct{}{}
		}
	}
}

func reportCrash(stderr io.Writer, signal syscall.Signal, message string) {
	report := "TensorFlow crashed: " + cmp.Or(message, signal.String())
	if activity := logs.activity.Load(); activity != nil && *activity != "" {
		report += "\n  while running " + *activity
	}
	report = termtext.Escape(report)
	if handle := logs.onCrash.Load(); handle != nil {
		(*handle)(report)
	}
	_, _ = fmt.Fprintln(stderr, report)
	os.Exit(128 + int(signal))
}
