package testrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/repl"
)

// Reports say what to make of the results.
type Reports struct {
	Verbose bool
	JUnit   string // a path, or "" for none
}

// Main runs files and reports on them to standard output. The error is nil only if some
// case ran and none failed.
func Main(ctx context.Context, paths []string, options Options, reports Reports) error {
	start := time.Now()
	console := repl.NewConsole(os.Stdout, os.Stderr)
	text := Text{Verbose: reports.Verbose, Color: console.Format().Color}
	show := func(lines string) error {
		console.Show(cell.Display{Text: lines})
		return console.Flush()
	}

	var files []File
	for file := range Run(ctx, paths, options) {
		files = append(files, file)
		if err := show(text.File(file)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		console.Notice(fmt.Sprintf("interrupted after %d of %d files", len(files), len(paths)))
		return context.Cause(ctx)
	}

	tally := Count(files...)
	var err error
	switch {
	case len(paths) == 0:
		err = errors.New("found no file named *" + Suffix)
	case tally == Tally{}:
		err = errors.New("no test matches --run")
	}
	if reports.JUnit != "" {
		err = errors.Join(err, saveJUnit(reports.JUnit, files, time.Since(start)))
	}
	console.Report(err)
	if err := show(text.Summary(tally)); err != nil {
		return err
	}
	if err != nil || !tally.OK() {
		return &cell.Exit{Status: 1}
	}
	return nil
}

func saveJUnit(path string, files []File, elapsed time.Duration) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { return WriteJUnit(w, files, elapsed) })
}
