package testrun_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/repl/testrun"
)

// examples gives the blocks of code on a page of the manual.
func examples(t *testing.T, page string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", page))
	testenv.Must(t, err)
	for _, match := range regexp.MustCompile("(?s)```python\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// project gives a folder with the data and models that the manual speaks of.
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

func TestTheManualsGateStopsEachBadCandidate(t *testing.T) {
	folder, blocks := project(t), examples(t, "testing.md")
	gate := blocks[slices.IndexFunc(blocks, func(code string) bool { return strings.HasPrefix(code, "# gate_test.tfs") })]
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

func TestTheManualsDataSetsLoad(t *testing.T) {
	code := strings.Join(examples(t, "files.md"),
		"") + `assert images.shape == [2, 224, 224, 3] and labels == ["cat", "cat"] and texts == ["good"]`
	file := runFile(t, filepath.Join(project(t), "files_test.tfs"), code)
	expectReport(t, []testrun.File{file}, testrun.Tally{Passed: 1})
}
