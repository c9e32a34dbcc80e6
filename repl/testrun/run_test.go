package testrun_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/repl/testrun"
)

// writeFiles puts test files into one new folder.
func writeFiles(t testing.TB, contents ...string) (paths []string) {
	t.Helper()
	folder := t.TempDir()
	for i, content := range contents {
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("%03d_test.tfs", i)))
		testenv.Must(t, os.WriteFile(paths[i], []byte(content), 0o600))
	}
	return paths
}

func options(t testing.TB) testrun.Options {
	return testrun.Options{Command: []string{testenv.Binary(t, "tfrepl"), "test-file"}, Parallel: 4}
}

func expectReport(t *testing.T, files []testrun.File, tally testrun.Tally, texts ...string) {
	t.Helper()
	report := testrun.Text{}.File(files[0])
	if got := testrun.Count(files...); got != tally {
		t.Errorf("%v, want %v\n%s", got, tally, report)
	}
	for _, text := range texts {
		if !strings.Contains(report, text) {
			t.Errorf("%q is not in\n%s", text, report)
		}
	}
}

const endless = `def test_before(): pass
def test_endless():
    print("last words")
    while True: pass
def test_after(): pass
`

func TestACrashFailsItsFileAlone(t *testing.T) {
	testenv.Slow(t)
	o := options(t)
	o.Command = append([]string{"sh", "-c", `ulimit -t 1; exec "$@"`, "sh"}, o.Command...)
	files := slices.Collect(testrun.Run(t.Context(), writeFiles(t, endless, "1"), o))
	expectReport(t, files, testrun.Tally{Passed: 2, Failed: 1},
		"--- FAIL: test_endless", "last words", "the process ended early: signal: killed", "not run: test_after")
}

// leaky changes all that a file can, and prints all that an earlier one might have changed.
const leaky = `print(glob("*"), len(vars()), glob(getenv("TMPDIR") + "/*"), has_node("kept"), (const(1) + 2).name)
set_seed(1)
queue = raw_ops.FIFOQueueV2(component_types=[int32], shared_name="queue")
print(run([raw_ops.QueueSizeV2(queue), random_uniform([2])]))
run(raw_ops.QueueEnqueueV2(queue, [const 1]))
run(raw_ops.PrintV2(const "logged"))
w = variable(1.0, name="kept")
folder = temp_dir()
configure(threads=1)
def test_nothing(): pass
`

func TestFilesThatShareAProcessSeeNothingOfEachOther(t *testing.T) {
	o := options(t)
	o.Parallel = 1
	starts := filepath.Join(t.TempDir(), "starts")
	o.Command = append([]string{"sh", "-c", `echo >> "$0"; exec "$@"`, starts}, o.Command...)
	var paths []string
	for range 12 {
		paths = append(paths, writeFiles(t, leaky)...)
	}
	files := slices.Collect(testrun.Run(t.Context(), paths, o))
	expectReport(t, files, testrun.Tally{Passed: len(paths)})
	quick := 0
	for _, file := range files {
		if file.Output != files[0].Output || file.Log != "logged\n" {
			t.Errorf("it printed %q and logged %q; the first printed %q", file.Output, file.Log, files[0].Output)
		}
		if file.Elapsed < time.Second {
			quick++
		}
	}
	lines, err := os.ReadFile(starts)
	if err != nil || len(lines) > len(paths)-quick+1 {
		t.Errorf("%d processes ran %d files, of which %d were quick: %v", len(lines), len(paths), quick, err)
	}
}

func TestACrashOfAUsedProcessIsNotBlamedOnTheNextFile(t *testing.T) {
	o := options(t)
	o.Parallel = 1
	// The first process is given one request, and dies when the second comes.
	const script = `test -e "$0" && exec "$@"; : > "$0"; { head -n 1; read -r next; kill -9 0; } | "$@"`
	o.Command = append([]string{"sh", "-c", script, filepath.Join(t.TempDir(), "used")}, o.Command...)
	files := slices.Collect(testrun.Run(t.Context(), writeFiles(t, "1", "2", "3"), o))
	expectReport(t, files, testrun.Tally{Passed: 3})
}

func TestATimeOutFailsItsFileAlone(t *testing.T) {
	testenv.Slow(t)
	o := options(t)
	o.Timeout = 3 * time.Second
	paths := writeFiles(t, endless, "1", "load('pipe.json')")
	testenv.Must(t,
		syscall.Mkfifo(filepath.Join(paths[0], "..", "pipe.json"), 0o600)) // opening it cannot be interrupted
	files := slices.Collect(testrun.Run(t.Context(), paths, o))
	expectReport(t, files[:2], testrun.Tally{Passed: 2, Failed: 1},
		"--- FAIL: test_endless", "timed out after 3s", "000_test.tfs:4:", "not run: test_after")
	expectReport(t, files[2:], testrun.Tally{Failed: 1}, "--- FAIL: 002_test.tfs", "timed out after 3s")
}

