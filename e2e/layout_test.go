package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// rows lists the folders from the top down. A folder may import only itself and those in lower rows.
var rows = [][]string{
	{"bench", "e2e"},
	{"cmd"},
	{"repl", "kernel"},
	{"graphdsl"},
	{"graphdsl/display"},
	{"session"},
	{"session/format"},
	{"capi"},
	{"tensor"},
	{"internal"},
}

// placeOf gives the innermost of those folders that holds a package, and its row. It is "" if none does.
func placeOf(pkg string) (folder string, row int) {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if row := slices.IndexFunc(rows, func(folders []string) bool {
			return slices.Contains(folders, pkg)
		}); row >= 0 {
			return pkg, row
		}
	}
	return "", 0
}

func topOf(folder string) string {
	top, _, _ := strings.Cut(folder, "/")
	return top
}

func TestImportsPointDown(t *testing.T) {
	root, checked := os.DirFS(testenv.Root()), 0
	err := fs.WalkDir(root, ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" {
			return err
		}
		from, fromRow := placeOf(path.Dir(file))
		if from == "" {
			t.Errorf("%s is in no row of the layout", file)
		}
		for _, pkg := range projectImports(t, root, file) {
			checked++
			to, toRow := placeOf(pkg)
			// A test of a file format may use a session to check it, since both are in one top-level folder.
			isOwnTest := strings.HasSuffix(file, "_test.go") && topOf(to) == topOf(from)
			if to != from && toRow <= fromRow && !isOwnTest {
				t.Errorf("%s imports %s, but %s is not below %s", file, pkg, to, from)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func projectImports(t *testing.T, root fs.FS, file string) (packages []string) {
	t.Helper()
	code, err := fs.ReadFile(root, file)
	testenv.Must(t, err)
	parsed, err := parser.ParseFile(token.NewFileSet(), file, code, parser.ImportsOnly)
	testenv.Must(t, err)
	for _, spec := range parsed.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		testenv.Must(t, err)
		if pkg, isOurs := strings.CutPrefix(imported, "github.com/tfrepl/tfrepl/"); isOurs {
			packages = append(packages, pkg)
		}
	}
	return packages
}
