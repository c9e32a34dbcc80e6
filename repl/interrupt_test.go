package repl_test

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/repl"
)

// deafEngine is the real engine, except that it never hears of an interrupt.
type deafEngine struct{ *graphdsl.Engine }

func (e deafEngine) Eval(ctx context.Context, source cell.Source, out cell.Output) error {
	return e.Engine.Eval(context.WithoutCancel(ctx), source, out)
}

const deafArgument = "deaf-prompt"

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == deafArgument {
		os.Exit(repl.Status(repl.RunPrompt(context.Background(), deafEngine{graphdsl.New(graphdsl.Options{})}, nil)))
	}
	m.Run()
}

// leaveAnEntryStuck opens a prompt whose first entry ignores Ctrl-C.
func leaveAnEntryStuck(t *testing.T) (s *terminal, release func()) {
	self, err := os.Executable()
	testenv.Must(t, err)
	command := tfrepl(t, deafArgument)
	command.Path = self
	s = start(t, command)
	s.awaitEnd("In [1]:")
	release = blockOnPipe(s)
	s.send(ctrlC)
	s.awaitText("cannot be stopped")
	s.awaitEnd("In [2]:")
	return s, release
}

func TestFinallyHasTimeAfterControlC(t *testing.T) {
	s := start(t, tfrepl(t, "-e", `try:
    print("training")
    while True: pass
except: print("caught")
finally:
    start = time()
    while time() < start + 0.3: pass
    print("saved", run(const 2 * 3))`))
	s.awaitEnd("training")
	s.send(ctrlC)
	s.awaitText("saved 6")
	<-s.exited
	if status := s.command.ProcessState.ExitCode(); status != 130 || strings.Contains(s.screen(), "caught") {
		t.Errorf("status %d, with the screen\n%s", status, s.screen())
	}
}

func TestControlCKeepsState(t *testing.T) {
	s := openPrompt(t)
	s.send("v = variable(41)\rnever run" + ctrlC)
	s.awaitEnd("In [2]:")
	s.awaitText("never run^C")

	s.paste("print('started')\nwhile True: pass\n")
	s.send("\x1b\r")
	s.awaitEnd("started")
	s.send(ctrlC)
	s.awaitEnd("In [3]:")
	s.awaitText("interrupted")
	s.send("run(v + 1)\r")
	s.awaitEnd("42", "In [4]:")
}

func TestControlCTypedWithTheEntry(t *testing.T) {
	s := openPrompt(t)
	s.send("while True: pass\x1b\r" + ctrlC)
	s.awaitText("interrupted")
	s.awaitEnd("In [2]:")
}

// blockOnPipe starts an entry that lasts until the returned function is called.
func blockOnPipe(s *terminal) (release func()) {
	path := filepath.Join(s.command.Dir, "pipe.json")
	testenv.Must(s.t, syscall.Mkfifo(path, 0o600))
	s.send("x = load('pipe.json')\r")
	var pipe *os.File
	for start := time.Now(); pipe == nil; time.Sleep(time.Millisecond) {
		var err error
		// This fails until the entry is reading.
		pipe, err = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if time.Since(start) > deadline {
			s.t.Fatalf("%v; the screen is\n%s", err, s.screen())
		}
	}
	s.t.Cleanup(func() { _ = pipe.Close() })
	return func() {
		_, err := pipe.WriteString("1")
		testenv.Must(s.t, errors.Join(err, pipe.Close()))
	}
}

func TestAnEntryThatCannotBeStopped(t *testing.T) {
	s, release := leaveAnEntryStuck(t)
	s.send("exit(1)\r")
	s.awaitText("waiting for")
	s.send(ctrlC)
	s.awaitEnd("interrupted: this entry was not run", "In [3]:")
	s.send("x + 41\r")
	s.awaitText("In [3]: x + 41\nwaiting for")
	release()
	s.awaitEnd("42", "In [4]:")
}

func TestLeavingDoesNotWaitForAStuckEntry(t *testing.T) {
	for _, keys := range []string{"exit\r", ctrlD} {
		s, _ := leaveAnEntryStuck(t)
		s.send(keys)
		s.expectExit(0)
	}
}

func TestAnOpThatCannotBeStopped(t *testing.T) {
	s := openPrompt(t)
	path := filepath.Join(s.command.Dir, "pipe")
	testenv.Must(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	testenv.Must(t, err)
	defer pipe.Close()
	s.send("run(raw_ops.PrintV2(const('x' * 1000000), output_stream='file://pipe'))\r")
	_ = pipe.SetReadDeadline(time.Now().Add(deadline)) // not every system can
	_, err = pipe.Read(make([]byte, 1))                // the op has begun, and the pipe is too small for it to end
	testenv.Must(t, err)

	s.send(ctrlC)
	s.awaitText("cannot be stopped")
	s.awaitEnd("In [2]:")
	s.send("run(const 6 * 7)\r")
	s.awaitEnd("42", "In [3]:")
}

func TestKeysTypedDuringAnEntryAreKept(t *testing.T) {
	s := openPrompt(t)
	release := blockOnPipe(s)
	s.send("6 * 7\r1 + ")
	s.awaitEnd("1 +")
	release()
	s.awaitEnd("In [2]: 6 * 7", "42", "In [3]: 1 +")
}

func TestEveryWayOutRestoresTheTerminal(t *testing.T) {
	// Under nohup, the prompt would inherit that SIGHUP is ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	keys := func(typed string) func(*terminal) { return func(s *terminal) { s.send(typed) } }
	send := func(number syscall.Signal) func(*terminal) {
		return func(s *terminal) { testenv.Must(s.t, s.command.Process.Signal(number)) }
	}
	for name, test := range map[string]struct {
		leave  func(*terminal)
		status int
	}{
		"Ctrl-D":  {keys(ctrlD), 0},
		"exit":    {keys("exit\r"), 0},
		"quit":    {keys("quit\r"), 0},
		"exit(3)": {keys("exit(3)\r"), 3},
		"SIGTERM": {send(syscall.SIGTERM), 143},
		"SIGHUP":  {send(syscall.SIGHUP), 129},
		"SIGQUIT": {send(syscall.SIGQUIT), 131},
		"abort":   {send(syscall.SIGABRT), 134},
		"killed in an entry": {func(s *terminal) {
			blockOnPipe(s)
			send(syscall.SIGKILL)(s)
		}, -1},
		"Ctrl-D typed ahead": {func(s *terminal) {
			defer blockOnPipe(s)()
			s.send("1\r" + ctrlD)
			s.awaitEnd("1")
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := openPrompt(t)
			test.leave(s)
			s.expectExit(test.status)
		})
	}
}

func TestSuspend(t *testing.T) {
	s := start(t, inShell(t, `"$0"; echo suspended; read line; fg`))
	s.awaitEnd("In [1]:")
	s.send("6 *" + ctrlZ)
	s.awaitEnd("suspended")
	s.expectRestored()
	s.send("\r")
	s.awaitEnd("In [1]: 6 *")
	s.send(" 7\r")
	s.awaitEnd("In [1]: 6 * 7", "42", "In [2]:")
}
