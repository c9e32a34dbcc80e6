package transport

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/go-zeromq/zmq4"
)

const (
	maxTopics     = 64
	maxTopicBytes = 1024

	// A subscriber that is more than paceBacklog behind is worth waiting for, unless it has
	// read nothing for stalledAfter.
	paceBacklog  = 64 << 10
	stalledAfter = 5 * time.Second
)

// Publisher is an XPUB socket. A message's first frame is its topic.
type Publisher struct {
	*Socket
}

// NewPublisher makes a publisher on a listener.
func NewPublisher(listener net.Listener, log *slog.Logger) Publisher {
	socket := NewRouter(listener, log)
	socket.kind = zmq4.XPub
	return Publisher{socket}
}

// Serve accepts subscribers until the socket is closed. What welcome gives for a topic is the
// first message of each subscription to it.
func (p Publisher) Serve(welcome func(topic string) Message) {
	const unsubscribe, subscribe = 0, 1
	p.Socket.Serve(func(from *Peer, message Message) {
		request := message[0]
		if len(request) == 0 || len(request) > 1+maxTopicBytes {
			return
		}
		topic := string(request[1:])
		from.write(func(unsent []byte) []byte {
			switch {
			case request[0] == unsubscribe:
				delete(from.topics, topic)
			case request[0] == subscribe && len(from.topics) < maxTopics:
				from.topics[topic] = struct{}{}
				return appendMessage(unsent, welcome(topic))
			}
			return unsent
		})
	})
}

// Publish sends messages to their subscribers, in one write for each.
func (p Publisher) Publish(messages ...Message) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for peer := range p.peers {
		peer.write(func(unsent []byte) []byte {
			for _, message := range messages {
				if peer.subscribes(message[0]) {
					unsent = appendMessage(unsent, message)
				}
			}
			return unsent
		})
	}
}

// subscribes is called with p.mu held.
func (p *Peer) subscribes(topic []byte) bool {
	for prefix := range p.topics {
		if strings.HasPrefix(string(topic), prefix) {
			return true
		}
	}
	return false
}

// Pace waits while even the fastest subscriber is behind. A source that outruns its only
// reader would otherwise get it dropped; a slow reader still never holds up a faster one.
func (p Publisher) Pace(ctx context.Context) {
	for ctx.Err() == nil && p.outrunsEveryReader() {
		time.Sleep(time.Millisecond)
	}
}

func (p Publisher) outrunsEveryReader() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	reading := false
	for peer := range p.peers {
		peer.mu.Lock()
		subscribed, behind, lastRead := len(peer.topics) > 0, len(peer.unsent) > paceBacklog, peer.lastRead
		peer.mu.Unlock()
		if subscribed && !behind {
			return false
		}
		reading = reading || subscribed && time.Since(lastRead) < stalledAfter
	}
	return reading
}
