package install

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

// newMachine gives the root of a machine with no library, no program and no archive to download.
func newMachine(t *testing.T) string {
	root := t.TempDir()
	for _, variable := range []string{
		Variable, PythonVariable, "XDG_CACHE_HOME", "CONDA_PREFIX", "CONDA_EXE", "MAMBA_EXE", "VIRTUAL_ENV", "PYTHONPATH",
		"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH",
	} {
		t.Setenv(variable, "")
	}
	t.Setenv("HOME", root+"/home")
	t.Setenv("PATH", root+"/python/bin")
	realRoot, realArchives := systemRoot, archives
	t.Cleanup(func() { systemRoot, archives = realRoot, realArchives })
	systemRoot, archives = root, map[string]download{}
	return root
}

// native turns a library's name on Linux into this system's.
func native(path string) string {
	if runtime.GOOS == "darwin" {
		return strings.Replace(path, ".so.2", ".2.dylib", 1)
	}
	return path
}

func put(t *testing.T, path, content string) string {
	t.Helper()
	path = native(path)
	testenv.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)))
	return path
}

func putScript(t *testing.T, path, script string) {
	t.Helper()
	put(t, path, "#!/bin/sh\nPATH=/usr/bin:/bin\n"+script+"\n")
}

func TestSearchOrder(t *testing.T) {
	root := newMachine(t)
	cache, err := cacheDir()
	testenv.Must(t, err)
	t.Setenv("CONDA_PREFIX", root+"/conda")
	t.Setenv("PYTHONPATH", root+"/packages")
	t.Setenv("VIRTUAL_ENV", root+"/venv")
	t.Setenv("LD_LIBRARY_PATH", root+"/linked")
	putScript(t, root+"/python/bin/python3", "touch "+root+"/launched")
	put(t, root+"/etc/ld.so.conf.d/tf.conf", "# comment\n"+root+"/configured\n")
	const inPackage = "/lib/python3.12/site-packages/tensorflow/libtensorflow_cc.so.2"
	order := []Library{
		{root + "/chosen.so", FromVariable},
		{cache + "/tensorflow/lib/libtensorflow.so.2", FromCache},
		{root + "/conda/lib/libtensorflow.so.2", FromConda},
		{root + "/conda/lib/libtensorflow_cc.so.2", FromConda},
		{root + "/conda" + inPackage, FromConda},
		{root + "/packages/tensorflow/libtensorflow_cc.so.2", FromPython},
		{root + "/venv" + inPackage, FromPython},
		{root + "/venv" + strings.Replace(inPackage, "3.12", "3.9", 1), FromPython},
		{root + "/python" + inPackage, FromPython},
		{root + "/home/.local" + inPackage, FromPython},
		{root + "/usr/local/lib/python3.11/dist-packages/tensorflow/libtensorflow_cc.so.2", FromPython},
		{root + "/linked/libtensorflow.so.2", FromSystem},
		{root + "/configured/libtensorflow.so.2", FromSystem},
		{root + "/usr/local/lib/libtensorflow.so.2", FromSystem},
	}
	for i := range order {
		order[i].Path = put(t, order[i].Path, "")
	}
	t.Setenv(Variable, order[0].Path)
	for _, want := range order {
		if got, err := Find(); got != want {
			t.Fatalf("found %v (%v), want %v", got, err, want)
		}
		t.Setenv(Variable, "")
		testenv.Must(t, os.Remove(want.Path))
	}
	if _, err := Find(); !errors.Is(err, ErrNotFound) {
		t.Errorf("with every library gone, got %v", err)
	}
	if isFile(root + "/launched") {
		t.Error("the search launched Python")
	}
}

func TestTheLibraryOfARealPythonLoads(t *testing.T) {
	python := testenv.Python(t)
	newMachine(t)
	t.Setenv("PATH", filepath.Dir(python))
	library, err := Find()
	if err != nil || library.Source != FromPython {
		t.Fatalf("found %v (%v)", library, err)
	}
	testenv.Must(t, capi.Load(library.Path))
}

func TestTheWorkingDirectoryIsNeverUsed(t *testing.T) {
	for _, entries := range []string{"", ".", ":", ".venv", "/absent::bin:./lib"} {
		root := newMachine(t)
		t.Chdir(t.TempDir())
		for _, folder := range []string{
			".", "lib", "tensorflow", "tfrepl/tensorflow/lib", ".cache/tfrepl/tensorflow/lib",
			"lib/python3.12/site-packages/tensorflow", ".venv/lib/python3.12/site-packages/tensorflow",
			".local/lib/python3.12/site-packages/tensorflow",
		} {
			put(t, folder+"/libtensorflow.so.2", "")
		}
		for _, program := range []string{"python3", "micromamba", "bin/python3", "bin/micromamba", ".venv/bin/python3"} {
			putScript(t, program, "touch "+root+"/launched")
		}
		for _, variable := range []string{
			"PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH",
		} {
			t.Setenv(variable, entries)
		}
		t.Setenv("MAMBA_EXE", "./micromamba")
		for _, variable := range []string{"", "HOME", "XDG_CACHE_HOME"} {
			if variable != "" {
				t.Setenv(variable, ".")
			}
			if library, err := Setup(t.Context(), io.Discard); err == nil || isFile(root+"/launched") {
				t.Errorf("with the entries %q and a relative %q, used %v or ran a program", entries, variable, library)
			}
		}
	}
}

func TestAWrongVariableIsNotPassedOver(t *testing.T) {
	root := newMachine(t)
	t.Chdir(filepath.Dir(put(t, root+"/usr/lib/libtensorflow.so.2", "")))
	for path, complaint := range map[string]string{
		native("libtensorflow.so.2"): "absolute", root + "/absent.so": "not a library file", root: "not a library file",
	} {
		t.Setenv(Variable, path)
		_, err := Setup(t.Context(), io.Discard)
		testenv.WantError(t, err, Variable, path, complaint, "tfrepl setup")
	}
}

func TestSetupAsksPythonOnceAndRemembers(t *testing.T) {
	root := newMachine(t)
	want := Library{put(t, root+"/hidden/tensorflow/libtensorflow_cc.so.2", ""), FromPython}
	putScript(t, root+"/python/bin/python3", "pwd >>"+root+"/launches; echo "+root+"/hidden/tensorflow")
	if got, err := Setup(t.Context(), io.Discard); got != want {
		t.Fatalf("set up %v (%v), want %v", got, err, want)
	}
	if got, err := Find(); got != want {
		t.Errorf("then found %v (%v)", got, err)
	}
	if launches, _ := os.ReadFile(root + "/launches"); string(launches) != "/\n" {
		t.Errorf("Python ran in %q, want once in /", launches)
	}
}

func TestUnloadableSaysWhatToDo(t *testing.T) {
	cause := errors.New("invalid ELF header")
	for source, advice := range map[string]string{
		FromVariable: "unset it", FromCache: "delete /cache/tensorflow and", FromPython: "tfrepl setup --install",
	} {
		library := Library{"/cache/tensorflow/lib/libtensorflow.so.2", source}
		testenv.WantError(t, library.Unloadable(cause), library.Path, source, cause.Error(), advice)
	}
}

func BenchmarkFind(b *testing.B) {
	b.Setenv(Variable, "")
	for b.Loop() {
		_, _ = Find()
	}
}
