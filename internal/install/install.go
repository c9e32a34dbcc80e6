package install

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A library is installed into a folder of its own, since a conda environment cannot be
// moved. It exists for [Find] only once installedLink points there.
const (
	installedLink = "tensorflow"
	folderPrefix  = "tensorflow-"
)

// Setup gives the library that [Find] will find from now on, and installs one if there is
// none. Unlike Find, it may ask Python.
func Setup(ctx context.Context, progress io.Writer) (Library, error) {
	if library, err := Find(); !errors.Is(err, ErrNotFound) {
		return library, err
	}
	cache, err := makeCache()
	if err != nil {
		return Library{}, err
	}
	if err := askPython(ctx, cache); err != nil {
		return Library{}, err
	}
	if library, err := Find(); err == nil {
		return library, nil
	}
	return Install(ctx, progress)
}

// Install puts a library into the cache, unless one is there. It uses conda-forge where
// there is micromamba, mamba or conda, and otherwise Google's archive.
func Install(ctx context.Context, progress io.Writer) (Library, error) {
	cache, err := makeCache()
	if err != nil {
		return Library{}, err
	}
	lock, err := lockCache(ctx, cache, progress)
	if err != nil {
		return Library{}, err
	}
	defer lock.Close()

	if libraryIn(cacheFolders()...) == "" {
		if err := installInto(ctx, cache, lock, progress); err != nil {
			if ctx.Err() != nil {
				return Library{}, ctx.Err()
			}
			return Library{}, fmt.Errorf("cannot install TensorFlow: %w\nrun `tfrepl setup` again, or set %s to a library file",
				err, Variable)
		}
	}
	return Library{libraryIn(cacheFolders()...), FromCache}, nil
}

func installInto(ctx context.Context, cache string, lock *os.File, progress io.Writer) (err error) {
	// Whatever is here was left by a setup that was killed, or has lost its library.
	for _, leftover := range children(cache, installedLink) {
		if err := os.RemoveAll(leftover); err != nil {
			return err
		}
	}
	folder := filepath.Join(cache, folderPrefix+rand.Text()[:8])
	defer func() {
		if err != nil {
			_ = os.RemoveAll(folder)
		}
	}()
	if conda := findConda(); conda != "" {
		err = installFromConda(ctx, conda, folder, lock, progress)
	} else {
		err = installFromArchive(ctx, folder, progress)
	}
	if err != nil {
		return err
	}
	if libraryIn(filepath.Join(folder, "lib")) == "" {
		return errors.New("what was installed holds no TensorFlow library")
	}
	return os.Symlink(filepath.Base(folder), filepath.Join(cache, installedLink))
}

func makeCache() (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", fmt.Errorf("cannot make the cache folder: %w\nset XDG_CACHE_HOME to a folder that you can write to", err)
	}
	return cache, nil
}

// lockCache waits for any other setup. The lock lasts until every copy of the file is closed.
func lockCache(ctx context.Context, cache string, progress io.Writer) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(cache, "setup.lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for first := true; ctx.Err() == nil; first = false {
		if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return lock, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", lock.Name(), err), lock.Close())
		}
		if first {
			fmt.Fprintln(progress, "Waiting for another setup to finish.")
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil, errors.Join(ctx.Err(), lock.Close())
}
