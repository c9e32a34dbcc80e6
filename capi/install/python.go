package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/atomicfile"
)

// pythonNote is the file in the cache that remembers what askPython learned.
const pythonNote = "python-tensorflow"

// pythonFolders lists where Python would find a tensorflow package, without asking it.
func pythonFolders() (folders []string) {
	for _, entry := range pathsIn("PYTHONPATH") {
		folders = append(folders, filepath.Join(entry, "tensorflow"))
	}
	prefixes := pathsIn("VIRTUAL_ENV")
	if python := program("python3", "python"); python != "" {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	for _, home := range pathsIn("HOME") {
		prefixes = append(prefixes, filepath.Join(home, ".local"))
	}
	for _, prefix := range append(prefixes, filepath.Join(systemRoot, "usr/local")) {
		folders = append(folders, packageFolders(prefix)...)
	}
	if cache, err := cacheDir(); err == nil {
		remembered, _ := os.ReadFile(filepath.Join(cache, pythonNote))
		folders = append(folders, string(remembered))
	}
	return folders
}

// packageFolders lists where the Pythons under prefix would keep a tensorflow package, the newest first.
func packageFolders(prefix string) (folders []string) {
	pythons := children(filepath.Join(prefix, "lib"), "python3")
	slices.SortStableFunc(pythons, func(a, b string) int { return cmp.Compare(minorVersion(b), minorVersion(a)) })
	for _, python := range pythons {
		folders = append(folders,
			filepath.Join(python, "site-packages", "tensorflow"),
			filepath.Join(python, "dist-packages", "tensorflow"))
	}
	return folders
}

// minorVersion gives 12 for a folder named python3.12 or python3.12t, and 0 for one named python3.
func minorVersion(folder string) (minor int) {
	_, _ = fmt.Sscanf(filepath.Base(folder), "python3.%d", &minor)
	return minor
}

// askPython finds a package that only Python knows of, as behind pyenv's shims, and
// remembers it for [Find].
func askPython(ctx context.Context, cache string) error {
	python := program("python3", "python")
	if python == "" {
		return nil
	}
	const script = `import importlib.util as u; print(u.find_spec("tensorflow").submodule_search_locations[0])`
	command := exec.CommandContext(ctx, python, "-E", "-c", script)
	command.Dir = "/" // Python imports from its working directory
	answer, _ := command.Output()
	folder := strings.TrimSpace(string(answer))
	if libraryIn(folder) == "" {
		return ctx.Err()
	}
	return atomicfile.Write(filepath.Join(cache, pythonNote), func(w io.Writer) error {
		_, err := io.WriteString(w, folder)
		return err
	})
}
