package modelpath

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

// inNewFolder gives the test a working directory and a cache of its own, and gives the cache's folder of models.
func inNewFolder(t *testing.T) string {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	cache, err := install.MakeCache()
	testenv.Must(t, err)
	return filepath.Join(cache, "models")
}

// pack writes model.zip and model.tar.gz. Each file holds its own name, and "a -> b" is a link.
func pack(t *testing.T, names ...string) {
	var zipped, tarred bytes.Buffer
	compressor := gzip.NewWriter(&tarred)
	z, w := zip.NewWriter(&zipped), tar.NewWriter(compressor)
	for _, name := range names {
		header, content := &tar.Header{Name: name, Size: int64(len(name))}, name
		entry := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if link, target, ok := strings.Cut(name, " -> "); ok {
			header, entry.Name, content = &tar.Header{
				Typeflag: tar.TypeSymlink,
				Name:     link,
				Linkname: target,
			}, link, target
			entry.SetMode(fs.ModeSymlink)
		}
		file, err := z.CreateHeader(entry)
		testenv.Must(t, errors.Join(err, w.WriteHeader(header)))
		_, errZip := file.Write([]byte(content))
		_, errTar := w.Write([]byte(content)[:header.Size])
		testenv.Must(t, errors.Join(errZip, errTar))
	}
	testenv.Must(t, errors.Join(z.Close(), w.Close(), compressor.Close()))
	testenv.Must(
		t,
		errors.Join(os.WriteFile("model.zip", zipped.Bytes(), 0o600),
			os.WriteFile("model.tar.gz", tarred.Bytes(), 0o600)),
	)
}

var archives = []string{"model.zip", "model.tar.gz"}

func TestTheModelInAnArchiveIsFound(t *testing.T) {
	inNewFolder(t)
	for want, others := range map[string][]string{
		"./saved_model.pb":                 {"./variables/variables.index", "fingerprint.pb"},
		"zoo/saved_model/saved_model.pb":   {"zoo/frozen.pb", "zoo/model.ckpt.meta", "__MACOSX/zoo/saved_model.pb"},
		"serving/010/saved_model.pb":       {"serving/9/saved_model.pb", "serving/010/assets -> ../9/assets", "serving/9/assets/words"},
		`windows\model\saved_model.pbtxt`:  {`windows\README.txt`},
		"frozen.pb":                        {"._frozen.pb", "labels.pbtxt", "model.weights.h5"},
		"a folder with spaces/model.index": nil,
	} {
		pack(t, append(others, want)...)
		for _, archive := range archives {
			path, err := Local(t.Context(), archive, false)
			if isFolder(path) {
				path = filepath.Join(path, "saved_model"+filepath.Ext(want))
			}
			if got, _ := os.ReadFile(path); err != nil || string(got) != want {
				t.Errorf("%s gives %s, %v; want %s", archive, got, err, want)
			}
		}
	}
	for complaint, names := range map[string][]string{"holds 2 models": {"a/saved_model.pb", "b/saved_model.pb"}, "holds no SavedModel": {"notes.txt"}} {
		pack(t, names...)
		_, err := Local(t.Context(), "model.zip", false)
		testenv.WantError(t, err, "model.zip", complaint)
	}
}

func TestPackedDataIsLeftToItsReader(t *testing.T) {
	inNewFolder(t)
	pack(t, "x.npy", "y.npy")
	var records bytes.Buffer
	w := gzip.NewWriter(&records)
	_, err := w.Write(bytes.Repeat([]byte("record"), 200))
	testenv.Must(t, errors.Join(err, w.Close(), os.WriteFile("data.gz", records.Bytes(), 0o600)))
	for _, path := range []string{"model.zip", "data.gz"} {
		if got, err := Local(t.Context(), path, false); got != path {
			t.Errorf("%s gives %s, %v", path, got, err)
		}
	}
}

func TestNothingLeavesAnArchivesFolder(t *testing.T) {
	models := inNewFolder(t)
	for _, names := range [][]string{
		{"../escaped"}, {`a\..\..\escaped`}, {filepath.Join(models, "escaped")}, {"escaped -> " + models}, {"escaped -> ../absent"},
		{"up -> ..", "up/escaped"}, {"escaped -> here/..", "here -> ."},
	} {
		pack(t, append(names, "saved_model.pb")...)
		for _, archive := range archives {
			_, err := Local(t.Context(), archive, false)
			testenv.WantError(t, err, "escaped")
			if left, _ := os.ReadDir(models); len(left) > 0 {
				t.Fatalf("%s of %v left %v", archive, names, left)
			}
		}
	}
}

