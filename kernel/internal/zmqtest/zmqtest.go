// Package zmqtest is a ZeroMQ client for tests, which reads only when it is asked to.
package zmqtest

import (
	"net"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

// Patience is how long a test waits for what should come at once.
const Patience = 30 * time.Second

// Await waits for a channel to be closed.
func Await(t testing.TB, done <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(Patience):
		t.Fatal("gave up waiting for", what)
	}
}

// Client is one connection.
type Client struct {
	Raw  net.Conn
	ZMTP *zmq4.Conn
	t    testing.TB
}

// Connect opens a connection that says nothing, until the test ends.
func Connect(t testing.TB, address net.Addr) net.Conn {
	t.Helper()
	conn, err := net.Dial(address.Network(), address.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(Patience))
	return conn
}

// Dial connects and shakes hands.
func Dial(t testing.TB, address net.Addr, kind zmq4.SocketType) *Client {
	t.Helper()
	raw := Connect(t, address)
	zmtp, err := zmq4.Open(raw, null.Security(), kind, nil, false, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &Client{Raw: raw, ZMTP: zmtp, t: t}
}

// Subscribe connects as a subscriber to a topic.
func Subscribe(t testing.TB, address net.Addr, topic string) *Client {
	t.Helper()
	client := Dial(t, address, zmq4.Sub)
	client.Send([]byte("\x01" + topic))
	return client
}

// Send sends one message.
func (c *Client) Send(frames ...[]byte) {
	c.t.Helper()
	if err := c.ZMTP.SendMsg(zmq4.NewMsgFrom(frames...)); err != nil {
		c.t.Fatal(err)
	}
}

// Receive waits for one message.
func (c *Client) Receive() [][]byte {
	c.t.Helper()
	message, err := c.ZMTP.RecvMsg()
	if err != nil {
		c.t.Fatal(err)
	}
	return message.Frames
}
