package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// WriteDir makes the folder at path from what write puts into tempDir. A folder that is
// already there is deleted with all it holds, so the caller must check that it may be.
func WriteDir(path string, write func(tempDir string) error) error {
	return describe(path, replaceDir(strings.TrimRight(path, "/"), write))
}

func replaceDir(path string, write func(string) error) error {
	old, err := existing(path)
	if err != nil {
		return err
	}
	if old != nil && !old.IsDir() {
		return syscall.ENOTDIR
	}
	path, err = followLinks(path)
	if err != nil {
		return err
	}
	if name := filepath.Base(path); name == "." || name == ".." {
		return syscall.EBUSY
	}
	temp := tempBeside(path)
	if err := os.Mkdir(temp, permissions(old, 0o777)); err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := write(temp); err != nil {
		return err
	}
	if old == nil {
		return os.Rename(temp, path)
	}
	if err := cmp.Or(syncTree(temp), inherit(temp, old)); err != nil {
		return err
	}
	err = exchange(temp, path)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return replaceInTwoSteps(temp, path)
	}
	return err
}

// replaceInTwoSteps serves file systems that cannot exchange two names. A kill between
// the steps leaves the old folder whole, beside path.
func replaceInTwoSteps(temp, path string) error {
	aside := path + strings.TrimSuffix(filepath.Base(temp), ".tmp") + ".old"
	if err := os.Rename(path, aside); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return errors.Join(err, os.Rename(aside, path))
	}
	return os.RemoveAll(aside)
}

func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return cmp.Or(file.Sync(), file.Close())
	})
}
