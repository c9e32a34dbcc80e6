package graphdsl

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func TestScoresAndLogsAgreeWithScikitLearnAndTensorBoard(t *testing.T) {
	python, folder := testenv.Python(t), t.TempDir()
	scripts, err := filepath.Abs("testdata/peer")
	testenv.Must(t, err)
	t.Chdir(folder)
	p := newTestPrompt(t)
	p.must("steps = progress(range(2), logdir='ours')\nfor i in steps: steps.set(loss=1 / (i + 1), rate=i)")

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, python, filepath.Join(scripts, "scores.py")).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	runTestsOf(t, filepath.Join(scripts, "scores.tfs"), folder)
}
