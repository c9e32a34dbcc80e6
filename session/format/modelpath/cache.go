package modelpath

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfrepl/tfrepl/capi/install"
)

// keptFor is how long the cache keeps a model that nobody opens.
const keptFor = 30 * 24 * time.Hour

// cached gives the folder that fill made from these files, and calls fill only if the cache has none that is current.
// The files' content decides, with recipe, which stands for how fill works.
func cached(
	sources []string,
	recipe string,
	fill func(folder string) error,
	isCurrent func(folder string) bool,
) (string, error) {
	cache, err := install.MakeCache()
	if err != nil {
		return "", err
	}
	sum, err := digest(sources, recipe)
	if err != nil {
		return "", err
	}
	models := filepath.Join(cache, "models")
	folder := filepath.Join(models, sum)
	if isCurrent(folder) {
		_ = os.Chtimes(folder, time.Time{}, time.Now()) // a cache that is read-only still serves
		return folder, nil
	}
	if err := os.MkdirAll(models, 0o700); err != nil {
		return "", err
	}
	removeUnused(models)
	stage, err := os.MkdirTemp(models, "*.tmp")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	if err := fill(stage); err != nil {
		return "", err
	}
	// Another process may have been quicker.
	if !isCurrent(folder) {
		remove(folder)
	}
	if err := os.Rename(stage, folder); err != nil && !isFolder(folder) {
		return "", err
	}
	return folder, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func digest(files []string, recipe string) (string, error) {
	sum := sha256.New()
	sum.Write([]byte(recipe))
	for _, path := range files {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		size, err := io.Copy(sum, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		fmt.Fprintln(sum, size)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16]), nil
}

// removeUnused also clears away what a process left that was killed. What it cannot remove does no harm.
func removeUnused(models string) {
	entries, _ := fs.ReadDir(os.DirFS(models), ".")
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			remove(filepath.Join(models, entry.Name()))
		}
	}
}

// remove moves a folder aside first, since half of one must never be found under its name.
func remove(folder string) {
	aside := folder + "." + rand.Text() + ".old"
	_ = os.Rename(folder, aside)
	_ = os.RemoveAll(aside)
}
