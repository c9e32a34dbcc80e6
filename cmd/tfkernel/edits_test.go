//go:build browser

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const activeNotebook = "jupyterapp.shell.currentWidget.content"

// runCell runs the cell at an index, after replacing its text unless code is empty, and waits for it to end.
func (l lab) runCell(index int, code string) {
	l.t.Helper()
	l.startCell(index, code)
	l.awaitCells()
}

func (l lab) startCell(index int, code string) {
	l.t.Helper()
	l.await(fmt.Sprintf("(%s.activeCellIndex = %d) >= 0", activeNotebook, index))
	if code != "" {
		l.await(fmt.Sprintf("!%s.activeCell.model.sharedModel.setSource(%q)", activeNotebook, code))
	}
	l.command("notebook:run-cell")
}

// awaitCells waits until no cell shows [*].
func (l lab) awaitCells() {
	l.t.Helper()
	l.await(`![...document.querySelectorAll(".jp-InputPrompt")].some(prompt => prompt.textContent.includes("*"))`)
}

func (l lab) keepScreenshot(name string) {
	if err := os.WriteFile(filepath.Join(l.t.ArtifactDir(), name+".png"), chromium{l}.screenshot(), 0o644); err != nil {
		l.t.Fatal(err)
	}
}

// Run with -artifacts to keep the screenshots.
func TestEditingCellsInAPage(t *testing.T) {
	const output = ".jp-OutputArea-output"
	const start, loss, loop, flood = 0, 4, 6, 7
	for name, startPage := range map[string]func(*testing.T, jupyter) lab{"JupyterLab": startLab, "Notebook7": startNotebook7} {
		t.Run(name, func(t *testing.T) {
			j := newJupyter(t)
			j.environment = append(j.environment, "TMPDIR="+t.TempDir())
			writeNotebook(t, filepath.Join(j.home, "test.ipynb"),
				"start = 0.0",
				"x, y = placeholder float[?], placeholder float[?]\nfeed = {x: [1, 2], y: [3, 6]}",
				"w = variable(start)",
				"pred = w * x",
				"loss = reduce_mean(square(pred - y))",
				"step = adam(loss, 0.1)",
				"for i in range(300):\n    run(step, feed)\nprint(f\"w is {float(run(w)):.1f}\")",
				"pass")
			l := startPage(t, j)
			l.open("test.ipynb")
			for _, count := range []string{"[8]", "[16]"} {
				l.command("notebook:run-all-cells")
				l.awaitText(".jp-InputPrompt", count)
			}
			l.awaitText(output, "w is 3.0")
			l.await(`document.querySelectorAll("` + output + `").length == 1`)

			l.runCell(loss, "loss = reduce_mean(square(pred - 2 * y))")
			l.runCell(loop, "")
			l.awaitText(output, "rebuilt step (In[14]), since loss changed")
			l.awaitText(output, "w is 6.0")
			l.keepScreenshot("rebuilt")

			l.runCell(start, "start = 1.0")
			l.runCell(loop, "")
			l.awaitText(output, "step is out of date: run In[11] again")
			l.keepScreenshot("stopped")

			l.runCell(start, "start = 0.0\n# as it was")
			l.await(fmt.Sprintf("(%s.activeCellIndex = %d)", activeNotebook, loss))
			l.command("notebook:delete-cell")
			l.runCell(loop-1, "")
			l.awaitText(output, "loss came from In[17], which has been deleted")

			l.startCell(flood-1, "for i in range(10 ** 12): print('step', i, 'loss', 1 / (i + 1))")
			l.awaitText(output, "too much for a page")
			time.Sleep(5 * time.Second)
			l.command("notebook:interrupt-kernel")
			pressed := time.Now()
			l.awaitCells()
			t.Logf("the page showed the stop after %v", time.Since(pressed))
			if lines := strings.Count(l.text(".jp-Notebook"), "\n"); lines > 5200 {
				t.Errorf("the page holds %d lines", lines)
			}
			l.await(`[[...document.querySelectorAll(".jp-OutputArea-child")].pop().scrollIntoView()]`)
			l.keepScreenshot("flood")
		})
	}
}
