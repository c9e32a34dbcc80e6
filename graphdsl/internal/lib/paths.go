package lib

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// pathParams are the names that builtins give to a parameter that is a path.
var pathParams = []string{"path", "filename", "pattern", "prefix", "checkpoint"}

// Unpack is [interp.Call.Unpack], and also expands the ~ of each path.
func (c Call) Unpack(targets ...any) (err error) {
	err = c.Call.Unpack(targets...)
	for i := 0; i < len(targets) && err == nil; i++ {
		if path, ok := targets[i].(*string); ok && slices.Contains(pathParams, c.Param(i)) {
			*path, err = ExpandHome(*path)
		}
	}
	return err
}

// ExpandHome replaces a first part that is ~ with the home folder.
func ExpandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", interp.Errorf("cannot tell where %s is: %w", path, err)
	}
	return home + path[1:], nil
}

// TempDirs is the folders that temp_dir has made. It is safe for concurrent use.
type TempDirs struct {
	mu   sync.Mutex
	made []string
}

// Make makes a folder that [State.Close] removes.
func (d *TempDirs) Make() (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	dir, err := os.MkdirTemp("", "tfrepl-")
	if err == nil {
		d.made = append(d.made, dir)
	}
	return dir, err
}

func (d *TempDirs) removeAll() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, dir := range d.made {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	d.made = nil
	return err
}
