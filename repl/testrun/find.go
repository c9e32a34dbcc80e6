package testrun

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Suffix ends the name of every file that a search of a folder finds.
const Suffix = "_test.tfs"

// Find lists the files among paths, and the test files under the folders among them, each
// once. It passes over hidden folders, such as Jupyter's copies in .ipynb_checkpoints.
func Find(paths []string) ([]string, error) { return FindEnding(paths, Suffix) }

// FindEnding is [Find] for the files whose names end in suffix.
func FindEnding(paths []string, suffix string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	add := func(path string) error {
		absolute, err := filepath.Abs(path)
		if err == nil && !seen[absolute] {
			seen[absolute] = true
			files = append(files, filepath.Clean(path))
		}
		return err
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		switch {
		case err != nil:
		case info.IsDir():
			err = search(root, suffix, add)
		default:
			err = add(root)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func search(folder, suffix string, found func(path string) error) error {
	folder += string(filepath.Separator) // so that a link to a folder is followed
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == folder:
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() && strings.HasSuffix(path, suffix):
			return found(path)
		}
		return nil
	})
}
