package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

// jupyter is a user of its own, for whom the kernel is installed in the default place.
type jupyter struct {
	t           *testing.T
	home        string
	environment []string
}

func newJupyter(t *testing.T) jupyter {
	t.Helper()
	library, err := install.Find()
	if err != nil {
		t.Fatal(err)
	}
	j := jupyter{t: t, home: t.TempDir()}
	path := []string{filepath.Dir(testenv.Binary(t, "tfrepl")), filepath.Dir(testenv.Python(t)), os.Getenv("PATH")}
	j.environment = []string{
		"HOME=" + j.home, "PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"TFREPL_LIBTENSORFLOW=" + library.Path, "LANG=C.UTF-8", "TERM=xterm",
		"JUPYTER_PREFER_ENV_PATH=0", // `make lab` leaves another build in the tools environment
	}
	j.run(testenv.Binary(t, "tfkernel"), "install")
	return j
}

// limitedCommand is a process that is asked to stop when its test ends or has taken too long, and is then killed.
func limitedCommand(t *testing.T, program string, args ...string) *exec.Cmd {
	const longestRun, longestStop = 8 * time.Minute, 20 * time.Second
	ctx, cancel := context.WithTimeout(t.Context(), longestRun)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = longestStop // which also bounds the wait for children that hold its output open
	return command
}

func (j jupyter) command(program string, args ...string) *exec.Cmd {
	command := limitedCommand(j.t, program, args...)
	command.Dir, command.Env = j.home, j.environment
	return command
}

func (j jupyter) run(program string, args ...string) string {
	j.t.Helper()
	output, err := j.command(program, args...).CombinedOutput()
	if err != nil {
		j.t.Fatalf("%s: %v\n%s", filepath.Base(program), err, output)
	}
	return string(output)
}

// TestRealClients runs the suites in testdata, each of which uses one of Jupyter's own clients.
func TestRealClients(t *testing.T) {
	suites, err := filepath.Glob(filepath.Join(testenv.Root(), "cmd", "tfkernel", "testdata", "test_*.py"))
	if err != nil || len(suites) == 0 {
		t.Fatalf("found no suites: %v", err)
	}
	for _, suite := range suites {
		t.Run(filepath.Base(suite), func(t *testing.T) {
			t.Parallel()
			t.Log(newJupyter(t).run(testenv.Python(t), suite, "-v"))
		})
	}
}
