package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl"
)

// sessionFlags are the flags that match the configure builtin.
type sessionFlags struct {
	target  string
	threads uint16
	jit     bool
}

func (f *sessionFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.target, "target", "", "run on the TensorFlow worker at this `address`, such as grpc://host:2222")
	flags.Uint16Var(&f.threads, "threads", 0, "use at most `n` threads for an op (default: chosen for each run)")
	flags.BoolVar(&f.jit, "jit", false, "compile graphs with XLA")
}

func (f *sessionFlags) options() graphdsl.Options {
	return graphdsl.Options{Target: f.target, Threads: int(f.threads), JIT: f.jit}
}

// arguments spells the flags out again, for another process.
func (f *sessionFlags) arguments() []string {
	return []string{
		"--target=" + f.target,
		"--threads=" + strconv.Itoa(int(f.threads)),
		"--jit=" + strconv.FormatBool(f.jit),
	}
}
