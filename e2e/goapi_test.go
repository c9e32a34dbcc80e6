package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func TestTheProgramInTheGoManualRuns(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "go-api.md"))
	testenv.Must(t, err)
	_, program, _ := strings.Cut(string(page), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	path := filepath.Join(t.TempDir(), "main.go")
	testenv.Must(t, os.WriteFile(path, []byte(program), 0o666))

	var log strings.Builder
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), "run", path)
	command.Dir, command.Stderr = testenv.Root(), &log
	if out, err := command.Output(); string(out) != "5\n" {
		t.Errorf("it printed %q: %v\n%s", out, err, &log)
	}
}
