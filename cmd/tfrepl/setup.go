package main

import (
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

With --keras it does the same for the Python that .keras and .h5 files need.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if keras {
				python, err := install.SetupKeras(command.Context(), os.Stderr)
				if err == nil {
					_, err = fmt.Printf("Keras files are read with\n%s\n", termtext.Escape(python))
				}
				return err
			}
			if always {
				if _, err := install.Install(command.Context(), os.Stderr); err != nil {
					return err
				}
			}
			library, err := install.Setup(command.Context(), os.Stderr)
			if err != nil {
				return err
			}
			if err := capi.Load(library.Path); err != nil {
				return library.Unloadable(err)
			}
			_, err = fmt.Printf(
				"TensorFlow %s, from %s\n%s\n",
				capi.Version(),
				library.Source,
				termtext.Escape(library.Path),
			)
			return err
		},
	}
	command.Flags().BoolVar(&always, "install", false, "install into the cache even if another library is found")
	command.Flags().BoolVar(&keras, "keras", false, "find or install a Python with Keras instead")
	command.MarkFlagsMutuallyExclusive("install", "keras")
	return command
}
