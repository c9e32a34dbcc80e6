package repl

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// ReadScript reads a script from a file, or from standard input if path is "-".
func ReadScript(path string) (cell.Source, error) {
	if path == "-" {
		return readScript(os.Stdin, cell.Source{Name: "<stdin>"})
	}
	file, err := os.Open(path)
	if err != nil {
		return cell.Source{}, err
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return cell.Source{}, err
	case info.IsDir():
		return cell.Source{}, fmt.Errorf(
			"%s is a folder, not a script\n'tfrepl show' describes a model, and 'tfrepl test' runs a folder's tests",
			path,
		)
	case slices.Contains([]string{".pb", ".pbtxt", ".meta"}, filepath.Ext(path)):
		return cell.Source{}, fmt.Errorf(
			"%s is a model, not a script\n'tfrepl show' describes it, and load_model(%[1]q) opens it",
			path,
		)
	}
	return readScript(file, cell.Source{Name: path, File: true})
}

func readScript(file io.Reader, source cell.Source) (cell.Source, error) {
	var code strings.Builder
	size, err := io.Copy(&code, io.LimitReader(file, cell.MaxScriptBytes+1))
	if size > cell.MaxScriptBytes {
		err = fmt.Errorf("%s is too long: a script has at most %d MiB", source.Name, cell.MaxScriptBytes>>20)
	}
	source.Code, source.Script = code.String(), true
	return source, err
}
