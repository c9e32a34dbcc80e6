package lib

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// ReadIncluded reads the file that a call of include, written in from, names.
func ReadIncluded(from *syntax.File, path string) (*syntax.File, error) {
	if from != nil && from.File && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from.Name), path)
	}
	path = filepath.Clean(path)
	code, err := readScript(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		failure := interp.Errorf("cannot include %s: %w", path, err)
		if whole, _ := filepath.Abs(path); errors.Is(err, fs.ErrNotExist) && whole != path {
			failure.Hint("it was looked for at %s", whole)
		}
		return nil, failure
	}
	return &syntax.File{Source: cell.Source{Name: path, Code: string(code), File: true}}, nil
}

func readScript(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() > cell.MaxScriptBytes:
		return nil, interp.Errorf("a script has at most %d MiB", cell.MaxScriptBytes>>20)
	}
	return os.ReadFile(path)
}
