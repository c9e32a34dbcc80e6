package model_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// TestASampleOfKerasModelsAgreesWithPython runs a part of the sweep that testdata/sweep.py describes.
func TestASampleOfKerasModelsAgreesWithPython(t *testing.T) {
	t.Parallel()
	sweep := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/sweep.py", testenv.Binary(t, "tfrepl"),
		t.TempDir(), "image", "sequence")
	if output, err := sweep.CombinedOutput(); err != nil || !strings.Contains(string(output), "ok sequence.saved") {
		t.Errorf("%v\n%s", err, output)
	}
}
