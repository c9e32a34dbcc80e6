package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/kernel/kernelspec"
)

// destination is the Jupyter that the kernel is registered with.
type destination struct {
	prefix    string
	sysPrefix bool
}

func newInstallCommand() *cobra.Command {
	var where destination
	command := &cobra.Command{
		Use:   "install",
		Short: "Register the kernel, named tfs, with Jupyter",
		Long: `Register the kernel, named tfs, with Jupyter. Jupyter will start this very file, with
any of --target, --threads and --jit that are given here.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("prefix") && where.prefix == "" {
				return errors.New("--prefix is empty")
			}
			if err := register(command, where); err != nil {
				return failure{err}
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.Bool("user", false, "for every Jupyter of this user (the default)")
	flags.StringVar(&where.prefix, "prefix", "", "for the Jupyter installed under this `folder`")
	flags.BoolVar(&where.sysPrefix, "sys-prefix", false, "for the active virtual or conda environment")
	command.MarkFlagsMutuallyExclusive("user", "prefix", "sys-prefix")
	cobra.CheckErr(command.MarkFlagDirname("prefix"))
	return command
}

func register(command *cobra.Command, where destination) error {
	dataDir, err := where.dataDir(command.Context())
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	argv := []string{program}
	command.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			argv = append(argv, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	dir, err := kernelspec.Install(dataDir, argv)
	if err != nil {
		return err
	}
	fmt.Printf("Registered the kernel %s in %s\n", kernelspec.Name, termtext.Escape(dir))
	if _, err := install.Find(); err != nil {
		fmt.Fprintln(os.Stderr, termtext.Escape(err.Error()))
	}
	return nil
}

func (d destination) dataDir(ctx context.Context) (string, error) {
	switch {
	case d.sysPrefix:
		prefix, err := kernelspec.SysPrefix(ctx)
		return kernelspec.PrefixDir(prefix), err
	case d.prefix != "":
		return kernelspec.PrefixDir(d.prefix), nil
	}
	return kernelspec.UserDir()
}