func TestAnArchiveThatIsTooLargeOrCutOffIsRefused(t *testing.T) {
	inNewFolder(t)
	var zipped, tarred bytes.Buffer
	z := zip.NewWriter(&zipped)
	_, err := z.CreateRaw(&zip.FileHeader{Name: "zeros", UncompressedSize64: 2 << 30})
	testenv.Must(t,
		errors.Join(err, z.Close(), tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "zeros", Size: 2 << 30})))
	for _, content := range [][]byte{zipped.Bytes(), tarred.Bytes()} {
		testenv.Must(t, os.WriteFile("large", content, 0o600))
		_, err := Local(t.Context(), "large", false)
		testenv.WantError(t, err, "limit of 1.0 GiB")
	}
	pack(t, "saved_model.pb")
	for _, archive := range archives {
		info, err := os.Stat(archive)
		testenv.Must(t, errors.Join(err, os.Truncate(archive, info.Size()-5)))
		_, err = Local(t.Context(), archive, false)
		testenv.WantError(t, err, "cut off")
	}
}

func TestTheCacheKeepsWhatIsInUse(t *testing.T) {
	inNewFolder(t)
	open := func(name string) string {
		pack(t, "saved_model.pb", name)
		path, err := Local(t.Context(), "model.zip", false)
		testenv.Must(t, err)
		return path
	}
	used, unused := open("used"), open("unused")
	long := time.Now().Add(-2 * keptFor)
	testenv.Must(t, errors.Join(os.Chtimes(used, long, long), os.Chtimes(unused, long, long)))
	if open("used") != used || open("new") == used || !isFolder(used) || isFolder(unused) {
		t.Error("the cache must go by content, and drop only what is not used")
	}
}

func TestAServingFolderGivesItsHighestVersion(t *testing.T) {
	inNewFolder(t)
	for _, folder := range []string{"s/9/saved_model.pb", "s/10/saved_model.pb", "s/tmp", "late/1/saved_model.pb", "late/2", "logs/1"} {
		testenv.Must(t, os.MkdirAll(folder, 0o700))
	}
	for path, want := range map[string]string{"s": "s/10", "s/9": "s/9", "late": "late/2", "logs": "logs", "absent": "absent"} {
		if got, err := Local(t.Context(), path, false); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", path, got, err, want)
		}
	}
}

// withKerasFiles works in a folder that has write.py's files, and a copy of the module of their own layer.
func withKerasFiles(t *testing.T) (tfrepl, testdata string) {
	tfrepl = testenv.Binary(t, "tfrepl")
	testdata = filepath.Join(testenv.Root(), "session", "format", "modelpath", "testdata")
	library, err := install.Find()
	testenv.Must(t, err)
	inNewFolder(t)
	modules := t.TempDir()
	testenv.Must(t, os.CopyFS(modules, os.DirFS(testdata)))
	t.Setenv(install.Variable, library.Path)
	t.Setenv(install.PythonVariable, testenv.Python(t))
	t.Setenv("PYTHONPATH", modules)
	testenv.Must(t, install.Run(exec.Command(testenv.Python(t), "-B", filepath.Join(modules, "write.py"))))
	return tfrepl, testdata
}

func TestKerasFiles(t *testing.T) {
	tfrepl, testdata := withKerasFiles(t)
	testenv.Must(t, os.Link("only.weights.h5", "renamed.h5"))
	testenv.Must(t, install.Run(exec.Command(tfrepl, filepath.Join(testdata, "keras.tfs"))))

	t.Run("an edit to a layer's module is followed", func(t *testing.T) {
		module := filepath.Join(os.Getenv("PYTHONPATH"), "house_layers.py")
		code, err := os.ReadFile(module)
		testenv.Must(t, err)
		testenv.Must(t, os.WriteFile(module, bytes.Replace(code, []byte("x * 2"), []byte("x * 4"), 1), 0o600))
		const check = `assert_close(load_model("foreign.keras", trust=True)(load("x.npy")).values()[0],
			2 * load("foreign.keras.npy"), atol=1e-6)`
		testenv.Must(t, install.Run(exec.Command(tfrepl, "-e", check)))
	})
	t.Run("Keras 3 never reads a file of Keras 2", func(t *testing.T) {
		t.Setenv("HOME", t.TempDir())
		t.Setenv("PYTHONPATH", t.TempDir())
		hide := []byte("import sys\nsys.modules['tf_keras'] = None\n")
		testenv.Must(t, os.WriteFile(filepath.Join(os.Getenv("PYTHONPATH"), "sitecustomize.py"), hide, 0o600))
		_, err := Local(t.Context(), "old.h5", false)
		testenv.WantError(t, err, "from Keras 2", "tf-keras", "tfrepl setup --keras")
	})
	t.Run("what was converted needs no Python", func(t *testing.T) {
		t.Setenv(install.PythonVariable, "/absent")
		_, err := Local(t.Context(), "plain.keras", false)
		testenv.Must(t, err)
		_, err = Local(t.Context(), "lambda.keras", true)
		testenv.WantError(t, err, "tfrepl setup --keras")
	})
}
