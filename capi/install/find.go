// Package install finds TensorFlow's C library, and installs it where there is none.
//
// Only absolute paths are ever searched, so what lies in the working directory is
// never loaded or run.
package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Variable names the environment variable that overrides the search.
const Variable = "TFREPL_LIBTENSORFLOW"

// ErrNotFound means that the search found no library. Its text says what to do.
var ErrNotFound = errors.New("TensorFlow's library is not installed: run `tfrepl setup`, or set " +
	Variable + " to the library file")

// The places that a library can come from, in the order of the search.
const (
	FromVariable = Variable
	FromCache    = "tfrepl's cache"
	FromConda    = "the active conda environment"
	FromPython   = "Python's tensorflow package"
	FromSystem   = "the system's libraries"
)

// Library is a file that exports TensorFlow's C API.
type Library struct {
	Path   string // absolute
	Source string // one of the From constants
}

// Unloadable adds to the loader's complaint about l what the user can do about it.
func (l Library) Unloadable(cause error) error {
	advice := "run `tfrepl setup --install` to get a library of tfrepl's own"
	switch l.Source {
	case FromVariable:
		advice = "point " + Variable + " at TensorFlow 2.18 or 2.19, or unset it and run `tfrepl setup`"
	case FromCache:
		advice = "delete " + filepath.Dir(filepath.Dir(l.Path)) + " and run `tfrepl setup`"
	}
	return fmt.Errorf("cannot load %s, from %s: %w\n%s", l.Path, l.Source, cause, advice)
}

// Find gives the first library in the search order. It only looks at file names: it
// loads nothing and starts no program.
func Find() (Library, error) {
	if path := os.Getenv(Variable); path != "" {
		return named(path)
	}
	for _, place := range []struct {
		source  string
		folders func() []string
	}{
		{FromCache, cacheFolders},
		{FromConda, condaFolders},
		{FromPython, pythonFolders},
		{FromSystem, systemFolders},
	} {
		if path := libraryIn(place.folders()...); path != "" {
			return Library{followLink(path), place.source}, nil
		}
	}
	return Library{}, ErrNotFound
}

// named checks the user's own choice. A wrong one is an error and never passed over.
func named(path string) (Library, error) {
	const advice = "; correct it, or unset it and run `tfrepl setup`"
	switch {
	case !filepath.IsAbs(path):
		return Library{}, fmt.Errorf("%s is %q, but must be an absolute path"+advice, Variable, path)
	case !isFile(path):
		return Library{}, fmt.Errorf("%s is %q, which is not a library file"+advice, Variable, path)
	}
	return Library{followLink(path), FromVariable}, nil
}

// followLink resolves a link into another folder, such as the one in conda's Python package.
// The loader looks for a library's dependencies beside the name that it was given.
func followLink(path string) string {
	if target, _ := os.Readlink(path); strings.Contains(target, "/") {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	return path
}

// libraryIn gives the library in the first of the absolute folders that has one, or "".
func libraryIn(folders ...string) string {
	names := []string{"libtensorflow.so.2", "libtensorflow_cc.so.2"}
	if runtime.GOOS == "darwin" {
		names = []string{"libtensorflow.2.dylib", "libtensorflow_cc.2.dylib"}
	}
	for _, folder := range folders {
		for _, name := range names {
			if path := filepath.Join(folder, name); filepath.IsAbs(path) && isFile(path) {
				return path
			}
		}
	}
	return ""
}

func cacheFolders() []string {
	cache, err := cacheDir()
	if err != nil {
		return nil
	}
	return []string{filepath.Join(cache, installedLink, "lib")}
}

func condaFolders() (folders []string) {
	for _, prefix := range pathsIn("CONDA_PREFIX") {
		folders = append(append(folders, filepath.Join(prefix, "lib")), packageFolders(prefix)...)
	}
	return folders
}

// systemRoot is a variable so that tests can supply a system of their own.
var systemRoot = "/"

func systemFolders() []string {
	folders := slices.Concat(pathsIn("LD_LIBRARY_PATH"), pathsIn("DYLD_LIBRARY_PATH"))
	for _, config := range children(filepath.Join(systemRoot, "etc/ld.so.conf.d"), "") {
		text, _ := os.ReadFile(config)
		for line := range strings.Lines(string(text)) {
			folders = append(folders, strings.TrimSpace(line))
		}
	}
	for _, folder := range []string{"usr/local/lib", "usr/local/lib64", "usr/lib", "usr/lib64", "opt/homebrew/lib"} {
		folders = append(folders, filepath.Join(systemRoot, folder))
	}
	return folders
}

// cacheDir is tfrepl's folder under the user's cache folder. It may not exist yet.
func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil || !filepath.IsAbs(dir) {
		return "", errors.New(
			"there is no cache folder to install into: set HOME or XDG_CACHE_HOME to an absolute path",
		)
	}
	return filepath.Join(dir, "tfrepl"), nil
}

// pathsIn gives the entries of an environment variable, without the empty and relative
// ones, which mean the working directory.
func pathsIn(variable string) []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv(variable)), func(path string) bool {
		return !filepath.IsAbs(path)
	})
}

// program gives the first of the named programs that is in an absolute folder of PATH, or "".
func program(names ...string) string {
	for _, name := range names {
		for _, folder := range pathsIn("PATH") {
			path := filepath.Join(folder, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				return path
			}
		}
	}
	return ""
}

// children gives the paths in folder whose names start with prefix.
func children(folder, prefix string) (paths []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
