package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// tarball packs a library, laid out like Google's, and any further members.
func tarball(t *testing.T, more ...tar.Header) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	for _, header := range append([]tar.Header{
		{Typeflag: tar.TypeDir, Name: "./lib/", Mode: 0o555},
		{Typeflag: tar.TypeSymlink, Name: native("./lib/libtensorflow.so.2"), Linkname: "real"},
		{Typeflag: tar.TypeReg, Name: "./lib/real", Mode: 0o555, Size: 4},
	}, more...) {
		testenv.Must(t, w.WriteHeader(&header))
		_, err := w.Write([]byte("code")[:header.Size])
		testenv.Must(t, err)
	}
	testenv.Must(t, errors.Join(w.Close(), compressor.Close()))
	return packed.Bytes()
}

// serve pins the checksum of content, and lets answer decide what is really sent.
func serve(t *testing.T, content []byte, answer func(http.ResponseWriter, *http.Request)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	archives[platform] = download{server.URL, fmt.Sprintf("%x", sha256.Sum256(content))}
}

func send(content []byte) func(http.ResponseWriter, *http.Request) {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(content)
		w.(http.Flusher).Flush()
	}
}

func wantInstalled(t *testing.T, library Library, err error) {
	t.Helper()
	found, _ := Find()
	content, _ := os.ReadFile(library.Path)
	if err != nil || found != library || library.Source != FromCache ||
		string(content) != "code" {
		t.Errorf("installed %v (%v) holding %q, and then found %v", library, err, content, found)
	}
}

func wantInCache(t *testing.T, count int) {
	t.Helper()
	cache, err := cacheDir()
	testenv.Must(t, err)
	if entries := children(cache, installedLink); len(entries) != count {
		t.Errorf("the cache holds %v, want %d entries", entries, count)
	}
}

func TestInstallFromArchive(t *testing.T) {
	newMachine(t)
	content := tarball(t)
	serve(t, content, send(content))
	var progress strings.Builder
	library, err := Setup(t.Context(), &progress)
	wantInstalled(t, library, err)
	if !strings.Contains(progress.String(), "####] 100%") {
		t.Errorf("the progress was %q", progress.String())
	}
}

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	content := tarball(t)
	for complaint, answer := range map[string]func(http.ResponseWriter, *http.Request){
		"SHA-256":         send(make([]byte, len(content))),
		"cut off":         send(content[:50]),
		"404":             http.NotFound,
		"nothing arrived": func(w http.ResponseWriter, r *http.Request) { send(content[:50])(w, r); <-r.Context().Done() },
	} {
		newMachine(t)
		patience = time.Minute
		if complaint == "nothing arrived" {
			patience = 100 * time.Millisecond
		}
		serve(t, content, answer)
		_, err := Install(t.Context(), io.Discard)
		testenv.WantError(t, err, complaint, "tfrepl setup")
		wantInCache(t, 0)
	}
}

func TestAnArchiveCannotWriteOutsideItsFolder(t *testing.T) {
	for _, member := range []tar.Header{
		{Typeflag: tar.TypeReg, Name: "../escaped"},
		{Typeflag: tar.TypeReg, Name: filepath.Join(t.TempDir(), "escaped")},
		{Typeflag: tar.TypeSymlink, Name: "escaped", Linkname: "../.."},
		{Typeflag: tar.TypeLink, Name: "escaped", Linkname: "../setup.lock"},
	} {
		newMachine(t)
		content := tarball(t, member)
		serve(t, content, send(content))
		_, err := Install(t.Context(), io.Discard)
		testenv.WantError(t, err, "escaped")
		wantInCache(t, 0)
		if cache, _ := cacheDir(); isFile(cache+"/escaped") || isFile(member.Name) {
			t.Errorf("%q was written", member.Name)
		}
	}
}

func TestSetupsAtOnceInstallOnce(t *testing.T) {
	newMachine(t)
	content := tarball(t)
	var downloads atomic.Int32
	serve(t, content, func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		time.Sleep(100 * time.Millisecond)
		send(content)(w, r)
	})
	var setups sync.WaitGroup
	for range 4 {
		setups.Go(func() {
			library, err := Setup(t.Context(), io.Discard)
			wantInstalled(t, library, err)
		})
	}
	setups.Wait()
	if downloads.Load() != 1 {
		t.Errorf("downloaded %d times", downloads.Load())
	}
}

