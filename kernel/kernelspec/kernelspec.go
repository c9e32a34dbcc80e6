// Package kernelspec registers the kernel with Jupyter.
package kernelspec

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/atomicfile"
)

// Name is what Jupyter calls the kernel, as in `jupyter console --kernel tfs`.
const Name = "tfs"

//go:embed logo-*
var logos embed.FS

// Install writes the kernel's folder under one of Jupyter's data folders, and gives its path.
// Jupyter will run command with the connection file added; its program must be an absolute path.
func Install(dataDir string, command []string) (string, error) {
	spec, err := json.MarshalIndent(map[string]any{
		"argv":           slices.Concat(command, []string{"--connection-file", "{connection_file}"}),
		"display_name":   "TensorFlow (tfs)",
		"language":       Name,
		"interrupt_mode": "signal",
		"metadata":       map[string]any{"debugger": false},
	}, "", "  ")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(dataDir, "kernels", Name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	return dir, atomicfile.WriteDir(dir, func(temp string) error {
		if err := os.CopyFS(temp, logos); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(temp, "kernel.json"), append(spec, '\n'), 0o644)
	})
}

// UserDir is the data folder that every Jupyter of this user reads.
func UserDir() (string, error) {
	if dir := os.Getenv("JUPYTER_DATA_DIR"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Jupyter"), err
	}
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return filepath.Join(data, "jupyter"), nil
	}
	return filepath.Join(home, ".local", "share", "jupyter"), err
}

// PrefixDir is the data folder of the Jupyter that is installed under a prefix.
func PrefixDir(prefix string) string {
	return filepath.Join(prefix, "share", "jupyter")
}

// SysPrefix is the active virtual or conda environment, or else the prefix of python3.
func SysPrefix(ctx context.Context) (string, error) {
	if active := cmp.Or(os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")); active != "" {
		return active, nil
	}
	prefix, err := exec.CommandContext(ctx, "python3", "-c", "import sys; print(sys.prefix)").Output()
	if err != nil {
		return "", fmt.Errorf("no Python environment is active; name one with --prefix (%w)", err)
	}
	return strings.TrimSpace(string(prefix)), nil
}
