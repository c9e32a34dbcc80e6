// Package exec runs lowered programs: it chooses their threads, cancels them, and keeps
// the variables and tables that outlive them, in this process or on a cluster.
//
// A program holds none of the user's state, so any of them can be closed at any time.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/internal/lower"
)

// Options are those of a session.
type Options struct {
	Target  string
	Threads int
	JIT     bool
	Config  string
}

// Runtime is all that follows from one set of Options.
type Runtime struct {
	Options
	*sharedState
	overrides *tfpb.ConfigProto
	cluster   *cluster // nil for this process
	found     atomic.Pointer[[]capi.Device]
	programs  programCache
}

// sharedState is what one Runtime hands on to the next.
type sharedState struct {
	states   stateTable
	resident residentSession
}

// ErrClosed is the error of a run on a closed Runtime.
var ErrClosed = errors.New("the session is closed")

const maxThreads = 1024

// New makes a Runtime that has the variables of earlier, which may be nil.
func New(options Options, earlier *Runtime) (*Runtime, error) {
	if options.Threads < 0 || options.Threads > maxThreads {
		return nil, fmt.Errorf("threads must be from 0 (one per core) to %d, not %d", maxThreads, options.Threads)
	}
	rt := &Runtime{
		Options:     options,
		overrides:   new(tfpb.ConfigProto),
		sharedState: new(sharedState),
		programs:    newProgramCache(),
	}
	if options.Config != "" {
		if err := prototext.Unmarshal([]byte(options.Config), rt.overrides); err != nil {
			return nil, fmt.Errorf("config is not a ConfigProto in text form: %w", err)
		}
	}
	var err error
	if earlier != nil {
		rt.sharedState = earlier.sharedState
	}
	if earlier != nil && earlier.Target == options.Target {
		rt.cluster = earlier.cluster
	} else if options.Target != "" {
		rt.cluster, err = newCluster(options.Target)
	}
	return rt, err
}

// Close frees what rt has and next, which may be nil, does not share.
func (rt *Runtime) Close(next *Runtime) {
	rt.programs.close()
	if next == nil || next.cluster != rt.cluster {
		rt.cluster.leave()
	}
	if next == nil {
		rt.resident.close()
	}
}

// Remote reports whether runs happen on a cluster.
func (rt *Runtime) Remote() bool { return rt.cluster != nil }

// Lowering gives the options that programs for rt need.
func (rt *Runtime) Lowering() lower.Options {
	if rt.Remote() {
		return lower.Options{JIT: rt.JIT, Cluster: rt.cluster}
	}
	return lower.Options{JIT: rt.JIT}
}

// Cores is the most threads that a run has at work.
func (rt *Runtime) Cores() int { return cmp.Or(rt.Threads, runtime.GOMAXPROCS(0)) }

// Threads says which thread pools a program has. With none, it runs on the thread that calls it.
type Threads struct {
	IntraOp bool // each op
	InterOp bool // ops that do not depend on each other
	// InTurn, without pools, runs the ops from a fixed list. That is quicker, but knows no branches,
	// stops at the first failure and does not say which op that was.
	InTurn bool
}

func (rt *Runtime) config(threads Threads) *tfpb.ConfigProto {
	config := &tfpb.ConfigProto{
		GraphOptions:              lower.AsWritten(),
		IntraOpParallelismThreads: 1,
		InterOpParallelismThreads: -1,
	}
	if threads.IntraOp {
		config.IntraOpParallelismThreads = int32(rt.Cores())
	}
	if threads.InterOp {
		// A shared pool could be filled for good by ops that cannot be stopped.
		config.UsePerSessionThreads, config.InterOpParallelismThreads = true, int32(rt.Cores())
	}
	if threads.InTurn {
		config.Experimental = &tfpb.ConfigProto_Experimental{ExecutorType: "SINGLE_THREADED_EXECUTOR"}
	}
	if rt.Remote() {
		config = &tfpb.ConfigProto{GraphOptions: config.GraphOptions, OperationTimeoutInMs: setupTimeout.Milliseconds()}
	}
	if rt.JIT {
		config.GraphOptions.OptimizerOptions.GlobalJitLevel = tfpb.OptimizerOptions_ON_1
		config.GraphOptions.OptimizerOptions.CpuGlobalJit = true
	}
	if rt.overrides.GetGraphOptions().GetRewriteOptions() != nil {
		config.GraphOptions.RewriteOptions = nil
	}
	proto.Merge(config, rt.overrides)
	return config
}

func (rt *Runtime) open(config *tfpb.ConfigProto) (*capi.Session, error) {
	return capi.NewSession(capi.SessionOptions{Target: rt.Target, Config: config})
}

// Devices lists what ops can be placed on.
func (rt *Runtime) Devices(ctx context.Context) ([]capi.Device, error) {
	if rt.Remote() {
		return rt.cluster.devices(ctx)
	}
	if found := rt.found.Load(); found != nil {
		return *found, nil
	}
	devices, err := listDevices(capi.SessionOptions{Config: rt.config(Threads{})})
	if err == nil {
		rt.found.Store(&devices)
	}
	return devices, err
}

func listDevices(options capi.SessionOptions) ([]capi.Device, error) {
	session, err := capi.NewSession(options)
	if err != nil {
		return nil, err
	}
	devices, err := session.Devices()
	go func() { _ = session.Close() }() // waits for a worker that is gone, and has nothing to lose
	return devices, err
}
