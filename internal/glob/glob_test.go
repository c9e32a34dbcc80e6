package glob

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func makeTree(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range strings.Fields("a.png b.png [1].png ._a.png cats/1.png cats/old/2.png cats/é.jpg .git/3.png dogs-1/4.png") {
		testenv.Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		testenv.Must(t, os.WriteFile(path, nil, 0o666))
	}
	testenv.Must(t, os.Symlink("cats", "linked"))
}

func TestPatternsMatchAsInPython(t *testing.T) {
	python := testenv.Python(t)
	makeTree(t)
	here, err := os.Getwd()
	testenv.Must(t, err)
	patterns := strings.Fields(
		`* *.png .* ?.png [!a].png [a-b].png [[]1].png */ */* **/*.png ** **/ **/**/2.png cats/** cats/**/?.* ./c*/../a.*
		a.png a.png/* none none/* */old cats/ .git/* ` + here + "/*/1.png",
	)
	want, err := exec.Command(python, append([]string{"-c", `
import glob, sys
for pattern in sys.argv[1:]: print(pattern, *sorted(set(glob.glob(pattern, recursive=True))))`,
	}, patterns...)...).Output()
	testenv.Must(t, err)
	for i, line := range strings.Split(strings.TrimSpace(string(want)), "\n") {
		paths, err := Find(t.Context(), patterns[i])
		if got := strings.Join(append([]string{patterns[i]}, paths...), " "); got != line || err != nil {
			t.Errorf("got  %s (%v)\nwant %s", got, err, line)
		}
	}
}

func TestALoopOfLinksIsEnteredOnce(t *testing.T) {
	makeTree(t)
	testenv.Must(t, os.Symlink("..", "cats/old/up"))
	if paths, err := Find(t.Context(), "cats/**/*.png"); strings.Join(paths, " ") != "cats/1.png cats/old/2.png" {
		t.Errorf("got %v (%v)", paths, err)
	}
	if _, err := Find(t.Context(), "a[.png"); err == nil {
		t.Error("an open bracket passed")
	}
}
