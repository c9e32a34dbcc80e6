package running

import (
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
)

var hostBuiltins = lib.Group("host", []lib.Builtin{
	{
		Name:    "time",
		Effect:  lib.SideEffects,
		Doc:     "Seconds since 1970. The difference of two calls is a duration, whatever the clock does.",
		Example: "start = time()\nassert time() - start >= 0",
		Fn: func(lib.Call) (lib.Value, error) {
			return float64(started.UnixNano())/float64(time.Second) + time.Since(started).Seconds(), nil
		},
	},
	{
		Name: "exit", Effect: lib.SideEffects, Params: "status=0", Fn: exit,
		Doc:     "Ends the script, prompt or kernel with a status from 0 to 255. A string is a message, and means 1.",
		Example: "if len(args) > 9:\n    exit(\"too many arguments\")",
	},
	{
		Name: "include", Effect: lib.UsesFiles, Params: "path", Fn: include,
		Doc:     "Runs another file at the top level. Its path starts from the folder of the including file.",
		Example: `assert_error(lambda: include("lib.tfs"), "lib.tfs")`,
	},
	{
		Name:    "temp_dir",
		Effect:  lib.UsesFiles,
		Fn:      func(c lib.Call) (lib.Value, error) { return c.State().TempDirs.Make() },
		Doc:     "A new empty folder, removed at exit.",
		Example: `save(temp_dir() + "/ones.npy", [1, 1])`,
	},
	{
		Name: "save_script", Effect: lib.UsesFiles, Params: "path, overwrite=False", Fn: saveScript,
		Doc: "Writes the entries that have run, or a notebook's cells as they were last run, as a script.\n" +
			"A file that it has not written itself is replaced only with overwrite=True.",
		Example: `save_script("session.tfs")`,
	},
})

var started = time.Now()

func exit(c lib.Call) (lib.Value, error) {
	if message, ok := c.Args[0].(string); ok {
		c.Out.Notice(message)
		return nil, &cell.Exit{Status: 1}
	}
	status, ok := interp.AsInt(c.Args[0])
	isNumber := ok || c.Args[0] == nil // None means 0
	if !isNumber || status < 0 || status > math.MaxUint8 {
		return nil, c.ArgError(0, "an int from 0 to 255, or a message")
	}
	return nil, &cell.Exit{Status: status}
}

func include(c lib.Call) (lib.Value, error) {
	var path string
	if err := c.Unpack(&path); err != nil {
		return nil, err
	}
	file, err := lib.ReadIncluded(c.Pos().File, path)
	if err != nil {
		return nil, err
	}
	st, path := c.State(), file.Name
	if slices.Contains(st.Including, path) {
		return nil, interp.Errorf("%s includes itself", path)
	}
	st.Including = append(st.Including, path)
	defer func() { st.Including = st.Including[:len(st.Including)-1] }()
	return nil, c.Traced("include", func() error { return c.Exec(file, false) })
}

func saveScript(c lib.Call) (lib.Value, error) {
	var path string
	var overwrite bool
	if err := c.Unpack(&path, &overwrite); err != nil {
		return nil, err
	}
	st := c.State()
	if !st.Interactive {
		c.Out.Notice("save_script wrote nothing: this is a script already")
		return nil, nil
	}
	c.LeaveOutOfScript()
	info, err := os.Stat(path)
	exists := err == nil && info.Mode().IsRegular()
	if exists && !overwrite && !slices.Contains(st.History.Written, path) {
		return nil, interp.Errorf("%s exists already", path).Hint("save_script(%q, overwrite=True) replaces it", path)
	}
	script, caveats := st.Script()
	err = atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, script)
		return err
	})
	if err != nil {
		return nil, err
	}
	st.History.Written = append(st.History.Written, path)
	for _, caveat := range caveats {
		c.Out.Notice(caveat)
	}
	return nil, nil
}
