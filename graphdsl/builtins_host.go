package graphdsl

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func init() {
	engineValues["args"] = func(e *Engine) value { return interp.ListOf(e.options.Args) }
	declare("host", builtin{
		Name: "time", Doc: "Seconds since 1970. The difference of two calls is a duration, whatever the clock does.",
		Example: "start = time()\nassert time() - start >= 0",
		Fn: func(call) (value, error) {
			return float64(started.UnixNano())/float64(time.Second) + time.Since(started).Seconds(), nil
		},
	}, builtin{
		Name: "exit", Params: "status=0", Fn: exit,
		Doc:     "Ends the script, prompt or kernel with a status from 0 to 255. A string is a message, and means 1.",
		Example: "if len(args) > 9:\n    exit(\"too many arguments\")",
	}, builtin{
		Name: "include", Params: "path", Fn: include,
		Doc:     "Runs another file at the top level. Its path starts from the folder of the including file.",
		Example: `assert_error(lambda: include("lib.tfs"), "lib.tfs")`,
	}, builtin{
		Name: "temp_dir", Fn: tempDir,
		Doc:     "A new empty folder, removed at exit.",
		Example: `save(temp_dir() + "/ones.npy", [1, 1])`,
	}, builtin{
		Name: "save_script", Params: "path", Fn: saveScript,
		Doc:     "Writes the entries or cells that have succeeded as a script.",
		Example: `save_script("session.tfs")`,
	})
}

var started = time.Now()

func exit(c call) (value, error) {
	if message, ok := c.Args[0].(string); ok {
		c.Out.Notice(message)
		return nil, &cell.Exit{Status: 1}
	}
	status, ok := interp.AsInt(c.Args[0])
	if !ok && c.Args[0] != nil || status < 0 || status > math.MaxUint8 {
		return nil, c.ArgError(0, "an int from 0 to 255, or a message")
	}
	return nil, &cell.Exit{Status: status}
}

func tempDir(c call) (value, error) {
	e := c.engine()
	e.cleaning.Lock()
	defer e.cleaning.Unlock()
	dir, err := os.MkdirTemp("", "tfrepl-")
	if err == nil {
		e.tempDirs = append(e.tempDirs, dir)
	}
	return dir, err
}

func include(c call) (value, error) {
	var path string
	if err := c.Unpack(&path); err != nil {
		return nil, err
	}
	if from := c.Pos().File; from != nil && from.File && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from.Name), path)
	}
	e, path := c.engine(), filepath.Clean(path)
	if slices.Contains(e.including, path) {
		return nil, interp.Errorf("%s includes itself", path)
	}
	code, err := readScript(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		return nil, interp.Errorf("cannot include %s: %w", path, err)
	}
	e.including = append(e.including, path)
	defer func() { e.including = e.including[:len(e.including)-1] }()
	return nil, c.Traced("include", func() error {
		return c.Exec(&syntax.File{Source: cell.Source{Name: path, Code: string(code), File: true}}, false)
	})
}

func readScript(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() > cell.MostScriptBytes:
		return nil, interp.Errorf("a script has at most %d MiB", cell.MostScriptBytes>>20)
	}
	return os.ReadFile(path)
}
