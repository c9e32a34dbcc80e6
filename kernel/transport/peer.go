package transport

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

const (
	handshakeTimeout = 10 * time.Second
	// maxBacklog is how far a peer may fall behind before it is dropped. Dropping single
	// messages instead would leave it waiting for ever for the one that ends a request.
	maxBacklog = 64 << 20
	writeChunk = 64 << 10
)

var errGarbled = errors.New("not a valid ZeroMQ stream")

// Peer is one connection. Sending to it never blocks.
type Peer struct {
	conn net.Conn
	raw  syscall.RawConn
	log  *slog.Logger

	mu       sync.Mutex
	unsent   []byte
	draining bool      // a goroutine is writing unsent
	lastRead time.Time // when the peer last made room, while draining
	dropped  bool
	topics   map[string]struct{}
}

func newPeer(conn net.Conn, log *slog.Logger) (*Peer, error) {
	socket, ok := conn.(interface {
		syscall.Conn
		SetWriteBuffer(bytes int) error
	})
	if !ok {
		return nil, fmt.Errorf("%T is no socket", conn)
	}
	// The system would buffer megabytes, all of which a client must read before it hears of an interrupt.
	if err := socket.SetWriteBuffer(2 * writeChunk); err != nil {
		return nil, err
	}
	raw, err := socket.SyscallConn()
	return &Peer{conn: conn, raw: raw, log: log, topics: map[string]struct{}{}}, err
}

// receive shakes hands and then handles messages until the connection fails.
func (p *Peer) receive(kind zmq4.SocketType, handle Handler) error {
	var zmtp *zmq4.Conn
	_ = p.conn.SetReadDeadline(time.Now().Add(handshakeTimeout))
	err := recovered(func() (err error) {
		zmtp, err = zmq4.Open(newStream(p), null.Security(), kind, nil, false, nil)
		return err
	})
	_ = p.conn.SetReadDeadline(time.Time{})

	for err == nil {
		var message zmq4.Msg
		err = recovered(func() (err error) {
			message, err = zmtp.RecvMsg()
			return err
		})
		if err == nil && message.Type != zmq4.CmdMsg {
			handle(p, message.Frames)
		}
	}
	return err
}

// recovered calls into zmq4, which indexes past the end of cut-off commands.
func recovered(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errGarbled, cause)
		}
	}()
	return call()
}

// Send sends one message.
func (p *Peer) Send(message Message) {
	p.write(func(unsent []byte) []byte { return appendMessage(unsent, message) })
}

// write sends what encode appends. As a rule that takes one system call on the caller's
// goroutine; only what the socket will not take at once is left to another.
func (p *Peer) write(encode func(unsent []byte) []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unsent) > maxBacklog {
		p.log.Warn("dropped a peer that does not read", "address", p.conn.RemoteAddr())
		p.drop()
	}
	if p.dropped {
		return
	}
	p.unsent = encode(p.unsent)
	if p.draining || len(p.unsent) == 0 {
		return
	}

	written := 0
	_ = p.raw.Write(func(fd uintptr) bool { // drain meets any lasting error again
		written, _ = syscall.Write(int(fd), p.unsent)
		return true
	})
	switch {
	case written < len(p.unsent):
		p.unsent, p.draining, p.lastRead = p.unsent[max(written, 0):], true, time.Now()
		go p.drain()
	case cap(p.unsent) > writeChunk:
		p.unsent = nil
	default:
		p.unsent = p.unsent[:0]
	}
}

func (p *Peer) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.unsent) > 0 {
		chunk := p.unsent[:min(len(p.unsent), writeChunk)]
		p.mu.Unlock()
		_, err := p.conn.Write(chunk)
		p.mu.Lock()
		if err != nil || p.dropped {
			p.drop()
			return
		}
		p.unsent, p.lastRead = p.unsent[len(chunk):], time.Now()
	}
	p.unsent, p.draining = nil, false
}

// drop hangs up. The caller holds p.mu.
func (p *Peer) drop() {
	p.unsent, p.topics, p.dropped = nil, nil, true
	_ = p.conn.Close()
}

func (p *Peer) backlog() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.unsent)
}
