// Package testenv gives tests the real programs that they check against, and the checks
// that they share. A missing program fails the test. `go test -short` leaves out the tests
// that use one, so that it needs only TensorFlow's library.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// The environment is read before any test replaces HOME or PATH, or changes folder.
var (
	environment   = os.Environ()
	tools         = os.Getenv("TFREPL_TOOLS")
	goCommand, _  = exec.LookPath("go")
	packageDir, _ = os.Getwd()
)

// Slow leaves the test out of `go test -short`.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("not a short test")
	}
}

// Python gives the interpreter that has TensorFlow, NumPy and the Jupyter clients.
func Python(t testing.TB) string {
	t.Helper()
	Slow(t)
	if tools == "" {
		t.Fatal("TFREPL_TOOLS is not set: run the tests with `make test`")
	}
	return Tool(t, "python")
}

// Tool gives the path of a program in the tools environment, or else on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	Slow(t)
	if path, err := exec.LookPath(filepath.Join(tools, "bin", name)); err == nil {
		return path
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("this test needs %s, which is neither in TFREPL_TOOLS nor on PATH: see docs/install.md", name)
	}
	return path
}

// Root gives the folder that holds go.mod.
func Root() string {
	for dir := packageDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
	}
}

var binaries sync.Map // from a command's name to the function that builds it once

// Binary gives the path of the command "tfrepl" or "tfkernel", built from the current source.
func Binary(t testing.TB, name string) string {
	t.Helper()
	// Test processes share this folder, so go build links only when the source has changed.
	path := filepath.Join(Root(), "bin", "test", name)
	build, _ := binaries.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) { return build(name, path) }))
	if output, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, output)
	}
	return path
}

func build(name, path string) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	command := exec.Command(goCommand, "build", "-buildvcs=false", "-o", path, "./cmd/"+name)
	command.Dir, command.Env = Root(), environment
	return command.CombinedOutput()
}
