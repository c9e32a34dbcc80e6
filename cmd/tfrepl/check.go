package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/repl"
	"github.com/tfrepl/tfrepl/repl/testrun"
)

func newCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Find mistakes in scripts without running them",
		Long: `Find syntax errors, undefined names and wrong arguments to builtins.

A PATH is a file, or a folder to search for .tfs files; the default is this folder, and - is standard input.
Nothing is run, and TensorFlow is not loaded. The exit status is 1 if there is a mistake.`,
		Example: "  tfrepl check train.tfs\n  tfrepl check scripts tests",
		RunE:    func(_ *cobra.Command, paths []string) error { return check(paths) },
	}
}

func check(paths []string) error {
	files, err := readScripts(paths)
	if err != nil {
		return usageError{err}
	}
	mistakes, notes := graphdsl.Check(files...)
	console := repl.NewConsole(os.Stdout, os.Stderr)
	for _, mistake := range mistakes {
		console.Show(cell.Display{Text: mistake.Render(console.Format().Color)})
	}
	for _, note := range notes {
		console.Notice(note.Error())
	}
	if mistakes == nil {
		return nil
	}
	console.Notice(
		fmt.Sprintf("checked %s and found %s", words.Count(len(files), "file"), words.Count(len(mistakes), "mistake")),
	)
	return &cell.Exit{Status: 1}
}

func readScripts(paths []string) (files []cell.Source, err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	if len(paths) > 1 || paths[0] != "-" {
		paths, err = testrun.FindEnding(paths, ".tfs")
		if err != nil {
			return nil, err
		}
		if paths == nil {
			return nil, errors.New("there is no .tfs file to check")
		}
	}
	files = make([]cell.Source, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		files[i], err = repl.ReadScript(paths[i])
	}
	return files, err
}
