package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"strings"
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
	owner     string // starts the names of this session's resources on a worker
	found     atomic.Pointer[[]Device]
	plans     planCache
	programs  programCache
}

const mostThreads = 1024

func newRuntimeEnv(options Options) (*runtimeEnv, error) {
	if options.Threads < 0 || options.Threads > mostThreads {
		return nil, fmt.Errorf("threads must be from 0 (one per core) to %d, not %d", mostThreads, options.Threads)
	}
	if options.Target != "" && !strings.HasPrefix(options.Target, "grpc://") {
		return nil, fmt.Errorf("a target looks like grpc://host:port, not %q", options.Target)
	}
	env := &runtimeEnv{options: options, overrides: new(tfpb.ConfigProto)}
	if options.Config != "" {
		if err := prototext.Unmarshal([]byte(options.Config), env.overrides); err != nil {
			return nil, fmt.Errorf("config is not a ConfigProto in text form: %w", err)
		}
	}
	if env.remote() {
		env.owner = "tfrepl_" + rand.Text()
	}
	return env, nil
}

func (env *runtimeEnv) remote() bool { return env.options.Target != "" }

func (env *runtimeEnv) threads() int { return cmp.Or(env.options.Threads, runtime.GOMAXPROCS(0)) }

func (env *runtimeEnv) close() {
	env.programs.close()
	env.plans.clear()
}

// mode is how a graph is run.
type mode uint8

const (
	// inline runs on the calling goroutine. It is for runs too short to be worth interrupting.
	inline mode = iota
	// serial runs on one other thread, for small work of unknown duration.
	serial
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
	if found := env.found.Load(); found != nil {
		return *found, nil
	}
	devices, err := env.listDevices(ctx)
	if err == nil {
		env.found.Store(&devices)
	}
	return devices, err
}

func (env *runtimeEnv) listDevices(context.Context) ([]Device, error) {
	session, err := env.open(env.config(inline))
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }() // it has run nothing
	return session.Devices()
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
