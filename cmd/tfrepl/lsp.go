package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/cmd/tfrepl/internal/lsp"
)

func newLSPCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor with checks, completion and help",
		Long: `Speak the Language Server Protocol on standard input and output. An editor starts this command.

It offers what tfrepl check finds, completion, hover, signatures and go to definition. It runs no code.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return lsp.Serve(command.Context(), struct {
				io.Reader
				io.WriteCloser
			}{os.Stdin, os.Stdout})
		},
	}
	command.Flags().Bool("stdio", true, "changes nothing; some editors add it")
	return command
}
