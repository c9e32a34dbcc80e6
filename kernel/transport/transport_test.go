package transport

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/kernel/internal/zmqtest"
)

var quiet = slog.New(slog.DiscardHandler)

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func startRouter(t testing.TB, listener net.Listener, handle Handler) net.Addr {
	socket := NewRouter(listener, quiet)
	go socket.Serve(handle)
	t.Cleanup(func() { socket.Close(time.Now()) })
	return listener.Addr()
}

func startEcho(t testing.TB) net.Addr { return startRouter(t, listen(t), (*Peer).Send) }

// startPublisher also gives a function that subscribes and reads the welcome.
func startPublisher(t *testing.T) (Publisher, func(topic string) *zmqtest.Client) {
	publisher := NewPublisher(listen(t), quiet)
	go publisher.Serve(func(topic string) Message { return message(topic, "welcome") })
	t.Cleanup(func() { publisher.Close(time.Now()) })
	return publisher, func(topic string) *zmqtest.Client {
		client := zmqtest.Subscribe(t, publisher.listener.Addr(), topic)
		expect(t, client, message(topic, "welcome"))
		return client
	}
}

func message(frames ...string) (m Message) {
	for _, frame := range frames {
		m = append(m, []byte(frame))
	}
	return m
}

func expect(t *testing.T, client *zmqtest.Client, want Message) {
	t.Helper()
	if got := client.Receive(); !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("received %.40q, want %.40q", got, want)
	}
}

func expectEcho(t *testing.T, client *zmqtest.Client) {
	t.Helper()
	client.Send(message("still", "there")...)
	expect(t, client, message("still", "there"))
}

func expectHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the peer was not dropped")
	}
}

func TestMessagesOfAnySizeComeBackWhole(t *testing.T) {
	client := zmqtest.Dial(t, startEcho(t), zmq4.Dealer)
	random := rand.NewChaCha8([32]byte{1})
	choose := rand.New(random)
	sizes := []int{0, 1, 255, 256, 4095, 4096, writeChunk + 1, 3 << 20}
	for range 40 {
		sent := make(Message, 1+choose.IntN(4))
		for i := range sent {
			sent[i] = make([]byte, sizes[choose.IntN(len(sizes))])
			_, _ = random.Read(sent[i])
		}
		client.Send(sent...)
		expect(t, client, sent)
	}
}

func TestPingIsAnsweredAndNotHandled(t *testing.T) {
	client := zmqtest.Dial(t, startEcho(t), zmq4.Dealer)
	if err := client.ZMTP.SendCmd(zmq4.CmdPing, []byte{0, 0}); err != nil {
		t.Fatal(err)
	}
	if pong, err := client.ZMTP.RecvCmd(); err != nil || pong.Name != zmq4.CmdPong {
		t.Fatalf("got %v, %v", pong, err)
	}
	expectEcho(t, client)
}

const (
	greeting = "\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	handshake = greeting + "\x04\x1c\x05READY\x0bSocket-Type\x00\x00\x00\x06DEALER"
)

func longFrame(flags byte, size uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte{flags | flagLong}, size))
}

var garbled = map[string]string{
	"no greeting":            string(bytes.Repeat([]byte("x"), 100)),
	"huge handshake":         greeting + longFrame(4, 1<<62),
	"cut-off property":       greeting + "\x04\x12\x05READY\x0bSocket-Type",
	"cut-off command name":   greeting + "\x04\x02\x02R",
	"unknown socket type":    greeting + "\x04\x1a\x05READY\x0bSocket-Type\x00\x00\x00\x04WHAT",
	"huge frame":             handshake + longFrame(0, 1<<40),
	"overflowing frame":      handshake + "\x01\x01x" + longFrame(0, 1<<64-1),
	"frames that add up":     handshake + "\x01\x01x" + longFrame(0, maxMessageBytes),
	"endless frames":         handshake + string(bytes.Repeat([]byte{flagMore, 0}, maxFrames+1)),
	"cut-off later command":  handshake + "\x04\x02\x02P",
	"command in many frames": handshake + "\x05\x01x\x04\x01x",
}

func TestGarbledPeerIsDroppedAlone(t *testing.T) {
	address := startEcho(t)
	bystander := zmqtest.Dial(t, address, zmq4.Dealer)
	for name, text := range garbled {
		t.Run(name, func(t *testing.T) {
			conn := zmqtest.Connect(t, address)
			if _, err := io.WriteString(conn, text); err != nil {
				t.Fatal(err)
			}
			expectHangUp(t, conn)
			expectEcho(t, zmqtest.Dial(t, address, zmq4.Dealer))
		})
	}
	expectEcho(t, bystander)
}

