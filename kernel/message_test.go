package kernel

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/kernel/transport"
)

func TestOnlyRightlySignedMessagesRun(t *testing.T) {
	c := start(t, nil)
	header, content := headerOf("1", "execute_request"), `{"code": "pass"}`
	genuine := signed(testKey, header, content)
	changed := func(at int, frame string) [][]byte {
		return slices.Replace(slices.Clone(genuine), at, at+1, []byte(frame))
	}
	for _, message := range [][][]byte{
		signed("another key", header, content),
		changed(1, ""),
		changed(1, string(genuine[1][:10])),
		changed(5, `{"code": "other"}`),
		changed(0, "no delimiter"),
		genuine[:5],
		signed(testKey, "[]", content),
		signed(testKey, "{\"msg_type\": \"execute_request\", \"x\": \"\xff\"}", content),
		signed("another key", headerOf("2", "shutdown_request"), "{}"),
	} {
		c.shell.Send(message...)
		c.control.Send(message...)
	}
	c.ask(c.control, "kernel_info_request", "{}")

	c.shell.Send(genuine...)
	c.replyTo(c.shell, "1").is("execute_reply", `{"execution_count": 1}`)
	c.shell.Send(genuine...) // a replay
	reply, _ := c.run("pass")
	reply.is("execute_reply", `{"execution_count": 2}`)
}

func testCodec(t testing.TB) *codec {
	c, err := newCodec("", testKey)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// FuzzDecode splits its input into frames at zero bytes.
func FuzzDecode(f *testing.F) {
	genuine := signed(testKey, headerOf("1", "execute_request"), `{"code": "pass"}`)
	f.Add(bytes.Join(genuine, []byte{0}), false)
	f.Add(bytes.Join(append([][]byte{[]byte("route")}, genuine...), []byte{0}), true)
	f.Add([]byte("<IDS|MSG>\x00\x00null\x00\x00\x00"), true)
	c := testCodec(f)
	f.Fuzz(func(t *testing.T, text []byte, sign bool) {
		message := transport.Message(bytes.Split(text, []byte{0}))
		if last := len(message) - 4; sign && last > 0 {
			message[last-1] = signature(testKey, message[last:]...)
		}
		c.seen.Purge()
		r, err := c.decode(message)
		if err != nil {
			return
		}
		frames := message[len(r.route)+1:]
		if !bytes.Equal(frames[0], signature(testKey, frames[1:5]...)) {
			t.Fatal("a wrong signature was accepted")
		}
		var parent map[string]json.RawMessage
		if err := json.Unmarshal(r.header, &parent); err != nil || parent == nil {
			t.Fatalf("clients could not read the parent header %q", r.header)
		}
	})
}

// FuzzContent checks that any signed request gets an answer that can be sent.
func FuzzContent(f *testing.F) {
	f.Add("complete_request", `{"code": "é x", "cursor_pos": 2}`)
	f.Add("inspect_request", `{"code": "\ud800", "cursor_pos": -4}`)
	f.Add("history_request", `{"hist_access_type": "search", "pattern": "a*\\", "n": -1}`)
	f.Add("comm_open", `{"comm_id": 5}`)
	k := &Kernel{engine: fakeEngine{}, codec: testCodec(f), iopub: transport.NewPublisher(nil, slog.Default())}
	k.history.add(1, "a", "b")
	f.Fuzz(func(t *testing.T, kind, content string) {
		if bytes.Contains([]byte(content), []byte("panic")) {
			return // the fake engine would
		}
		reply, err := k.contentOfReply(&request{kind: kind, header: emptyObject, content: []byte(content)})
		if err == nil && kind != "comm_open" && !bytes.Contains(marshal(reply), []byte(`"status":`)) {
			t.Fatalf("%v has no status", reply)
		}
	})
}
