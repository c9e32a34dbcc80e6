package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

func folderWith(name, content string) func(string) error {
	return func(dir string) error { return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666) }
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.20q (%v), want %q", path, got, err, want)
	}
}

func wantNames(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testenv.Must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func wantMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	testenv.Must(t, err)
	if info.Mode().Perm() != want {
		t.Errorf("%s has mode %v, want %v", path, info.Mode().Perm(), want)
	}
}

func TestPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	testenv.Must(t, Write("file", text("old")))
	testenv.Must(t, WriteDir("dir/", folderWith("a", "old")))
	wantMode(t, "file", 0o640)
	wantMode(t, "dir", 0o750)

	testenv.Must(t, errors.Join(os.Chmod("file", 0o606), os.Chmod("dir", 0o707)))
	testenv.Must(t, Write("file", text("new")))
	testenv.Must(t, WriteDir("dir", folderWith("b", "new")))
	wantMode(t, "file", 0o606)
	wantMode(t, "dir", 0o707)
	wantContent(t, "file", "new")
	wantNames(t, "dir", "b")
	wantNames(t, ".", "dir file")
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Must(t, errors.Join(os.MkdirAll("real/inner", 0o777), os.Symlink("real/inner", "shortcut"),
		os.Symlink("../target", "real/inner/link"), os.Symlink("shortcut/link", "first"), os.Symlink("loop", "loop")))
	for _, content := range []string{"made through a dangling link", "replaced"} {
		testenv.Must(t, Write("first", text(content)))
		wantContent(t, "real/target", content)
	}
	testenv.Must(t, WriteDir("shortcut", folderWith("a", "new")))
	wantContent(t, "real/inner/a", "new")
	if err := Write("loop", text("")); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop of links gave %v", err)
	}
}

func TestAPipeIsWrittenToAndNotReplaced(t *testing.T) {
	r, w, err := os.Pipe()
	testenv.Must(t, err)
	defer r.Close()
	testenv.Must(t, Write(fmt.Sprintf("/dev/fd/%d", w.Fd()), text("through")))
	testenv.Must(t, w.Close())
	if got, _ := io.ReadAll(r); string(got) != "through" {
		t.Errorf("the pipe carried %q", got)
	}
}

func TestErrorsNameTheUsersPath(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Must(t, errors.Join(os.Mkdir("dir", 0o777), Write("file", text("kept"))))
	for want, err := range map[string]error{
		"cannot write absent/x: no such file or directory": Write("absent/x", text("")),
		"cannot write dir: is a directory":                 Write("dir", text("")),
		"cannot write file: not a directory":               WriteDir("file", folderWith("a", "")),
		"cannot write .: ":                                 WriteDir(".", folderWith("a", "")),
		"cannot write : ":                                  WriteDir("", folderWith("a", "")),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	wantNames(t, ".", "dir file")
}

// A limit on the size of files makes writes fail part of the way through, as a full disk does.
func TestAFullDiskKeepsTheOldContent(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Must(t, errors.Join(Write("file", text("old")), WriteDir("dir", folderWith("a", "old"))))
	var usual syscall.Rlimit
	testenv.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	const room = 1 << 20
	testenv.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: usual.Max}))
	defer func() { testenv.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()

	tooMuch := strings.Repeat("x", room+1)
	onlyTheFlushFails := func(w io.Writer) error { return errors.Join(text(tooMuch[1:])(w), text("x")(w)) }
	for _, err := range []error{
		Write("file", text(tooMuch)), Write("file", onlyTheFlushFails), Write("new", text(tooMuch)),
		WriteDir("dir", folderWith("a", tooMuch)),
	} {
		if !errors.Is(err, syscall.EFBIG) {
			t.Errorf("got %v, want the system's refusal", err)
		}
	}
	wantContent(t, "file", "old")
	wantContent(t, "dir/a", "old")
	wantNames(t, ".", "dir file")
}

func TestAKillKeepsTheOldContent(t *testing.T) {
	if os.Getenv("ATOMICFILE_VICTIM") != "" {
		t.Fatal(WriteDir("dir", func(dir string) error {
			testenv.Must(t, folderWith("a", "half")(dir))
			return Write("file", func(w io.Writer) error {
				testenv.Must(t, text(strings.Repeat("x", 1<<20))(w))
				fmt.Println("half written")
				_, err := io.ReadAll(os.Stdin)
				return errors.Join(err, errors.New("not killed"))
			})
		}))
	}
	self, err := os.Executable()
	testenv.Must(t, err)
	t.Chdir(t.TempDir())
	testenv.Must(t, errors.Join(Write("file", text("old")), WriteDir("dir", folderWith("a", "old"))))
	victim := exec.Command(self, "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "ATOMICFILE_VICTIM=1")
	_, err = victim.StdinPipe()
	testenv.Must(t, err)
	output, err := victim.StdoutPipe()
	testenv.Must(t, errors.Join(err, victim.Start()))
	line, _ := bufio.NewReader(output).ReadString('\n')
	testenv.Must(t, victim.Process.Kill())
	if err := victim.Wait(); err == nil || line != "half written\n" {
		t.Fatalf("the writer said %q and ended with %v", line, err)
	}
	wantContent(t, "file", "old")
	wantContent(t, "dir/a", "old")
}

func TestAFolderIsNeverAbsentWhileReplaced(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "model")
	testenv.Must(t, WriteDir(dir, folderWith("a", "")))
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 50 && err == nil; i++ {
			err = WriteDir(dir, folderWith("a", ""))
		}
		done <- err
	}()
	var absent error
	for len(done) == 0 && absent == nil {
		_, absent = os.Stat(dir)
	}
	testenv.Must(t, errors.Join(absent, <-done))
}

func TestReplacingInTwoSteps(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Must(t, errors.Join(WriteDir("dir", folderWith("a", "old")), WriteDir("next", folderWith("b", "new"))))
	if replaceInTwoSteps("absent", "dir") == nil {
		t.Error("replaced a folder with one that does not exist")
	}
	wantContent(t, "dir/a", "old")
	testenv.Must(t, replaceInTwoSteps("next", "dir"))
	wantContent(t, "dir/b", "new")
	wantNames(t, ".", "dir")
}
