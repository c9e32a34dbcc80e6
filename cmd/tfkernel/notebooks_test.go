package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// outline lists, for each cell that shows something, its source and the kinds of its outputs.
func outline(t *testing.T, path string) (cells []string) {
	var notebook struct {
		Cells []struct {
			Source  []string
			Outputs []struct {
				Kind string `json:"output_type"`
			}
		}
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &notebook)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range notebook.Cells {
		for _, output := range slices.Compact(cell.Outputs) {
			cells = append(cells, output.Kind+" of "+cell.Source[0])
		}
	}
	return cells
}

func TestNotebooksRunAndAreSavedWithTheirOutputs(t *testing.T) {
	notebooks, err := filepath.Glob(filepath.Join(testenv.Root(), "notebooks", "*.ipynb"))
	if err != nil || len(notebooks) == 0 {
		t.Fatalf("found no notebooks: %v", err)
	}
	for _, saved := range notebooks {
		t.Run(filepath.Base(saved), func(t *testing.T) {
			t.Parallel()
			j := newJupyter(t)
			fresh := filepath.Join(j.home, "fresh.ipynb")
			j.run(testenv.Tool(t, "jupyter-execute"), "--timeout=300", "--output="+fresh, saved) // nbclient's command
			if got, want := outline(t, fresh), outline(t, saved); !slices.Equal(got, want) {
				t.Errorf("the outputs differ from those saved by `make notebooks`:\n%q\n%q", got, want)
			}
		})
	}
}

func TestGateNotebookStopsOnlyTheWrongExport(t *testing.T) {
	t.Parallel()
	j, papermill := newJupyter(t), testenv.Tool(t, "papermill")
	args := []string{
		"-l",
		"python",
		filepath.Join(testenv.Root(), "notebooks", "5-comparing-exports.ipynb"),
		"report.ipynb",
	}
	j.run(papermill, args...)
	output, err := j.command(papermill, append(args, "-p", "candidate", "slipped")...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "assertion failed: against_release.agree") {
		t.Fatalf("got %v:\n%s", err, output)
	}
}
