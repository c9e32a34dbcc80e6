package kernel

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-zeromq/zmq4"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/kernel/internal/zmqtest"
)

const testKey = "a key"

// script is what the fake engine does for one cell.
type script func(ctx context.Context, out cell.Output) error

// fakeEngine runs a few fixed words and the scripts of a test. Other code is its own result.
type fakeEngine struct {
	scripts map[string]script
}

func (e fakeEngine) Eval(ctx context.Context, source cell.Source, out cell.Output) error {
	if run, ok := e.scripts[source.Code]; ok {
		return run(ctx, out)
	}
	switch source.Code {
	case "pass":
	case "fail":
		return &cell.Error{Kind: cell.RuntimeError, Message: "it failed", Hints: []string{"a hint"},
			Place: cell.Place{File: source.Name, Line: 1, Column: 1, Text: "fail"}}
	case "panic":
		panic("a bug")
	case "wait":
		out.Print("waiting\n")
		<-ctx.Done()
		return &cell.Error{Kind: cell.Interrupted, Message: "interrupted"}
	default:
		out.Show(cell.Display{Text: source.Code, Result: true})
	}
	return nil
}

func (fakeEngine) IsComplete(code string) (cell.Completeness, string) {
	return map[string]cell.Completeness{"if x:": cell.Incomplete, ")": cell.Invalid}[code], "    "
}

// Complete offers the word before the cursor with an exclamation mark.
func (fakeEngine) Complete(code string, cursor int) cell.Completions {
	if code == "panic" {
		panic("a bug")
	}
	start := strings.LastIndex(code[:cursor], " ") + 1
	if start == cursor {
		return cell.Completions{Start: cursor, End: cursor}
	}
	return cell.Completions{
		Start: start,
		End:   cursor,
		Items: []cell.Completion{{Text: code[start:cursor] + "!", Kind: "node", Detail: "int32[]"}},
	}
}

// Inspect gives what lies before the cursor.
func (fakeEngine) Inspect(code string, cursor int, _ cell.Format) (cell.Display, bool) {
	return cell.Display{Text: code[:cursor]}, cursor > 0
}

func (fakeEngine) Signature(string, int) string { return "" }

// served is a running kernel.
type served struct {
	*Kernel
	connection Connection
	stopped    chan struct{}
}

func ipcConnection(t testing.TB) Connection {
	dir, err := os.MkdirTemp("", "k") // t.TempDir is too long for a socket's path
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return Connection{
		Transport: "ipc", IP: filepath.Join(dir, "kernel"), Key: testKey, SignatureScheme: "hmac-sha256",
		ShellPort: 1, ControlPort: 2, IOPubPort: 3, StdinPort: 4, HeartbeatPort: 5,
	}
}

func serve(t testing.TB, connection Connection, options Options, scripts map[string]script) served {
	t.Helper()
	options.Log = slog.New(slog.DiscardHandler)
	k, err := Listen(connection, options)
	if err != nil {
		t.Fatal(err)
	}
	s := served{k, connection, make(chan struct{})}
	go func() {
		defer close(s.stopped)
		k.Serve(t.Context(), fakeEngine{scripts})
	}()
	t.Cleanup(func() { zmqtest.Await(t, s.stopped, "the kernel to stop") })
	return s
}

func (s served) address(port int) net.Addr {
	if s.connection.Transport == "tcp" {
		return &net.TCPAddr{IP: net.ParseIP(s.connection.IP), Port: port}
	}
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("%s-%d", s.connection.IP, port)}
}

// client speaks the protocol without the kernel's codec.
type client struct {
	t                     testing.TB
	kernel                served
	shell, control, iopub *zmqtest.Client
}

func start(t testing.TB, scripts map[string]script) *client {
	return serve(t, ipcConnection(t), Options{Version: "1.2.3"}, scripts).connect(t)
}

func (s served) connect(t testing.TB) *client {
	t.Helper()
	c := &client{
		t: t, kernel: s,
		shell:   zmqtest.Dial(t, s.address(s.connection.ShellPort), zmq4.Dealer),
		control: zmqtest.Dial(t, s.address(s.connection.ControlPort), zmq4.Dealer),
		iopub:   zmqtest.Subscribe(t, s.address(s.connection.IOPubPort), ""),
	}
	c.receive(c.iopub).is("iopub_welcome", `{"subscription": ""}`)
	return c
}

func signature(key string, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(slices.Concat(parts...))
	return hex.AppendEncode(nil, mac.Sum(nil))
}

