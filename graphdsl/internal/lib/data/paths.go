package data

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/glob"
)

var pathBuiltins = lib.Group("files", []lib.Builtin{{
	Name: "glob", Effect: lib.UsesFiles, Params: "pattern", Fn: globBuiltin,
	Doc: "The paths that match a pattern, sorted.\n" +
		"* is any part of a name, ? one character, [a-c] one of several, and ** any depth of folders. None matches a leading dot.",
	Example: "save(\"a.npy\", [1])\nglob(\"**/*.npy\")",
}, {
	Name: "exists", Effect: lib.UsesFiles, Params: "path", Fn: exists,
	Doc:     "Whether there is a file or folder at the path.",
	Example: `exists("labels.txt")`,
}, {
	Name: "getenv", Effect: lib.Pure, Params: "name, default=None", Fn: getenv,
	Doc:     "The value of an environment variable, or the default if it is not set.",
	Example: `getenv("CANDIDATE", "models/new")`,
}})

func globBuiltin(c lib.Call) (lib.Value, error) {
	var pattern string
	if err := c.Unpack(&pattern); err != nil {
		return nil, err
	}
	paths, err := glob.Find(c.Ctx, pattern)
	return interp.ListOf(paths), err
}

func exists(c lib.Call) (lib.Value, error) {
	var path string
	if err := c.Unpack(&path); err != nil {
		return nil, err
	}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return true, err // a folder that may not be read gives no answer
}

func getenv(c lib.Call) (lib.Value, error) {
	var name string
	if err := c.Unpack(&name); err != nil {
		return nil, err
	}
	if value, set := os.LookupEnv(name); set {
		return value, nil
	}
	return c.Args[1], nil
}
