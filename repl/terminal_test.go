package repl_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

const (
	up, left                   = "\x1b[A", "\x1b[D"
	ctrlC, ctrlD, ctrlR, ctrlZ = "\x03", "\x04", "\x12", "\x1a"

	// deadline only ends a test that has failed.
	deadline = 30 * time.Second
)

// terminal is a process on a pseudo-terminal, and an emulator of the screen.
type terminal struct {
	t        testing.TB
	command  *exec.Cmd
	pty, tty *os.File
	normal   term.State
	exited   chan struct{}
	changed  chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      bytes.Buffer
}

// tfrepl prepares the command in an empty folder, with a history of its own.
func tfrepl(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(testenv.Binary(t, "tfrepl"), args...)
	command.Dir = t.TempDir()
	// Like xterm, the emulator does not wrap rows again when it is resized.
	command.Env = append(os.Environ(), "TERM=xterm-256color", "XTERM_VERSION=1", "TMUX=", "NO_COLOR=",
		"XDG_STATE_HOME="+command.Dir)
	return command
}

// inShell runs a script in which $0 is tfrepl, with job control.
func inShell(t testing.TB, script string) *exec.Cmd {
	t.Helper()
	command := tfrepl(t)
	shell := exec.Command("sh", "-mc", script, command.Path)
	shell.Dir, shell.Env = command.Dir, command.Env
	return shell
}

func writeFile(t testing.TB, command *exec.Cmd, name, content string) {
	t.Helper()
	testenv.Must(t, os.WriteFile(filepath.Join(command.Dir, name), []byte(content), 0o600))
}

func start(t testing.TB, command *exec.Cmd) *terminal {
	t.Helper()
	s := &terminal{
		t:        t,
		command:  command,
		emulator: vt.NewEmulator(80, 24),
		exited:   make(chan struct{}),
		changed:  make(chan struct{}, 1),
	}
	var err error
	s.pty, s.tty, err = pty.Open()
	testenv.Must(t, err)
	s.resize(80, 24)
	s.normal = s.mode()
	command.Stdin, command.Stdout, command.Stderr = s.tty, s.tty, s.tty
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	testenv.Must(t, command.Start())
	go func() { _, _ = io.Copy(s, s.pty) }()
	go func() { _ = command.Wait(); close(s.exited) }()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-s.exited
		_, _ = s.tty.Close(), s.pty.Close()
	})
	return s
}

func openPrompt(t testing.TB, environment ...string) *terminal {
	t.Helper()
	command := tfrepl(t)
	command.Env = append(command.Env, environment...)
	s := start(t, command)
	s.awaitEnd("In [1]:")
	return s
}

func (s *terminal) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
	s.raw.Write(data)
	return s.emulator.Write(data)
}

func (s *terminal) send(keys string) {
	s.t.Helper()
	_, err := s.pty.WriteString(keys)
	testenv.Must(s.t, err)
}

func (s *terminal) paste(text string) { s.send("\x1b[200~" + text + "\x1b[201~") }

func (s *terminal) resize(width, height int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(width, height)
	testenv.Must(s.t, pty.Setsize(s.tty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
}

func (s *terminal) mode() term.State {
	state, err := term.GetState(int(s.tty.Fd()))
	testenv.Must(s.t, err)
	return *state
}

// screen has no spaces at the ends of rows, and no empty rows at its end.
func (s *terminal) screen() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := strings.Split(s.emulator.String(), "\n")
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

func (s *terminal) written() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw.String()
}

func (s *terminal) await(what string, holds func() bool) {
	s.t.Helper()
	for limit := time.After(deadline); !holds(); {
		select {
		case <-s.changed:
		case <-limit:
			s.t.Fatalf("waited in vain for %s\non the screen\n%s", what, s.screen())
		}
	}
}

func (s *terminal) awaitText(text string) {
	s.t.Helper()
	s.await(text, func() bool { return strings.Contains(s.screen(), text) })
}

// awaitEnd waits until these are the last rows.
func (s *terminal) awaitEnd(rows ...string) {
	s.t.Helper()
	want := strings.Join(rows, "\n")
	s.await("the rows\n"+want, func() bool { return strings.HasSuffix("\n"+s.screen(), "\n"+want) })
}

func (s *terminal) awaitCursor(column, row int) {
	s.t.Helper()
	s.await("the cursor", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		at := s.emulator.CursorPosition()
		return at.X == column && at.Y == row
	})
}

// enter runs an entry and waits for the next prompt.
func (s *terminal) enter(code, nextPrompt string) {
	s.t.Helper()
	s.send(code + "\r")
	s.awaitEnd(nextPrompt)
}

func (s *terminal) expectRow(row string) {
	s.t.Helper()
	if !slices.Contains(strings.Split(s.screen(), "\n"), row) {
		s.t.Fatalf("no row is %q on the screen\n%s", row, s.screen())
	}
}

func (s *terminal) expectRestored() {
	s.t.Helper()
	if s.mode() != s.normal {
		s.t.Errorf("the terminal's mode is %+v, want %+v", s.mode(), s.normal)
	}
	s.await("bracketed paste to be off", func() bool {
		written := s.written()
		return strings.LastIndex(written, "\x1b[?2004l") >= strings.LastIndex(written, "\x1b[?2004h")
	})
}

func (s *terminal) expectExit(status int) {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(deadline):
		s.t.Fatalf("still running, with the screen\n%s", s.screen())
	}
	if got := s.command.ProcessState.ExitCode(); got != status {
		s.t.Errorf("%v, want status %d; the screen is\n%s", s.command.ProcessState, status, s.screen())
	}
	s.expectRestored()
}