func TestFilesRunAtOnceAndAreReportedInOrder(t *testing.T) {
	paths := writeFiles(t, "load('pipe.json')", "save('second.json', 1)")
	pipe := filepath.Join(paths[0], "..", "pipe.json")
	testenv.Must(t, syscall.Mkfifo(pipe, 0o600))
	go func() { // the first file cannot end before the second has run
		awaitFile(t, filepath.Join(paths[0], "..", "second.json"))
		_ = os.WriteFile(pipe, []byte("1"), 0)
	}()
	files := slices.Collect(testrun.Run(t.Context(), paths, options(t)))
	expectReport(t, files, testrun.Tally{Passed: 2}, paths[0])
}

func awaitFile(t *testing.T, path string) {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return
		}
	}
	t.Errorf("%s never appeared", path)
}

func TestAFloodOfOutputKeepsItsEnd(t *testing.T) {
	testenv.Slow(t)
	paths := writeFiles(t, "for i in range(300000): print(i)\nassert False")
	files := slices.Collect(testrun.Run(t.Context(), paths, options(t)))
	expectReport(t, files, testrun.Tally{Failed: 1}, "earlier bytes are left out", "299999\n")
}

func TestNoChildOutlivesTheCommand(t *testing.T) {
	testenv.Slow(t)
	for number, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		paths := writeFiles(t, "temp_dir(); save('started.json', 1)\nwhile True: pass", "while True: pass")
		// Every process inherits this pipe, so it ends when the last of them does.
		alive, inherited, err := os.Pipe()
		testenv.Must(t, err)
		temporary := t.TempDir()
		command := exec.Command(testenv.Binary(t, "tfrepl"), append([]string{"test"}, paths...)...)
		command.Env = append(os.Environ(), "TMPDIR="+temporary)
		command.ExtraFiles = []*os.File{nil, nil, inherited}
		testenv.Must(t, command.Start())
		testenv.Must(t, inherited.Close())
		awaitFile(t, filepath.Join(paths[0], "..", "started.json"))

		testenv.Must(t, command.Process.Signal(number))
		if err := command.Wait(); command.ProcessState.ExitCode() != status {
			t.Errorf("after %v: %v, want status %d", number, err, status)
		}
		testenv.Must(t, alive.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err = io.ReadAll(alive)
		testenv.Must(t, err)
		if left, _ := os.ReadDir(temporary); number == syscall.SIGINT && len(left) > 0 {
			t.Errorf("left behind %v", left)
		}
	}
}

func TestJUnitIsValidWhateverTheText(t *testing.T) {
	const text = "<a b=\"c\">&]]>\x00\x1b[0m\xff\ufffe日本"
	var report bytes.Buffer
	testenv.Must(t, testrun.WriteJUnit(&report, []testrun.File{{
		Path: text, Output: text, Log: text, NotRun: []string{"test_later"},
		Cases: []testrun.Case{
			{Name: "test_passes"},
			{Name: text, Output: text, Failure: &testrun.Failure{Kind: "AssertionError", Headline: text, Report: text}},
			{Name: "test_crashes", Failure: &testrun.Failure{Kind: "Crash"}},
		},
	}}, time.Second))

	parse := exec.Command(testenv.Python(t), "-c", `
import sys, xml.etree.ElementTree as tree
root = tree.parse(sys.stdin.buffer).getroot()
print([root[0].get(name) for name in ("tests", "failures", "errors", "skipped")], ascii(root.find(".//failure").text))`)
	parse.Stdin = &report
	got, err := parse.CombinedOutput()
	want := `['4', '1', '1', '1'] '<a b="c">&]]>\\x00\\x1b[0m\\xff\ufffd\u65e5\u672c'` + "\n"
	if err != nil ||
		string(got) != want {
		t.Errorf("Python read %s (%v), want %s", got, err, want)
	}
}

func BenchmarkHundredFiles(b *testing.B) {
	for name, code := range map[string]string{"host": "assert 1 + 1 == 2", "graph": "assert run(const 1 + 1) == 2"} {
		b.Run(name, func(b *testing.B) {
			paths, o := writeFiles(b, slices.Repeat([]string{code}, 100)...), options(b)
			for b.Loop() {
				tally := testrun.Count(slices.Collect(testrun.Run(b.Context(), paths, o))...)
				if tally.Passed != len(paths) {
					b.Fatal(tally)
				}
			}
		})
	}
}
