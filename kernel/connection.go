package kernel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
)

// Connection is the content of the connection file that Jupyter starts a kernel with.
type Connection struct {
	Transport       string `json:"transport"` // "tcp" or "ipc"
	IP              string `json:"ip"`        // for ipc, the start of each socket's path
	ShellPort       int    `json:"shell_port"`
	ControlPort     int    `json:"control_port"`
	IOPubPort       int    `json:"iopub_port"`
	StdinPort       int    `json:"stdin_port"`
	HeartbeatPort   int    `json:"hb_port"`
	Key             string `json:"key"`
	SignatureScheme string `json:"signature_scheme"`
	CurveKey        string `json:"curve_publickey,omitempty"`
}

// ReadConnection reads a connection file.
func ReadConnection(path string) (Connection, error) {
	var connection Connection
	text, err := os.ReadFile(path)
	if err != nil {
		return connection, fmt.Errorf("cannot read the connection file: %w", err)
	}
	if err := json.Unmarshal(text, &connection); err != nil {
		return connection, fmt.Errorf("%s is not a Jupyter connection file: %w", path, err)
	}
	return connection, nil
}

// listeners are the five channels of a kernel.
type listeners struct {
	shell, control, iopub, stdin, heartbeat net.Listener
}

func (c Connection) listen() (listeners, error) {
	var all listeners
	if c.CurveKey != "" {
		return all, errors.New("the connection file asks for CurveZMQ encryption, which this kernel does not have")
	}
	channels := []struct {
		field    string
		port     int
		listener *net.Listener
	}{
		{"iopub_port", c.IOPubPort, &all.iopub},
		{"shell_port", c.ShellPort, &all.shell},
		{"control_port", c.ControlPort, &all.control},
		{"stdin_port", c.StdinPort, &all.stdin},
		{"hb_port", c.HeartbeatPort, &all.heartbeat},
	}
	for i, channel := range channels {
		listener, err := c.listenOn(channel.port)
		if err != nil {
			for _, opened := range channels[:i] {
				_ = (*opened.listener).Close()
			}
			return listeners{}, fmt.Errorf("cannot open %s: %w", channel.field, err)
		}
		*channel.listener = listener
	}
	return all, nil
}

func (c Connection) listenOn(port int) (net.Listener, error) {
	if port == 0 {
		return nil, errors.New("the connection file does not give it")
	}
	switch cmp.Or(c.Transport, "tcp") {
	case "tcp":
		host := cmp.Or(c.IP, "127.0.0.1")
		if host == "*" {
			host = ""
		}
		return net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	case "ipc":
		path := fmt.Sprintf("%s-%d", c.IP, port)
		// A killed kernel leaves its sockets behind, and a restart uses the same paths.
		if stale, err := os.Lstat(path); err == nil && stale.Mode().Type() == fs.ModeSocket {
			_ = os.Remove(path)
		}
		return net.Listen("unix", path)
	}
	return nil, fmt.Errorf("the transport %q is neither tcp nor ipc", c.Transport)
}
