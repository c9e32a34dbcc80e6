package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/internal/termtext"
)

func newSetupCommand() *cobra.Command {
	var always, keras bool
	command := &cobra.Command{
		Use:   "setup",
		Short: "Find or install TensorFlow's library, and say which one is used",
		Long: `Find or install TensorFlow's library, and say which one is used.

The search order is ` + install.Variable + `, tfrepl's cache, the active conda environment,
Python's tensorflow package, and the system's libraries. If there is none, one is installed
into the cache.

With --keras it then does the same for the Python that .keras and .h5 files need,
which has both Keras 3 and Keras 2.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := setUpLibrary(command.Context(), always); err != nil || !keras {
				return err
			}
			python, err := install.SetupKeras(command.Context(), os.Stderr)
			if err != nil {
				return err
			}
			_, err = fmt.Printf("Files of Keras 2 and 3 are read with\n%s\n", termtext.Escape(python))
			return err
		},
	}
	command.Flags().BoolVar(&always, "install", false, "install into the cache even if another library is found")
	command.Flags().BoolVar(&keras, "keras", false, "also find or install a Python with Keras 2 and 3")
	return command
}

func setUpLibrary(ctx context.Context, always bool) error {
	if always {
		if _, err := install.Install(ctx, os.Stderr); err != nil {
			return err
		}
	}
	library, err := install.Setup(ctx, os.Stderr)
	if err != nil {
		return err
	}
	if err := capi.Load(library.Path); err != nil {
		return library.Unloadable(err)
	}
	_, err = fmt.Printf("TensorFlow %s, from %s\n%s\n", capi.Version(), library.Source, termtext.Escape(library.Path))
	return err
}
