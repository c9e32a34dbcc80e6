package testrun_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/repl/testrun"
)

// project gives a folder with the data and models that gate.tfs and reading.tfs use.
func project(t *testing.T) string {
	folder := t.TempDir()
	for _, name := range []string{"data", "requests", "photos/cat"} {
		testenv.Must(t, os.MkdirAll(filepath.Join(folder, name), 0o777))
	}
	build := exec.Command(testenv.Binary(t, "tfrepl"),
		filepath.Join(testenv.Root(), "repl", "testrun", "testdata", "project.tfs"))
	build.Dir = folder
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return folder
}

func runFile(t *testing.T, path, code string) testrun.File {
	testenv.Must(t, os.WriteFile(path, []byte(code), 0o666))
	return slices.Collect(testrun.Run(t.Context(), []string{path}, options(t)))[0]
}

func TestAGateStopsEachBadCandidate(t *testing.T) {
	folder, gate := project(t), script(t, "gate.tfs")
	for candidate, want := range map[string]string{
		"rounded":  "",
		"blind":    "test_accuracy test_agrees_with_the_last_release test_recorded[requests/one.json]",
		"unsure":   "test_agrees_with_the_last_release",
		"debugged": "test_has_no[CheckNumerics]",
	} {
		t.Setenv("CANDIDATE", filepath.Join(folder, candidate))
		file := runFile(t, filepath.Join(folder, "gate_test.tfs"), gate)
		var failed []string
		for _, c := range file.Cases {
			if c.Failure != nil {
				failed = append(failed, c.Name)
			}
		}
		if strings.Join(failed, " ") != want || testrun.Count(file).Passed != 6-len(failed) {
			t.Errorf("%s should fail just %q:\n%s", candidate, want, testrun.Text{}.File(file))
		}
	}
}

func script(t *testing.T, name string) string {
	code, err := os.ReadFile(filepath.Join("testdata", name))
	testenv.Must(t, err)
	return string(code)
}

func TestATestFileReadsDataInBatches(t *testing.T) {
	file := runFile(t, filepath.Join(project(t), "files_test.tfs"), script(t, "reading.tfs"))
	expectReport(t, []testrun.File{file}, testrun.Tally{Passed: 1})
}
