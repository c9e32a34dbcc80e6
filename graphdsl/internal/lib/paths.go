package lib

import (
	"os"
	"slices"
	"strings"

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
