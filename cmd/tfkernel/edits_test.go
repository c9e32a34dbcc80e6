//go:build browser

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

const activeNotebook = "jupyterapp.shell.currentWidget.content"

// runCell runs the cell at an index, after replacing its text unless code is empty, and gives what it shows.
func (l lab) runCell(index int, code string) string {
	l.t.Helper()
	l.prepareCell(index, code)
	l.finish("notebook:run-cell")
	l.awaitCells()
	shown, err := chromedp.Run(l.browser,
		chromedp.Evaluate[string](activeNotebook+".activeCell.outputArea.node.innerText"))
	testenv.Must(l.t, err)
	return strings.TrimSpace(shown)
}

// finish is [lab.command], and waits until the command is done.
func (l lab) finish(name string) {
	l.t.Helper()
	l.await(fmt.Sprintf("(window.done = false, jupyterapp.commands.execute(%q).then(() => window.done = true))", name))
	l.await("window.done")
}

func (l lab) prepareCell(index int, code string) {
	l.t.Helper()
	l.await(fmt.Sprintf("(%s.activeCellIndex = %d) >= 0", activeNotebook, index))
	if code != "" {
		l.await(fmt.Sprintf("!%s.activeCell.model.sharedModel.setSource(%q)", activeNotebook, code))
	}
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
			l.awaitText(output, "step is out of date, since start changed: run In[11] again")
			l.awaitText(output, "w is 6.0")
			l.keepScreenshot("warned")

			l.runCell(start, "start = 0.0\n# as it was")
			if shown := l.runCell(loop, ""); shown != "w is 6.0" {
				t.Errorf("after the change was undone, the loop showed %q", shown)
			}

			l.prepareCell(flood, "for i in range(10 ** 12): print('step', i, 'loss', 1 / (i + 1))")
			l.command("notebook:run-cell")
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

// What these do depends on the ids that JupyterLab sends: a split leaves the cell's id on the lower half,
// and a duplicated, pasted or restored cell has a new one.
func TestRearrangingCellsInJupyterLab(t *testing.T) {
	j := newJupyter(t)
	writeNotebook(t, filepath.Join(j.home, "test.ipynb"),
		"amount = 1\nepochs = 1",
		"w = variable(0)\nchange = const(amount)",
		"step = assign_add(w, change)",
		"for i in range(epochs): run(step)\nprint('w is', run(w))")
	l := startLab(t, j)
	l.open("test.ipynb")
	loop := 3
	expect := func(what string, index int, code string, want ...string) {
		t.Helper()
		if got := strings.Join(strings.Fields(l.runCell(index, code)), " "); got != strings.Join(want, " ") {
			t.Fatalf("%s: cell %d showed %q, want %q", what, index, got, want)
		}
	}
	do := func(index int, commands ...string) {
		l.prepareCell(index, "")
		for _, name := range commands {
			l.finish("notebook:" + name)
		}
	}
	split := func(index int) {
		do(index, "enter-edit-mode")
		l.await("!" + activeNotebook + ".activeCell.editor.setCursorPosition({line: 1, column: 0})")
		l.finish("notebook:split-cell-at-cursor")
		l.finish("notebook:enter-command-mode")
		loop++
	}
	l.finish("notebook:run-all-cells")
	l.awaitText(".jp-OutputArea-output", "w is 1")

	split(0) // amount | epochs | w, change | step | loop
	expect("the upper half", 0, "amount = 10")
	expect("the lower half", 1, "")
	expect("a split", loop, "", "amount was replaced; step still uses the old one", "w is 2")
	l.keepScreenshot("split")

	split(2) // amount | epochs | w | change | step | loop
	expect("the half that makes no variable", 3, "")
	expect("a split of the model", loop, "", "rebuilt step (In[3]), since change changed", "w is 12")

	do(3, "duplicate-below")
	loop++
	expect("the duplicate", 4, "change = const(100)")
	expect("a duplicate", loop, "", "change was replaced; step still uses the old one", "w is 22")
	expect("the step", 5, "")
	expect("a step on the duplicate", loop, "", "w is 122")

	do(5, "cut-cell")
	do(4, "paste-cell-below")
	expect("a cut and paste", loop, "", "w is 222")
	expect("an edit above the pasted cell", 4, "change = const(1000)")
	expect("the pasted cell", loop, "", "rebuilt step (In[12]), since change changed", "w is 1222")

	do(2, "delete-cell")
	expect("a deletion", loop-1, "", "w is 2222")
	do(2, "undo-cell-action")
	expect("a deletion that was undone", loop, "", "w is 3222")
	l.keepScreenshot("rearranged")
}
