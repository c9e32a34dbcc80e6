package install

import (
	"cmp"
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

// installedLink is the name in the cache of the library's folder.
const installedLink = "tensorflow"

// Setup gives the library that [Find] will find from now on, and installs one if there is
// none. Unlike Find, it may ask Python.
func Setup(ctx context.Context, progress io.Writer) (Library, error) {
	if library, err := Find(); !errors.Is(err, ErrNotFound) {
		return library, err
	}
	cache, err := MakeCache()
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

// Install puts a library into the cache, unless one is there. It uses conda-forge if it can,
// and otherwise Google's archive.
func Install(ctx context.Context, progress io.Writer) (Library, error) {
	j, err := startJob(ctx, "TensorFlow", progress)
	if err != nil {
		return Library{}, err
	}
	defer j.lock.Close()
	isWhole := func(folder string) bool { return libraryIn(filepath.Join(folder, "lib")) != "" }
	err = j.install(ctx, installedLink, isWhole, j.fromConda("650 MB", "libtensorflow=2.19.1=cpu*"), j.fromArchive)
	if err != nil {
		return Library{}, cmp.Or(ctx.Err(),
			fmt.Errorf("%w\nrun `tfrepl setup` again, or set %s to a library file", err, Variable))
	}
	return Library{libraryIn(cacheFolders()...), FromCache}, nil
}

// job is one installation. It holds the cache's lock.
type job struct {
	what, cache string
	lock        *os.File
	progress    io.Writer
}

// way installs into a folder that does not exist yet.
type way func(ctx context.Context, folder string) error

func startJob(ctx context.Context, what string, progress io.Writer) (job, error) {
	cache, err := MakeCache()
	if err != nil {
		return job{}, err
	}
	lock, err := lockCache(ctx, cache, progress)
	return job{what, cache, lock, progress}, err
}

// install tries each way in turn, unless the cache has a whole installation under the name link. That
// goes into a folder of its own, since an environment cannot be moved, and exists once the link points there.
func (j job) install(ctx context.Context, link string, isWhole func(folder string) bool, ways ...way) error {
	if isWhole(filepath.Join(j.cache, link)) {
		return nil
	}
	// Whatever is here was left by a setup that was killed, or has lost files.
	for _, leftover := range children(j.cache, link) {
		if err := os.RemoveAll(leftover); err != nil {
			return err
		}
	}
	var failures error
	for _, install := range ways {
		folder := filepath.Join(j.cache, link+"-"+rand.Text()[:8])
		err := install(ctx, folder)
		if err == nil && isWhole(folder) {
			return os.Symlink(filepath.Base(folder), filepath.Join(j.cache, link))
		}
		failures = errors.Join(failures, cmp.Or(err, errors.New("what was installed is not complete")),
			os.RemoveAll(folder))
		if ctx.Err() != nil {
			break
		}
	}
	return fmt.Errorf("cannot install %s: %w", j.what, failures)
}

// MakeCache gives tfrepl's folder under the user's cache folder.
func MakeCache() (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", fmt.Errorf("cannot make the cache folder: %w\nset XDG_CACHE_HOME to a folder that you can write to",
			err)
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
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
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
