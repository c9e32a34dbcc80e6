// Package atomicfile replaces files and folders whole or not at all: after an error, a
// full disk or a kill, what was there before is still there.
//
// A replacement keeps the old permissions and is written through symbolic links. It is
// flushed to the disk before it displaces anything; a file that is new has nothing to
// lose and does not wait for the disk.
//
// The renameio library does only the rename: it has no folders, replaces a link or a device
// with a plain file, and always waits for the disk.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const tempPrefix = ".tfrepl-"

// Write makes the file at path from what write puts into its buffered writer.
// A device or a pipe, such as /dev/stdout, is simply written to.
func Write(path string, write func(io.Writer) error) error {
	return WriteChecked(path, write, func(string) error { return nil })
}

// WriteChecked is [Write], but lets check read the new file, and refuse it, before it is put in place.
func WriteChecked(path string, write func(io.Writer) error, check func(temp string) error) error {
	return describe(path, replaceFile(path, write, check))
}

func replaceFile(path string, write func(io.Writer) error, check func(string) error) error {
	old, err := existing(path)
	if err != nil {
		return err
	}
	if old != nil && !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(fill(file, write), file.Close())
	}
	path, err = followLinks(path)
	if err != nil {
		return err
	}
	temp := tempBeside(path)
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions(old, 0o666))
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	defer file.Close()
	if err := fill(file, write); err != nil {
		return err
	}
	if err := check(temp); err != nil {
		return err
	}
	if old != nil {
		if err := cmp.Or(inherit(temp, old), file.Sync()); err != nil {
			return err
		}
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// existing describes what is at path, or gives nil. Renaming would get past a missing
// write permission, so that is checked here.
func existing(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && path != "" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return info, unix.Access(path, unix.W_OK)
}

// followLinks gives the path that a write would reach, which need not exist yet.
// The caller's Stat has ruled out a loop.
func followLinks(path string) (string, error) {
	for {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		target, _ := os.Readlink(path)
		switch {
		case target == "":
			return path, nil
		case filepath.IsAbs(target):
			path = target
		default:
			path = dir + "/" + target // Join would cancel a ".." against a link
		}
	}
}

func tempBeside(path string) string {
	return filepath.Join(filepath.Dir(path), tempPrefix+rand.Text()[:12]+".tmp")
}

// permissions keeps a replacement private until it inherits those of the old file.
func permissions(old fs.FileInfo, usual fs.FileMode) fs.FileMode {
	if old != nil {
		return usual & 0o700
	}
	return usual
}

func inherit(path string, old fs.FileInfo) error {
	if owner, ok := old.Sys().(*syscall.Stat_t); ok {
		// Only root can keep the owner, and only a member the group.
		_ = os.Chown(path, -1, int(owner.Gid))
		_ = os.Chown(path, int(owner.Uid), -1)
	}
	return os.Chmod(path, old.Mode())
}

// describe words a failure of the system in terms of path, not of a temporary name.
// The caller's own errors pass unchanged.
func describe(path string, err error) error {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return err
	}
	if errno == syscall.ENOENT {
		return fmt.Errorf("cannot write %s: %w (its folder must exist)", path, errno)
	}
	return fmt.Errorf("cannot write %s: %w", path, errno)
}
