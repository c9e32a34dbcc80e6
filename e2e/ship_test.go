//go:build ship

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// user runs commands in a home folder of their own.
type user struct {
	t    *testing.T
	home string
	env  []string
}

func developer(t *testing.T) user { return user{t, testenv.Root(), os.Environ()} }

// newcomer has an empty home folder and no TensorFlow. Only Go's caches are shared, to save time.
func newcomer(t *testing.T) user {
	testenv.Tool(t, "micromamba")
	home := filepath.Join(t.TempDir(), "new home")
	testenv.Must(t, os.Mkdir(home, 0o755))
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(
			[]string{"TFREPL_", "XDG_", "CONDA_PREFIX=", "VIRTUAL_ENV=", "PYTHON", "JUPYTER_", "MAKE"},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) },
		)
	})
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		env = append(env, name+"="+developer(t).run("go", "env", name))
	}
	return user{t, home, append(env, "HOME="+home)}
}

func (u user) run(name string, args ...string) string {
	u.t.Helper()
	command := exec.Command(name, args...)
	command.Dir, command.Env = u.home, u.env
	output, err := command.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s %v: %v\n%s", name, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// use checks what was put under prefix, once it is set up.
func (u user) use(prefix string) {
	t, tfrepl := u.t, filepath.Join(prefix, "bin", "tfrepl")
	for _, program := range []string{tfrepl, filepath.Join(prefix, "bin", "tfkernel")} {
		if got := u.run(program, "--version"); !strings.Contains(got, "9.8.7") {
			t.Errorf("%s has the version %q", program, got)
		}
	}
	if got := u.run(tfrepl, "setup"); !strings.Contains(got, u.home) {
		t.Errorf("the library is not the newcomer's own: %s", got)
	}
	const card = "x = placeholder int\ny = x + const 2\nrun([y], {x: 3})\n"
	testenv.Must(t, os.WriteFile(filepath.Join(u.home, "card.tfs"), []byte(card), 0o644))
	if got := u.run(tfrepl, "card.tfs"); got != "[5]" {
		t.Errorf("the script printed %q", got)
	}
	notebooks, _ := filepath.Glob(filepath.Join(prefix, "share", "tfrepl", "notebooks", "*.ipynb"))
	if len(notebooks) == 0 {
		t.Fatal("there are no notebooks")
	}
	u.run(testenv.Tool(t, "jupyter-execute"), notebooks[0])

	for _, path := range []string{
		"bash-completion/completions/tfrepl", "zsh/site-functions/_tfrepl", "fish/vendor_completions.d/tfrepl.fish",
		"tfrepl/NOTICE", "tfrepl/docs/install.md", "tfrepl/licenses/github.com/spf13/cobra/LICENSE.txt",
	} {
		if content, err := os.ReadFile(filepath.Join(prefix, "share", path)); len(content) == 0 {
			t.Errorf("share/%s is empty (%v)", path, err)
		}
	}
}

func TestTheArchiveWorksElsewhere(t *testing.T) {
	developer(t).run("make", "dist", "VERSION=9.8.7")
	archives, _ := filepath.Glob(filepath.Join(testenv.Root(), "dist", "tfrepl-9.8.7-*.tar.gz"))
	if len(archives) != 1 {
		t.Fatalf("make dist wrote %v", archives)
	}
	defer os.Remove(archives[0])

	u := newcomer(t)
	u.run("tar", "-xzf", archives[0])
	prefix := filepath.Join(u.home, strings.TrimSuffix(filepath.Base(archives[0]), ".tar.gz"))
	u.run(filepath.Join(prefix, "bin", "tfrepl"), "setup")
	u.run(filepath.Join(prefix, "bin", "tfkernel"), "install")
	u.use(prefix)
}

func TestInstallFromAClone(t *testing.T) {
	u := newcomer(t)
	u.run("git", "clone", "--quiet", "file://"+testenv.Root(), "source")
	u.run("make", "-C", "source", "install", "VERSION=9.8.7")
	testenv.Must(t, os.RemoveAll(filepath.Join(u.home, "source")))
	u.use(filepath.Join(u.home, ".local"))
}
