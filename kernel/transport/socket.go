// Package transport is the listening side of ZeroMQ, built so that no peer can hold up another
// or end the process.
//
// zmq4 does the handshake and reads messages. Its ready-made sockets are not used: they shake
// hands in the accept loop, trust frame lengths, and write to every peer from one goroutine.
package transport

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/go-zeromq/zmq4"
)

// Message is the frames of one ZeroMQ message.
type Message [][]byte

// Handler is given each message of a peer in turn, on that peer's own goroutine.
type Handler func(from *Peer, message Message)

// Socket accepts peers on one address.
type Socket struct {
	kind     zmq4.SocketType
	listener net.Listener
	log      *slog.Logger

	mu     sync.RWMutex
	peers  map[*Peer]struct{}
	closed bool
}

// NewRouter makes a ROUTER socket, whose replies go to the peer that asked.
func NewRouter(listener net.Listener, log *slog.Logger) *Socket {
	return &Socket{kind: zmq4.Router, listener: listener, log: log, peers: map[*Peer]struct{}{}}
}

// Serve accepts peers until the socket is closed.
func (s *Socket) Serve(handle Handler) {
	for {
		conn, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Running out of descriptors passes, since silent peers time out.
			s.log.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go s.servePeer(conn, handle)
	}
}

func (s *Socket) servePeer(conn net.Conn, handle Handler) {
	defer func() { _ = conn.Close() }()
	peer, err := newPeer(conn, s.log)
	if err != nil || !s.add(peer) {
		return
	}
	defer s.remove(peer)
	if err := peer.receive(s.kind, handle); errors.Is(err, errGarbled) {
		s.log.Warn("dropped a peer", "address", conn.RemoteAddr(), "error", err)
	}
}

func (s *Socket) add(peer *Peer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.peers[peer] = struct{}{}
	}
	return !s.closed
}

func (s *Socket) remove(peer *Peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.peers, peer)
}

// Close stops listening, gives what is unsent until the deadline to leave, and hangs up.
func (s *Socket) Close(deadline time.Time) {
	_ = s.listener.Close()
	s.mu.Lock()
	peers := s.peers
	s.peers, s.closed = nil, true
	s.mu.Unlock()

	for peer := range peers {
		for peer.backlog() > 0 && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
		_ = peer.conn.Close()
	}
}