func signed(key, header, content string) [][]byte {
	parts := [][]byte{[]byte(header), []byte("{}"), []byte("{}"), []byte(content)}
	return append([][]byte{[]byte("<IDS|MSG>"), signature(key, parts...)}, parts...)
}

func headerOf(id, kind string) string {
	return fmt.Sprintf(`{"msg_id": %q, "msg_type": %q, "session": "test", "version": "5.3"}`, id, kind)
}

func (c *client) send(channel *zmqtest.Client, kind, content string) (id string) {
	c.t.Helper()
	id = rand.Text()
	channel.Send(signed(testKey, headerOf(id, kind), content)...)
	return id
}

func (c *client) submit(code string) (id string) {
	c.t.Helper()
	return c.send(c.shell, "execute_request", fmt.Sprintf(`{"code": %q}`, code))
}

// received is a message from the kernel.
type received struct {
	t            testing.TB
	kind, parent string
	content      object
	size         int
}

func (c *client) receive(channel *zmqtest.Client) received {
	c.t.Helper()
	frames := channel.Receive()
	parts := frames[len(frames)-4:]
	if !hmac.Equal(frames[len(frames)-5], signature(testKey, parts...)) {
		c.t.Fatalf("wrong signature on %q", frames)
	}
	var header, parent, metadata, content object
	for i, target := range []*object{&header, &parent, &metadata, &content} {
		if err := json.Unmarshal(parts[i], target); err != nil || *target == nil {
			c.t.Fatalf("%q is no object: %v", parts[i], err)
		}
	}
	parentID, _ := parent["msg_id"].(string)
	return received{c.t, header["msg_type"].(string), parentID, content, len(slices.Concat(parts...))}
}

// is checks the message's type and the given fields of its content.
func (r received) is(kind, fields string) {
	r.t.Helper()
	var want object
	if err := json.Unmarshal([]byte(fields), &want); err != nil {
		r.t.Fatal(err)
	}
	if r.kind != kind {
		r.t.Fatalf("got %s %v, want %s", r.kind, r.content, kind)
	}
	for name, value := range want {
		if !reflect.DeepEqual(r.content[name], value) {
			r.t.Fatalf("%s has %s = %#v, want %#v", kind, name, r.content[name], value)
		}
	}
}

// until reads iopub up to a message, and gives those before it that belong to a request.
func (c *client) until(id string, last func(received) bool) (messages []received) {
	c.t.Helper()
	for {
		message := c.receive(c.iopub)
		if message.parent == id && last(message) {
			return messages
		}
		if message.parent == id {
			messages = append(messages, message)
		}
	}
}

func isIdle(message received) bool { return message.content["execution_state"] == "idle" }

// outputs gives what a request published between its busy and idle statuses.
func (c *client) outputs(id string) []received {
	c.t.Helper()
	messages := c.until(id, isIdle)
	messages[0].is("status", `{"execution_state": "busy"}`)
	return messages[1:]
}

func (c *client) replyTo(channel *zmqtest.Client, id string) received {
	c.t.Helper()
	reply := c.receive(channel)
	if reply.parent != id {
		c.t.Fatalf("%s %v answers another request", reply.kind, reply.content)
	}
	return reply
}

func (c *client) ask(channel *zmqtest.Client, kind, content string) (reply received, outputs []received) {
	c.t.Helper()
	id := c.send(channel, kind, content)
	outputs = c.outputs(id)
	return c.replyTo(channel, id), outputs
}

// run gives a cell's reply, and its outputs after execute_input.
func (c *client) run(code string) (reply received, outputs []received) {
	c.t.Helper()
	id := c.submit(code)
	outputs = c.outputs(id)
	outputs[0].is("execute_input", fmt.Sprintf(`{"code": %q}`, code))
	return c.replyTo(c.shell, id), outputs[1:]
}

// startCell returns once a cell has printed.
func (c *client) startCell(code string) (id string) {
	c.t.Helper()
	id = c.submit(code)
	c.until(id, func(message received) bool { return message.kind == "stream" })
	return id
}

func expectKinds(t *testing.T, messages []received, want ...string) {
	t.Helper()
	var got []string
	for _, message := range messages {
		got = append(got, message.kind)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got messages %v, want %v", got, want)
	}
}

func printed(messages []received) string {
	var text strings.Builder
	for _, message := range messages {
		if message.kind == "stream" {
			text.WriteString(message.content["text"].(string))
		}
	}
	return text.String()
}
