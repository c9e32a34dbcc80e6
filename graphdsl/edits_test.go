package graphdsl

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// testNotebook is an engine with a front end that gives cells ids. Each is labelled by its id, as in "[loss]".
type testNotebook struct {
	*testPrompt
	deleted []string
}

func (n *testNotebook) run(id, code string) (string, error) {
	n.text.Reset()
	source := cell.Source{Name: "[" + id + "]", Code: code, Cell: id, Deleted: n.deleted}
	n.deleted = nil
	err := n.Eval(n.tb.Context(), source, n.testPrompt)
	return n.text.String(), err
}

func (n *testNotebook) mustRun(id, code string) {
	n.tb.Helper()
	if _, err := n.run(id, code); err != nil {
		n.tb.Fatal(reportOf(err))
	}
}

// TestEditedCells replays each ```notebook block on a new engine. There "# %% id" runs the cell with that id, with
// the code on the lines below or else as it last was, and "# delete id" deletes it. Lines that start with "| " are output.
func TestEditedCells(t *testing.T) {
	const path = "testdata/edits.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	checkCurrent(t, path, func() string {
		const opening, closing = "```notebook\n", "```\n"
		parts := strings.Split(string(page), opening)
		for i, part := range parts[1:] {
			block, after, _ := strings.Cut(part, closing)
			parts[i+1] = replayNotebook(&testNotebook{testPrompt: newTestPrompt(t)}, block) + closing + after
		}
		return strings.Join(parts, opening)
	})
}

func replayNotebook(n *testNotebook, block string) string {
	var replayed strings.Builder
	cells := map[string]string{}
	for _, entry := range strings.Split("\n"+block, "\n# ")[1:] {
		heading, body, _ := strings.Cut(strings.TrimSuffix(entry, "\n")+"\n", "\n")
		code, _, _ := strings.Cut("\n"+body, "\n| ")
		code = strings.TrimSpace(code)
		if code != "" {
			code += "\n"
		}
		fmt.Fprintf(&replayed, "# %s\n%s", heading, code)
		ids := strings.Fields(heading)
		if ids[0] == "delete" {
			n.deleted = append(n.deleted, ids[1:]...)
			continue
		}
		for _, id := range ids[1:] {
			if code != "" {
				cells[id] = code
			}
			text, err := n.run(id, cells[id])
			if err != nil {
				text += reportOf(err) + "\n"
			}
			for line := range strings.Lines(nodeNumber.ReplaceAllString(text, "_N")) {
				replayed.WriteString("| " + line)
			}
		}
	}
	return replayed.String()
}
