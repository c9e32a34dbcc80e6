package kernel

import (
	"fmt"
	"strings"
	"testing"
)

func TestReplies(t *testing.T) {
	c := start(t, nil)
	for _, code := range []string{"a/b", "pass", "a\nb", "a/b"} {
		c.run(code)
	}
	for _, test := range []struct{ kind, content, want string }{
		{"kernel_info", `{}`, `{"status": "ok", "protocol_version": "5.5", "implementation_version": "1.2.3", "language_info": {
			"name": "tfs", "version": "1.2.3", "file_extension": ".tfs",
			"mimetype": "text/x-python", "codemirror_mode": "python", "pygments_lexer": "python"}}`},
		{"comm_info", `{}`, `{"status": "ok", "comms": {}}`},
		{"interrupt", `{}`, `{"status": "ok"}`},

		{"complete", `{"code": "😀é größe x", "cursor_pos": 6}`, `{"matches": ["grö!"], "cursor_start": 3, "cursor_end": 6, "metadata":
			{"_jupyter_types_experimental": [{"start": 3, "end": 6, "text": "grö!", "type": "node", "signature": "int32[]"}]}}`},
		{"complete", `{"code": "é ab", "cursor_pos": null}`, `{"matches": ["ab!"], "cursor_start": 2, "cursor_end": 4}`},
		{"complete", `{"code": "ab", "cursor_pos": 99}`, `{"matches": ["ab!"]}`},
		{"complete", `{"code": "ab", "cursor_pos": -1}`, `{"status": "ok", "matches": [], "cursor_start": 0, "cursor_end": 0}`},
		{"inspect", `{"code": "😀éx", "cursor_pos": 2}`, `{"found": true, "data": {"text/plain": "😀é"}, "metadata": {}}`},
		{"inspect", `{"code": "x", "cursor_pos": 0}`, `{"status": "ok", "found": false, "data": {}}`},

		{"is_complete", `{"code": "x"}`, `{"status": "complete", "indent": null}`},
		{"is_complete", `{"code": "if x:"}`, `{"status": "incomplete", "indent": "    "}`},
		{"is_complete", `{"code": ")"}`, `{"status": "invalid"}`},

		{"history", `{"hist_access_type": "tail", "n": 2}`, `{"history": [[1, 3, "a\nb"], [1, 4, "a/b"]]}`},
		{"history", `{"hist_access_type": "tail", "n": 0}`, `{"history": []}`},
		{"history", `{"hist_access_type": "range", "start": 1, "stop": 3, "output": true}`,
			`{"history": [[1, 1, ["a/b", "a/b"]], [1, 2, ["pass", null]]]}`},
		{"history", `{"hist_access_type": "range", "session": 1, "start": 4, "stop": null}`, `{"history": [[1, 4, "a/b"]]}`},
		{"history", `{"hist_access_type": "range", "session": -1}`, `{"history": []}`},
		{"history", `{"hist_access_type": "search", "pattern": "a?b", "unique": true}`, `{"history": [[1, 3, "a\nb"], [1, 4, "a/b"]]}`},
		{"history", `{"hist_access_type": "search", "pattern": "*s"}`, `{"history": [[1, 2, "pass"]]}`},
		{"history", `{"hist_access_type": "search", "pattern": "a.b(\\*"}`, `{"status": "ok", "history": []}`},
		{"history", `{"hist_access_type": "other"}`, `{"status": "error"}`},

		{"debug", `{}`, `{"status": "error", "evalue": "this kernel does not answer debug_request"}`},
		{"execute", `{"code": 5}`, `{"status": "error"}`},
		{"execute", `{"code": "x`, `{"status": "error"}`},
		{"inspect", `[]`, `{"status": "error"}`},
	} {
		t.Log(test.kind, test.content)
		reply, outputs := c.ask(c.shell, test.kind+"_request", test.content)
		reply.is(test.kind+"_reply", test.want)
		expectKinds(t, outputs)
	}
}

func TestUnknownCommIsClosed(t *testing.T) {
	c := start(t, nil)
	outputs := c.outputs(c.send(c.shell, "comm_open", `{"comm_id": "7", "target_name": "jupyter.widget.control"}`))
	outputs[0].is("comm_close", `{"comm_id": "7"}`)
	expectKinds(t, c.outputs(c.send(c.shell, "comm_msg", `{"comm_id": "7"}`)))
	reply, _ := c.run("pass") // neither was given a reply
	reply.is("execute_reply", `{"status": "ok"}`)
}

func TestHistoryForgetsItsOldestCells(t *testing.T) {
	var h history
	const cells = 20_000
	for line := 1; line <= cells; line++ {
		h.add(line, fmt.Sprint(line), strings.Repeat("x", 1000))
	}
	if kept := len(h.entries); kept*1000 > historyBytes || kept < 1000 || h.entries[kept-1].line != cells {
		t.Fatalf("%d entries are kept", kept)
	}
}
