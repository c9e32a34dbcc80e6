package session

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/install"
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
	*compiled
	configure sync.Mutex
	names     nameTable
	states    stateTable
	seeds     seeds
}

// compiled is the part of a Session that holds TensorFlow's sessions, and refers to no node.
type compiled struct {
	runtime  atomic.Pointer[runtimeEnv]
	resident residentSession
}

// Device is something that ops can run on.
type Device = capi.Device

// ErrClosed is the error of a run on a closed session.
var ErrClosed = errors.New("the session is closed")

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
	env, err := newRuntimeEnv(options)
	if err != nil {
		return nil, err
	}
	s := &Session{compiled: new(compiled)}
	s.runtime.Store(env)
	runtime.AddCleanup(s, func(c *compiled) { go c.close() }, s.compiled)
	return s, nil
}

// Options gives the options in force.
func (s *Session) Options() Options { return s.runtime.Load().options }

// Configure changes the options and keeps the graph and its variables. A failure changes nothing.
func (s *Session) Configure(ctx context.Context, options Options) error {
	s.configure.Lock()
	defer s.configure.Unlock()
	env, err := newRuntimeEnv(options)
	if err != nil {
		return err
	}
	old := s.runtime.Load()
	moving := options.Target != old.options.Target
	if !moving {
		env.cluster = old.cluster
	}
	if _, err := env.devices(ctx); err != nil {
		return err
	}
	if moving {
		if err := s.carryState(ctx, old, env); err != nil {
			env.close()
			env.cluster.leave()
			return fmt.Errorf("moving the variables: %w", err)
		}
	}
	s.runtime.Store(env)
	old.close()
	if moving {
		old.cluster.leave()
	}
	return nil
}

// Devices lists what ops can be placed on: with a target, the devices of its whole cluster.
func (s *Session) Devices(ctx context.Context) ([]Device, error) {
	return s.runtime.Load().devices(ctx)
}

// Close frees what was compiled, and the variables on workers. Other variables are freed with
// their nodes. A session that is never closed is closed when it and its nodes are collected.
func (s *Session) Close() error {
	s.close()
	return nil
}

func (c *compiled) close() {
	env := c.runtime.Load()
	env.close()
	env.cluster.leave()
	c.resident.close()
}