// fakeConda makes the library in the folder that it is given, and then runs more.
func fakeConda(t *testing.T, path, more string) {
	putScript(t, path, `mkdir -p "$5/lib" && printf code >"$5/lib/`+native("libtensorflow.so.2")+`"; `+more)
}

func TestInstallFromConda(t *testing.T) {
	for _, client := range []string{"python/bin/micromamba", "python/bin/mamba", "python/bin/conda", "off-path/conda"} {
		root := newMachine(t)
		t.Setenv("CONDA_EXE", root+"/off-path/conda")
		fakeConda(t, root+"/"+client, `echo "$@" >`+root+"/arguments")
		library, err := Setup(t.Context(), io.Discard)
		wantInstalled(t, library, err)
		arguments, _ := os.ReadFile(root + "/arguments")
		if !bytes.Contains(arguments, []byte("--channel conda-forge libtensorflow=")) {
			t.Errorf("%s was given %q", client, arguments)
		}
	}
}

func TestAFailedCondaLeavesNothing(t *testing.T) {
	root := newMachine(t)
	fakeConda(t, root+"/python/bin/micromamba", "echo No space left on device >&2; exit 1")
	_, err := Setup(t.Context(), io.Discard)
	testenv.WantError(t, err, "micromamba failed", "No space left on device", "tfrepl setup")
	wantInCache(t, 0)
}

func TestAnUnfinishedInstallIsNeitherFoundNorKept(t *testing.T) {
	root := newMachine(t)
	fakeConda(t, root+"/python/bin/micromamba", "touch "+root+"/started; sleep 60")
	ctx, interrupt := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		_, err := Install(ctx, io.Discard)
		done <- err
	}()
	for !isFile(root+"/started") && len(done) == 0 {
		time.Sleep(time.Millisecond)
	}
	if library, err := Find(); err == nil {
		t.Errorf("found the unfinished %v", library)
	}
	interrupt()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("the interrupt gave %v", err)
	}
	wantInCache(t, 0)
}

func TestWhatAKilledSetupLeftIsClearedAway(t *testing.T) {
	root := newMachine(t)
	cache, err := cacheDir()
	testenv.Must(t, err)
	put(t, cache+"/"+installedLink+"-killed/lib/libtensorflow.so.2", "half")
	testenv.Must(t, os.Symlink("deleted", filepath.Join(cache, installedLink)))
	fakeConda(t, root+"/python/bin/micromamba", "")
	library, err := Setup(t.Context(), io.Discard)
	wantInstalled(t, library, err)
	wantInCache(t, 2)
}

func TestTheArchiveServesWhereCondaHasNoPackage(t *testing.T) {
	root := newMachine(t)
	fakeConda(t, root+"/python/bin/micromamba", "echo nothing provides libtensorflow >&2; exit 1")
	content := tarball(t)
	serve(t, content, send(content))
	library, err := Setup(t.Context(), io.Discard)
	wantInstalled(t, library, err)
	wantInCache(t, 2)
}

func TestKerasIsInstalledOnlyWhereNoPythonHasIt(t *testing.T) {
	// The stand-ins make a Python that answers yes to everything.
	for client, script := range map[string]string{
		"micromamba": `mkdir -p "$5/bin" && ln -s "$(which true)" "$5/bin/python"`,
		"python3":    `[ "$2" = venv ] && mkdir -p "$3/bin" && ln -s "$(which true)" "$3/bin/python"`,
	} {
		root := newMachine(t)
		_, err := SetupKeras(t.Context(), io.Discard)
		testenv.WantError(t, err, "no micromamba", "no python3")
		putScript(t, root+"/python/bin/"+client, script)
		for _, want := range []int{1, 0} {
			var progress strings.Builder
			python, err := SetupKeras(t.Context(), &progress)
			if err != nil || python != Pythons()[0] || strings.Count(progress.String(), "Installing Keras") != want {
				t.Errorf("%s gave %s, %v, and said %q", client, python, err, progress.String())
			}
		}
	}
	t.Setenv(PythonVariable, testenv.Python(t))
	if python, err := SetupKeras(t.Context(), io.Discard); err != nil || python != testenv.Python(t) {
		t.Errorf("got %s, %v", python, err)
	}
	t.Setenv(PythonVariable, "python3")
	_, err := SetupKeras(t.Context(), io.Discard)
	testenv.WantError(t, err, PythonVariable, "absolute")
}
