package session

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/tfpb"
)

// runtimeEnv is all that follows from one set of Options.
type runtimeEnv struct {
	options   Options
	overrides *tfpb.ConfigProto
	cluster   *cluster    // nil for this process
	local     *runtimeEnv // beside a cluster, for computing on tensors
	found     atomic.Pointer[[]Device]
	plans     planCache
	programs  programCache
}

const mostThreads = 1024

func newRuntimeEnv(options Options) (*runtimeEnv, error) {
	if options.Threads < 0 || options.Threads > mostThreads {
		return nil, fmt.Errorf("threads must be from 0 (one per core) to %d, not %d", mostThreads, options.Threads)
	}
	env := &runtimeEnv{options: options, overrides: new(tfpb.ConfigProto)}
	if options.Config != "" {
		if err := prototext.Unmarshal([]byte(options.Config), env.overrides); err != nil {
			return nil, fmt.Errorf("config is not a ConfigProto in text form: %w", err)
		}
	}
	if options.Target == "" {
		return env, nil
	}
	var err error
	if env.cluster, err = newCluster(options.Target); err != nil {
		return nil, err
	}
	env.local, err = newRuntimeEnv(Options{Threads: options.Threads})
	return env, err
}

func (env *runtimeEnv) remote() bool { return env.cluster != nil }

func (env *runtimeEnv) threads() int { return cmp.Or(env.options.Threads, runtime.GOMAXPROCS(0)) }

func (env *runtimeEnv) close() {
	env.programs.close()
	env.plans.clear()
	if env.local != nil {
		env.local.close()
	}
}

// mode is how a graph is run.
type mode uint8

const (
	// inline runs on the calling goroutine. It is for runs too short to be worth interrupting.
	inline mode = iota
	// serial runs on one other thread, for small work of unknown duration.
	serial
	// direct is inline with threads inside each op, for an op on tensors that takes a millisecond or so.
	direct
	// parallel uses thread pools, and runs the ops exactly as they were built.
	parallel
	// optimized is parallel, after TensorFlow's graph optimiser.
	optimized
	modeCount
)

func (env *runtimeEnv) config(m mode) *tfpb.ConfigProto {
	graph := &tfpb.GraphOptions{OptimizerOptions: new(tfpb.OptimizerOptions)}
	config := &tfpb.ConfigProto{GraphOptions: graph, IntraOpParallelismThreads: 1, InterOpParallelismThreads: -1}
	switch threads := int32(env.threads()); {
	case env.remote():
		config.IntraOpParallelismThreads, config.InterOpParallelismThreads = 0, 0
		config.OperationTimeoutInMs = setupTimeout.Milliseconds()
	case m == direct:
		config.IntraOpParallelismThreads = threads
	case m >= parallel:
		// A shared pool could be filled for good by ops that cannot be stopped.
		config.UsePerSessionThreads = true
		config.IntraOpParallelismThreads, config.InterOpParallelismThreads = threads, threads
	}
	switch {
	case m != optimized:
		graph.OptimizerOptions.OptLevel = tfpb.OptimizerOptions_L0
		graph.RewriteOptions = &tfpb.RewriterConfig{DisableMetaOptimizer: true}
	case env.options.JIT:
		graph.OptimizerOptions.GlobalJitLevel = tfpb.OptimizerOptions_ON_1
		graph.OptimizerOptions.CpuGlobalJit = true
	}
	proto.Merge(config, env.overrides)
	return config
}

func (env *runtimeEnv) open(config *tfpb.ConfigProto) (*capi.Session, error) {
	return capi.NewSession(capi.SessionOptions{Target: env.options.Target, Config: config})
}

func (env *runtimeEnv) devices(ctx context.Context) ([]Device, error) {
	if env.remote() {
		return env.cluster.devices(ctx)
	}
	if found := env.found.Load(); found != nil {
		return *found, nil
	}
	devices, err := listDevices(capi.SessionOptions{Config: env.config(inline)})
	if err == nil {
		env.found.Store(&devices)
	}
	return devices, err
}

func listDevices(options capi.SessionOptions) ([]Device, error) {
	session, err := capi.NewSession(options)
	if err != nil {
		return nil, err
	}
	devices, err := session.Devices()
	go func() { _ = session.Close() }() // waits for a worker that is gone, and has nothing to lose
	return devices, err
}

// leastMode is the lightest mode that the options and devices allow.
func (env *runtimeEnv) leastMode(ctx context.Context) (mode, error) {
	devices, err := env.devices(ctx)
	switch {
	case env.options.JIT || env.options.Config != "":
		return optimized, err
	case env.remote() || len(devices) > 1:
		return parallel, err
	}
	return inline, err
}
