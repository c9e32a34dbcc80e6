// Command tfkernel is the Jupyter kernel of tfrepl. It only wires an engine to package kernel, and installs
// the kernel for Jupyter; a cell means the same here as at the prompt.
package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/internal/version"
	"github.com/tfrepl/tfrepl/kernel"
)

// failure is an error of a command that was rightly called; any other is wrong usage.
type failure struct{ error }

func main() {
	command, err := newRootCommand().ExecuteC()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "tfkernel:", termtext.Escape(err.Error()))
	if errors.As(err, new(failure)) {
		os.Exit(1)
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	os.Exit(2)
}

func newRootCommand() *cobra.Command {
	var (
		connectionFile string
		options        = graphdsl.Options{Interactive: true}
	)
	root := &cobra.Command{
		Use:   "tfkernel",
		Short: "The Jupyter kernel of tfrepl: a persistent TensorFlow graph and session",
		Example: `  tfkernel install                 register the kernel, named tfs
  jupyter lab                      then pick "TensorFlow (tfs)"
  jupyter console --kernel tfs`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args: func(_ *cobra.Command, args []string) error {
			if connectionFile != "" || len(args) == 0 { // jupyter run adds its own arguments to the kernel's
				return nil
			}
			return fmt.Errorf("unknown command %q; the one to register the kernel is install", args[0])
		},
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if options.Threads < 0 {
				return errors.New("--threads cannot be negative")
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if connectionFile == "" {
				return errors.New("this is the program that Jupyter starts; register it with 'tfkernel install'")
			}
			if err := serve(command, connectionFile, options); err != nil {
				return failure{err}
			}
			return nil
		},
	}
	root.Flags().StringVarP(&connectionFile, "connection-file", "f", "",
		"serve the connection in this `file`, which Jupyter writes")
	flags := root.PersistentFlags()
	flags.StringVar(&options.Target, "target", "",
		"run on the TensorFlow worker at this `address`, such as grpc://host:port")
	flags.IntVar(&options.Threads, "threads", 0, "use this `number` of threads (default: chosen for each run)")
	flags.BoolVar(&options.JIT, "jit", false, "compile graphs with XLA")
	root.AddCommand(newInstallCommand())
	return root
}

func serve(command *cobra.Command, connectionFile string, options graphdsl.Options) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if parent, err := strconv.Atoi(os.Getenv("JPY_PARENT_PID")); err == nil && parent > 0 {
		ctx = kernel.WhileAlive(ctx, parent)
	}

	capi.TuneHeap()
	memory.RaiseHeapFloor()
	if err := capi.CaptureLogs(); err != nil {
		return err
	}
	connection, err := kernel.ReadConnection(connectionFile)
	if err != nil {
		return err
	}
	// Jupyter restarts a kernel with the same connection file, so a report beside that reaches the next one.
	crashFile := connectionFile + ".crash"
	lastCrash, _ := os.ReadFile(crashFile)
	_ = os.Remove(crashFile)
	k, err := kernel.Listen(connection, kernel.Options{
		Version:      version.String(),
		Log:          slog.New(slog.NewTextHandler(os.Stderr, nil)).With("program", "tfkernel"),
		LastCrash:    string(lastCrash),
		BehindServer: isBehindServer(connectionFile),
	})
	if err != nil {
		return err
	}
	capi.OnCrash(func(report string) {
		_ = os.WriteFile(crashFile, []byte(report), 0o600) // the cell still gets the report
		k.ReportCrash(report)
	})
	capi.OnPrint(k.PrintError)
	go func() {
		for range interrupts {
			k.Interrupt()
		}
	}()

	engine := graphdsl.New(options)
	defer engine.Close()
	capi.OnRescue(engine.Rescue)
	engine.Preload()
	k.Serve(ctx, engine)
	return nil
}

// isBehindServer reports whether a Jupyter server started the kernel. One that did so for no notebook names no
// session, but it has left a file named after its process beside the connection file.
func isBehindServer(connectionFile string) bool {
	_, hasSession := os.LookupEnv("JPY_SESSION_NAME")
	_, err := os.Stat(filepath.Join(filepath.Dir(connectionFile), "jpserver-"+os.Getenv("JPY_PARENT_PID")+".json"))
	return hasSession || err == nil
}