func TestSilentPeersKeepNobodyOutAndAreDroppedInTime(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	address := startEcho(t)
	var silent []net.Conn
	for _, text := range []string{"", "GET / HTTP/1.0\r\n\r\n", greeting[:20], handshake[:70]} {
		conn := zmqtest.Connect(t, address)
		if _, err := io.WriteString(conn, text); err != nil {
			t.Fatal(err)
		}
		silent = append(silent, conn)
	}
	idle := zmqtest.Dial(t, address, zmq4.Dealer)
	expectEcho(t, idle)
	for _, conn := range silent {
		expectHangUp(t, conn)
	}
	expectEcho(t, idle)
}

func TestStalledRequesterHoldsUpNobody(t *testing.T) {
	large := Message{make([]byte, 1<<20)}
	flooded := make(chan struct{})
	address := startRouter(t, listen(t), func(from *Peer, request Message) {
		if string(request[0]) != "flood" {
			from.Send(request)
			return
		}
		for range 2 * maxBacklog >> 20 {
			from.Send(large)
		}
		close(flooded)
	})
	stalled := zmqtest.Dial(t, address, zmq4.Dealer)
	stalled.Send([]byte("flood"))
	zmqtest.Await(t, flooded, "the flood to end")
	expectEcho(t, zmqtest.Dial(t, address, zmq4.Dealer))
	expectHangUp(t, stalled.Raw)
}

func TestStalledSubscriberHoldsUpNobody(t *testing.T) {
	publisher, subscribe := startPublisher(t)
	stalled, reader := subscribe(""), subscribe("")
	for i := range 2 * maxBacklog >> 20 {
		sent := Message{[]byte(strconv.Itoa(i)), make([]byte, 1<<20)}
		publisher.Publish(sent)
		expect(t, reader, sent)
		if publisher.outrunsEveryReader() {
			t.Fatal("the source would wait for the stalled subscriber")
		}
	}
	expectHangUp(t, stalled.Raw)
}

func TestLateReaderMissesNothing(t *testing.T) {
	publisher, subscribe := startPublisher(t)
	reader := subscribe("")
	const count = 50_000 // libzmq's high-water mark is 1,000
	padding := string(make([]byte, 300))
	for i := range count {
		publisher.Publish(message(strconv.Itoa(i), padding))
	}
	go publisher.Close(time.Now().Add(zmqtest.Patience))
	for i := range count {
		expect(t, reader, message(strconv.Itoa(i), padding))
	}
}

func TestPacedSourceKeepsItsSlowReader(t *testing.T) {
	publisher, subscribe := startPublisher(t)
	reader := subscribe("")
	const count = 2 * maxBacklog >> 20
	sent := Message{nil, make([]byte, 1<<20)}
	go func() {
		for range count {
			publisher.Publish(sent)
			publisher.Pace(t.Context())
		}
	}()
	time.Sleep(time.Second) // an unpaced source would be done by now
	for range count {
		expect(t, reader, sent)
	}
}

func TestPaceGivesUpOnAStalledReader(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	publisher, subscribe := startPublisher(t)
	subscribe("")
	publisher.Publish(Message{nil, make([]byte, 32<<20)})
	if !publisher.outrunsEveryReader() {
		t.Fatal("the reader is not behind")
	}
	publisher.Pace(t.Context()) // returns
}

func TestTopicsArePrefixes(t *testing.T) {
	publisher, subscribe := startPublisher(t)
	client := subscribe("st")
	publisher.Publish(message("error"), message("status"), message("s"), message("stream"))
	expect(t, client, message("status"))
	expect(t, client, message("stream"))

	client.Send([]byte("\x00st"))
	client.Send([]byte("\x01err"))
	expect(t, client, message("err", "welcome"))
	publisher.Publish(message("status"), message("error"))
	expect(t, client, message("error"))
}

// flakyListener fails once, as a process does that is out of descriptors.
type flakyListener struct {
	net.Listener
	failed bool
}

func (l *flakyListener) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, errors.New("too many open files")
	}
	return l.Listener.Accept()
}

func TestAcceptingGoesOnAfterAnError(t *testing.T) {
	expectEcho(t, zmqtest.Dial(t, startRouter(t, &flakyListener{Listener: listen(t)}, (*Peer).Send), zmq4.Dealer))
}

// replay is a connection that has said all it will.
type replay struct {
	net.Conn
	text io.Reader
}

func (r replay) Read(data []byte) (int, error) { return r.text.Read(data) }
func (replay) SetReadDeadline(time.Time) error { return nil }

func FuzzReceive(f *testing.F) {
	f.Add(appendMessage([]byte(handshake), message("a", "", string(make([]byte, 300)))))
	for _, text := range garbled {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		peer := &Peer{conn: replay{text: bytes.NewReader(text)}, dropped: true}
		received := 0
		err := peer.receive(zmq4.Router, func(_ *Peer, m Message) {
			received += len(appendMessage(nil, m))
			if len(m) == 0 || len(m) > maxFrames || received > len(text) {
				t.Fatalf("%d frames and %d bytes came out of %d bytes", len(m), received, len(text))
			}
		})
		if err == nil {
			t.Fatal("the end of the stream gave no error")
		}
	})
}
