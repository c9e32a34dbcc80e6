package repl_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// startPiped runs code with its output on a pipe. It is killed if the test gets stuck.
func startPiped(t *testing.T, code string) (command *exec.Cmd, stdout io.ReadCloser, stderr *bytes.Buffer) {
	t.Helper()
	command, stderr = tfrepl(t, "-e", code), new(bytes.Buffer)
	command.Env = append(command.Env, "TMPDIR="+command.Dir)
	command.Stderr = stderr
	stdout, err := command.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, command.Start())
	limit := time.AfterFunc(deadline, func() { _ = command.Process.Kill() })
	t.Cleanup(func() { limit.Reset(0) })
	return command, stdout, stderr
}

func awaitLine(t *testing.T, output io.Reader, want string) {
	t.Helper()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() == want {
			return
		}
	}
	t.Fatalf("the output ended without %q", want)
}

func expectTidyExit(t *testing.T, command *exec.Cmd, status int) {
	t.Helper()
	if err := command.Wait(); command.ProcessState.ExitCode() != status {
		t.Errorf("%v, want status %d", err, status)
	}
	if left, err := os.ReadDir(command.Dir); err != nil || len(left) > 0 {
		t.Errorf("left behind %v, %v", left, err)
	}
}

func TestSignalsStopAScriptWhoseOutputHasArrived(t *testing.T) {
	for number, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		command, stdout, stderr := startPiped(t, "d = temp_dir()\nfor i in range(1000): print(i)\nwhile True: pass")
		awaitLine(t, stdout, "999")
		testenv.Must(t, command.Process.Signal(number))
		expectTidyExit(t, command, status)
		if !strings.Contains(stderr.String(), "interrupted") {
			t.Errorf("after %v, standard error is %q", number, stderr)
		}
	}
}

func TestInterruptWithAFullPipe(t *testing.T) {
	command, stdout, _ := startPiped(t, "print('first\\n' + 'x' * 10000000)")
	awaitLine(t, stdout, "first")
	testenv.Must(t, command.Process.Signal(os.Interrupt))
	expectTidyExit(t, command, 130)
}

func TestAClosedPipeEndsAScriptQuietly(t *testing.T) {
	command, stdout, stderr := startPiped(t, "d = temp_dir()\nwhile True: print('line')")
	awaitLine(t, stdout, "line")
	testenv.Must(t, stdout.Close())
	expectTidyExit(t, command, 141)
	if stderr.Len() > 0 {
		t.Errorf("standard error is %q", stderr)
	}
}

func TestAnErrorComesAfterAllOutput(t *testing.T) {
	var want strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&want, i)
	}
	output, _ := tfrepl(t, "-e", "for i in range(5000): print(i)\nint([])").CombinedOutput()
	if !strings.HasPrefix(string(output), want.String()+"<eval>:2:1: ") {
		t.Errorf("the output ends in %q", output[max(len(output)-200, 0):])
	}
}

func BenchmarkStartToFirstResult(b *testing.B) {
	for b.Loop() {
		output, err := tfrepl(b, "-e", "x = placeholder int; y = x + const 2; run([y], {x: 3})").CombinedOutput()
		if err != nil || string(output) != "[5]\n" {
			b.Fatalf("%q, %v", output, err)
		}
	}
}
