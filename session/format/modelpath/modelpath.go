// Package modelpath leads from what a user was sent to files that TensorFlow can load:
// into a Serving folder, out of an archive, and through Keras.
// What it gives from the cache is what doing the work again would give.
package modelpath

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/archive"
)

// Local gives the path of the model or checkpoint that path stands for. An archive is unpacked and a Keras
// file converted, once, into the cache; trust lets that run a Keras file's own code. A path of any other kind,
// or one that cannot be read, comes back as it is, for its reader to judge.
func Local(ctx context.Context, path string, trust bool) (string, error) {
	local, err := resolve(ctx, path, trust, true)
	if err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("cannot open %s: %w", path, err))
	}
	return local, nil
}

func resolve(ctx context.Context, path string, trust, mayUnpack bool) (string, error) {
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir() && isKerasFolder(os.DirFS(path)):
		return convertKeras(ctx, path, trust)
	case err == nil && info.IsDir():
		return newestVersion(path), nil
	case err != nil || !info.Mode().IsRegular():
		return path, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return path, nil
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, archive.HeadSize))
	if err != nil {
		return "", err
	}
	isKeras := bytes.HasPrefix(head, []byte("\x89HDF\r\n\x1a\n"))
	if archive.IsZip(head) {
		entries, err := archive.OpenZip(file)
		if err != nil {
			return "", err
		}
		if isPyTorch(entries) || isNumPy(entries) {
			return path, nil
		}
		isKeras = isKerasFolder(entries)
	}
	_, isSingleFile := archive.GzippedFile(file)
	switch {
	case isKeras:
		return convertKeras(ctx, path, trust)
	case !archive.Is(head) || isSingleFile || !mayUnpack:
		return path, nil
	}
	unpack := func(folder string) error { return archive.Unpack(ctx, file, folder) }
	folder, err := cached([]string{path}, "archive", unpack, isFolder)
	if err == nil {
		path, err = findModel(folder)
	}
	if err != nil {
		return "", err
	}
	return resolve(ctx, path, trust, false)
}

func has(folder fs.FS, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(folder, name)
		return err == nil
	})
}

func isSavedModel(folder string) bool {
	return has(os.DirFS(folder), "saved_model.pb", "saved_model.pbtxt")
}

// isKerasFolder tells the content of a .keras file, which Keras can also write unzipped.
func isKerasFolder(folder fs.FS) bool {
	return has(folder, "config.json") && has(folder, "metadata.json") && !has(folder, "saved_model.pb") &&
		has(folder, "model.weights.h5", "model.weights.npz", "model.weights.json")
}

func isPyTorch(entries *zip.Reader) bool {
	return slices.ContainsFunc(entries.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, "/data.pkl") })
}

func isNumPy(entries *zip.Reader) bool {
	isOther := func(f *zip.File) bool { return !strings.HasSuffix(f.Name, ".npy") }
	return len(entries.File) > 0 && !slices.ContainsFunc(entries.File, isOther)
}

// newestVersion gives the numbered folder that TensorFlow Serving would load, or else folder itself.
func newestVersion(folder string) string {
	if isSavedModel(folder) {
		return folder
	}
	entries, _ := os.ReadDir(folder)
	newest, highest, serves := "", uint64(0), false
	for _, entry := range entries {
		if version, err := strconv.ParseUint(entry.Name(), 10, 63); err == nil && !entry.Type().IsRegular() {
			path := filepath.Join(folder, entry.Name())
			serves = serves || isSavedModel(path)
			// A version that is incomplete is an error to report, and no reason to take an older one.
			if version >= highest {
				newest, highest = path, version
			}
		}
	}
	if !serves {
		return folder
	}
	return newest
}

// kinds are the files that an archive may hold a model in, the most complete first.
var kinds = [][]string{
	{".keras"},
	{".h5", ".hdf5"},
	{".pb"},
	{".meta"},
	{".pbtxt"},
	{".tflite"},
	{".weights.h5"},
	{".index"},
}

// findModel looks through an unpacked archive, in which a model may lie at any depth, beside other things.
func findModel(root string) (string, error) {
	found := make([][]string, 1+len(kinds))
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			if kind := kindOf(entry.Name()); kind >= 0 {
				found[1+kind] = append(found[1+kind], path)
			}
		case path != root && (entry.Name() == "__MACOSX" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case isSavedModel(path) || newestVersion(path) != path || isKerasFolder(os.DirFS(path)):
			found[0] = append(found[0], path)
			return fs.SkipDir
		}
		return nil
	})
	best := slices.IndexFunc(found, func(paths []string) bool { return paths != nil })
	switch {
	case err != nil:
		return "", err
	case best < 0:
		return "", fmt.Errorf("it holds no SavedModel, graph, Keras model or checkpoint; it is unpacked in %s", root)
	case len(found[best]) == 1:
		return found[best][0], nil
	case kinds[max(best-1, 0)][0] == ".index" && has(os.DirFS(filepath.Dir(found[best][0])), "checkpoint"):
		return filepath.Dir(found[best][0]), nil
	}
	shown := found[best][:min(len(found[best]), 8)]
	return "", fmt.Errorf("it holds %d models; open one of them, such as\n%s",
		len(found[best]), strings.Join(shown, "\n"))
}

// kindOf gives the last of [kinds] that a file's name fits, or -1.
func kindOf(name string) int {
	for kind, endings := range slices.Backward(kinds) {
		if name[0] != '.' &&
			slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
			return kind
		}
	}
	return -1
}
