package session

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/exec"
)

// Options says where and how a session runs. The zero value suits most uses.
type Options struct {
	Target  string // a worker to run on, such as "grpc://host:2222"; empty for this process
	Threads int    // the most threads for one run; 0 for one per core
	JIT     bool   // let XLA compile what it can
	Config  string // a ConfigProto in text form, which overrides what the session would choose
}

// Session is a graph, the values of its variables, and the means to run it.
type Session struct {
	*graph.Graph
	configure sync.Mutex
	engine    *atomic.Pointer[engine] // apart, so that a cleanup can close it
}

// engine is all that follows from one set of Options. It refers to no node.
type engine struct {
	*exec.Runtime
	plans  *planCache
	folded foldedWeights
	local  *engine // beside a cluster, for computing on tensors
}

func newEngine(options Options, earlier *exec.Runtime) (*engine, error) {
	rt, err := exec.New(exec.Options(options), earlier)
	if err != nil {
		return nil, err
	}
	e := &engine{Runtime: rt, plans: newPlanCache()}
	if rt.Remote() {
		e.local, err = newEngine(Options{Threads: options.Threads}, nil)
	}
	return e, err
}

// close frees what next, which may be nil, does not share.
func (e *engine) close(next *exec.Runtime) {
	e.Close(next)
	e.plans.drop("")
	if e.local != nil {
		e.local.close(nil)
	}
}

// Device is something that ops can run on.
type Device = capi.Device

// DeviceMatches reports whether a full device name is one that a request, such as "/cpu:0"
// or "/job:worker/task:1", allows.
func DeviceMatches(request, name string) bool { return exec.DeviceMatches(request, name) }

// Load finds and loads the TensorFlow library, unless one is loaded. [New] calls it.
func Load() error {
	if capi.Path() != "" {
		return nil
	}
	library, err := install.Find()
	if err != nil {
		return err
	}
	if err := capi.Load(library.Path); err != nil {
		return library.Unloadable(err)
	}
	return nil
}

// New makes an empty session.
func New(options Options) (*Session, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	e, err := newEngine(options, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{engine: new(atomic.Pointer[engine])}
	s.Graph = graph.New(s.compute)
	s.engine.Store(e)
	runtime.AddCleanup(s, func(e *atomic.Pointer[engine]) { go e.Load().close(nil) }, s.engine)
	return s, nil
}

// Options gives the options in force.
func (s *Session) Options() Options { return Options(s.engine.Load().Options) }

// Configure changes the options and keeps the graph and its variables. A failure changes nothing.
func (s *Session) Configure(ctx context.Context, options Options) error {
	s.configure.Lock()
	defer s.configure.Unlock()
	old := s.engine.Load()
	e, err := newEngine(options, old.Runtime)
	if err != nil {
		return err
	}
	if _, err := e.Devices(ctx); err != nil {
		return s.workerError(err)
	}
	if options.Target != old.Target {
		if err := s.carryState(ctx, old, e); err != nil {
			e.close(old.Runtime)
			return fmt.Errorf("moving the variables: %w", err)
		}
	}
	s.engine.Store(e)
	old.close(e.Runtime)
	return nil
}

// Devices lists what ops can be placed on: with a target, the devices of its whole cluster.
func (s *Session) Devices(ctx context.Context) ([]Device, error) {
	devices, err := s.engine.Load().Devices(ctx)
	return devices, s.workerError(err)
}

// Variables lists, oldest first, the variables that have been part of a run and that the program can
// still reach. It runs Go's collector to find out which those are.
func (s *Session) Variables() (variables []*graph.Variable) {
	for _, op := range s.engine.Load().Resources() {
		if v := op.Node().Variable(); v != nil {
			variables = append(variables, v)
		}
	}
	return variables
}

// Writes is a number that grows with every run that may write to v, its first assignment too.
func (s *Session) Writes(v *graph.Variable) uint64 { return s.engine.Load().Version(v.Handle.Op()) }

// Close frees what was compiled, and the variables on workers. Other variables are freed with
// their nodes. A session that is never closed is closed when it and its nodes are collected.
func (s *Session) Close() error {
	s.engine.Load().close(nil)
	return nil
}
