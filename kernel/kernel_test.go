package kernel

import (
	"context"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-zeromq/zmq4"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/kernel/internal/zmqtest"
)

func TestControlAndHeartbeatAreServedWhileACellRuns(t *testing.T) {
	c := start(t, nil)
	id := c.startCell("wait")

	heartbeat := zmqtest.Dial(t, c.kernel.address(c.kernel.connection.HeartbeatPort), zmq4.Req)
	heartbeat.Send(nil, []byte("ping"))
	if echo := heartbeat.Receive(); len(echo) != 2 || string(echo[1]) != "ping" {
		t.Fatalf("the heartbeat gave %q", echo)
	}
	reply, _ := c.ask(c.control, "kernel_info_request", `{}`)
	reply.is("kernel_info_reply", `{"status": "ok"}`)
	c.replyTo(c.control, c.send(c.control, "interrupt_request", `{}`)).is("interrupt_reply", `{"status": "ok"}`)
	c.replyTo(c.shell, id).is("execute_reply", `{"status": "error", "ename": "Interrupted"}`)
}

func TestInterruptWhileIdleSparesTheNextCell(t *testing.T) {
	c := start(t, map[string]script{"go": func(ctx context.Context, _ cell.Output) error { return ctx.Err() }})
	c.run("pass")
	c.kernel.Interrupt()
	reply, _ := c.run("go")
	reply.is("execute_reply", `{"status": "ok"}`)
}

func TestShutdownDoesNotWaitForAStuckCell(t *testing.T) {
	c := start(t, map[string]script{"stuck": func(_ context.Context, out cell.Output) error {
		out.Print("stuck\n")
		<-t.Context().Done()
		return nil
	}})
	c.startCell("stuck")
	reply, outputs := c.ask(c.control, "shutdown_request", `{"restart": true}`)
	reply.is("shutdown_reply", `{"status": "ok", "restart": true}`)
	outputs[0].is("shutdown_reply", `{"restart": true}`)
	zmqtest.Await(t, c.kernel.stopped, "the kernel to stop")
}

func tcpConnection(t *testing.T) Connection {
	connection := Connection{Transport: "tcp", IP: "127.0.0.1", Key: testKey}
	for _, port := range []*int{&connection.ShellPort, &connection.ControlPort, &connection.IOPubPort, &connection.StdinPort, &connection.HeartbeatPort} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return connection
}

func TestRestartOnTheSameAddresses(t *testing.T) {
	for _, connection := range []Connection{tcpConnection(t), ipcConnection(t)} {
		for range 2 {
			c := serve(t, connection, Options{}, nil).connect(t)
			reply, _ := c.run("pass")
			reply.is("execute_reply", `{"status": "ok", "execution_count": 1}`)
			c.ask(c.shell, "shutdown_request", `{"restart": true}`)
			zmqtest.Await(t, c.kernel.stopped, "the kernel to stop")
		}
	}
}

func TestSocketOfAKilledKernelIsReplaced(t *testing.T) {
	connection := ipcConnection(t)
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: connection.IP + "-1"})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	stale.Close()
	reply, _ := serve(t, connection, Options{}, nil).connect(t).run("pass")
	reply.is("execute_reply", `{"status": "ok"}`)
}

func TestEveryClientSeesOutputAndOnlyItsOwnReplies(t *testing.T) {
	first := start(t, nil)
	second := first.kernel.connect(t)
	id := first.submit("5")
	expectKinds(t, second.outputs(id), "execute_input", "execute_result")
	reply, _ := second.run("6")
	reply.is("execute_reply", `{"execution_count": 2}`)
	first.replyTo(first.shell, id).is("execute_reply", `{"execution_count": 1}`)
}

func TestReplyRepeatsTheRoute(t *testing.T) {
	c := start(t, nil)
	c.shell.Send(append([][]byte{[]byte("proxy")}, signed(testKey, headerOf("1", "kernel_info_request"), "{}")...)...)
	if reply := c.shell.Receive(); string(reply[0]) != "proxy" || string(reply[1]) != "<IDS|MSG>" {
		t.Fatalf("got %q", reply)
	}
}

func TestBadConnectionIsRefusedWithItsCause(t *testing.T) {
	for cause, spoil := range map[string]func(*Connection){
		"no key":              func(c *Connection) { c.Key = "" },
		"hmac-crc":            func(c *Connection) { c.SignatureScheme = "hmac-crc" },
		"neither tcp nor ipc": func(c *Connection) { c.Transport = "udp" },
		"hb_port":             func(c *Connection) { c.HeartbeatPort = 0 },
		"CurveZMQ":            func(c *Connection) { c.CurveKey = "key" },
		"already in use":      func(c *Connection) { _ = os.WriteFile(c.IP+"-2", []byte("no socket"), 0o600) },
	} {
		connection := ipcConnection(t)
		spoil(&connection)
		_, err := Listen(connection, Options{Log: slog.New(slog.DiscardHandler)})
		if err == nil ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
		if left, _ := filepath.Glob(connection.IP + "-[13]"); len(left) > 0 {
			t.Errorf("%s: %v are left open", cause, left)
		}
	}
}

func TestWhileAliveEndsWithTheProcess(t *testing.T) {
	process := exec.Command("sleep", "60")
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	watched, parent := WhileAlive(t.Context(), process.Process.Pid), WhileAlive(t.Context(), os.Getppid())
	_ = process.Process.Kill()
	_ = process.Wait()
	zmqtest.Await(t, watched.Done(), "the end of the process to be noticed")
	if parent.Err() != nil {
		t.Fatal("a living parent was taken for dead")
	}
}
