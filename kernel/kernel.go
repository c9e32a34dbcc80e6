// Package kernel serves a [cell.Engine] to Jupyter clients, by version 5.5 of the messaging protocol.
//
// Shell requests run one at a time, in order. Control requests and heartbeats are answered by
// the goroutine that read them, so they never wait for a cell.
//
// Its shape follows gophernotes (https://github.com/gopherdata/gophernotes), a Go kernel on zmq4.
package kernel

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/kernel/transport"
)

// At shutdown, a running cell and then unsent messages each get this long.
const shutdownGrace = time.Second

// Options are the settings of a kernel.
type Options struct {
	Version string       // of the implementation, as clients show it
	Log     *slog.Logger // for refused messages and dropped peers; slog.Default() if nil
	// BehindServer says that clients are reached through a Jupyter server, which delays
	// requests and throws away output that comes too fast.
	BehindServer bool
	// LastCrash is the report of the kernel that this one replaces, if that crashed. The first cell shows it.
	LastCrash string
}

// Kernel is a Jupyter kernel.
type Kernel struct {
	options Options
	engine  cell.Engine
	codec   *codec

	shell, control, stdin, heartbeat *transport.Socket
	iopub                            transport.Publisher

	queue   chan *request
	running atomic.Pointer[execution]
	life    context.Context
	end     context.CancelFunc

	// These belong to the goroutine that serves the queue.
	executionCount int
	history        history
	deletedCells   []string // that the engine has yet to hear of
}

// Listen opens the sockets of a connection. Clients can connect at once, and are answered
// when [Kernel.Serve] is called.
func Listen(connection Connection, options Options) (*Kernel, error) {
	codec, err := newCodec(connection.SignatureScheme, connection.Key)
	if err != nil {
		return nil, err
	}
	listeners, err := connection.listen()
	if err != nil {
		return nil, err
	}
	options.Log = cmp.Or(options.Log, slog.Default())
	k := &Kernel{
		options:   options,
		codec:     codec,
		shell:     transport.NewRouter(listeners.shell, options.Log),
		control:   transport.NewRouter(listeners.control, options.Log),
		stdin:     transport.NewRouter(listeners.stdin, options.Log),
		heartbeat: transport.NewRouter(listeners.heartbeat, options.Log),
		iopub:     transport.NewPublisher(listeners.iopub, options.Log),
		queue:     make(chan *request, 1024),
	}
	k.life, k.end = context.WithCancel(context.Background())
	return k, nil
}

// Serve answers clients until one asks for a shutdown or ctx is cancelled, and closes the
// sockets. It does not wait long for a cell that cannot be stopped.
func (k *Kernel) Serve(ctx context.Context, engine cell.Engine) {
	k.engine = engine
	defer context.AfterFunc(ctx, k.end)()

	go k.iopub.Serve(k.welcome)
	go k.shell.Serve(k.authenticated(k.enqueue))
	go k.control.Serve(k.authenticated(k.serveControl))
	go k.heartbeat.Serve((*transport.Peer).Send)
	go k.stdin.Serve(func(*transport.Peer, transport.Message) {}) // the language reads no input
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		k.serveQueue()
	}()

	<-k.life.Done()
	select {
	case <-stopped:
	case <-time.After(shutdownGrace):
	}
	k.closeSockets()
}

func (k *Kernel) closeSockets() {
	deadline := time.Now().Add(shutdownGrace)
	for _, socket := range []*transport.Socket{k.control, k.shell, k.iopub.Socket, k.stdin, k.heartbeat} {
		socket.Close(deadline)
	}
}

// Interrupt stops the running cell, if there is one.
func (k *Kernel) Interrupt() {
	if running := k.running.Load(); running != nil {
		running.interrupt()
	}
}

// PrintError shows text from outside the engine as the running cell's standard error, and
// reports whether there was a cell to show it in.
func (k *Kernel) PrintError(text string) bool {
	running := k.running.Load()
	if running == nil || running.silent {
		return false
	}
	running.output.print("stderr", text)
	return true
}

// ReportCrash ends the running cell with an error that says why the process is about to
// die, and closes the sockets.
func (k *Kernel) ReportCrash(report string) {
	if running := k.running.Load(); running != nil {
		running.finish(failure(&cell.Error{
			Kind:    "Crash",
			Message: report,
			Hints: []string{
				"the kernel has ended and its names are lost; once it has restarted, run the cells above again",
			},
		}))
	}
	k.closeSockets()
}

func (k *Kernel) authenticated(handle func(*request)) transport.Handler {
	return func(from *transport.Peer, message transport.Message) {
		r, err := k.codec.decode(message)
		if err != nil {
			k.options.Log.Warn("ignored a message", "error", err)
			return
		}
		r.from, r.arrived = from, time.Now()
		handle(r)
	}
}

func (k *Kernel) enqueue(r *request) {
	select {
	case k.queue <- r:
	case <-k.life.Done():
	}
}

func (k *Kernel) serveQueue() {
	for k.life.Err() == nil {
		select {
		case r := <-k.queue:
			k.serveShell(r)
		case <-k.life.Done():
		}
	}
}

func (k *Kernel) serveControl(r *request) {
	switch r.kind {
	case "kernel_info_request", "interrupt_request", "shutdown_request":
		k.serveShell(r) // these leave the engine alone
	default:
		k.enqueue(r)
	}
}

func (k *Kernel) welcome(topic string) transport.Message {
	return k.codec.encode(transport.Message{[]byte(topic)}, "iopub_welcome", emptyObject, object{"subscription": topic})
}

// broadcast makes a message for iopub, under its type as the topic.
func (k *Kernel) broadcast(parent *request, kind string, content any) transport.Message {
	return k.codec.encode(transport.Message{[]byte(kind)}, kind, parent.header, content)
}

func (k *Kernel) status(parent *request, state string) transport.Message {
	return k.broadcast(parent, "status", struct {
		State string `json:"execution_state"`
	}{state})
}
