package kernel

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// serveShell answers one request, between a busy and an idle status.
func (k *Kernel) serveShell(r *request) {
	if r.kind == "execute_request" {
		k.execute(r)
		return
	}
	k.answer(r, func() (object, error) { return k.contentOfReply(r) })
	if r.kind == "shutdown_request" {
		k.end()
	}
}

func (k *Kernel) answer(r *request, makeContent func() (object, error)) {
	k.iopub.Publish(k.status(r, "busy"))
	var content object
	if err := k.survive(func() (err error) { content, err = makeContent(); return err }); err != nil {
		content = failure(err)
	}
	k.reply(r, content)
	k.iopub.Publish(k.status(r, "idle"))
}

func (k *Kernel) reply(r *request, content object) {
	if name, wantsReply := strings.CutSuffix(r.kind, "_request"); wantsReply {
		r.from.Send(k.codec.encode(r.route, name+"_reply", r.header, content))
	}
}

// survive turns a panic into an error, so that a bug does not cost the user the notebook's state.
func (k *Kernel) survive(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			k.options.Log.Error("internal error", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return call()
}

func (k *Kernel) contentOfReply(r *request) (object, error) {
	switch r.kind {
	case "kernel_info_request":
		return k.info(), nil
	case "complete_request":
		return withContent(r, k.complete)
	case "inspect_request":
		return withContent(r, k.inspect)
	case "is_complete_request":
		return withContent(r, k.isComplete)
	case "history_request":
		return withContent(r, k.history.answer)
	case "comm_info_request":
		return object{"status": "ok", "comms": object{}}, nil
	case "comm_open": // there are no comm targets, and the protocol asks for an unknown one to be closed
		return withContent(r, func(comm struct {
			ID string `json:"comm_id"`
		}) object {
			k.iopub.Publish(k.broadcast(r, "comm_close", object{"comm_id": comm.ID, "data": object{}}))
			return nil
		})
	case "interrupt_request":
		k.Interrupt()
		return object{"status": "ok"}, nil
	case "shutdown_request":
		return withContent(r, func(shutdown struct{ Restart bool }) object {
			content := object{"status": "ok", "restart": shutdown.Restart}
			k.iopub.Publish(k.broadcast(r, "shutdown_reply", content)) // for the other clients
			return content
		})
	}
	return nil, fmt.Errorf("this kernel does not answer %s", r.kind)
}

func withContent[Content any](r *request, answer func(Content) object) (object, error) {
	var content Content
	if err := r.parse(&content); err != nil {
		return nil, err
	}
	return answer(content), nil
}

func (r *request) parse(content any) error {
	if err := json.Unmarshal(r.content, content); err != nil {
		return fmt.Errorf("malformed %s: %w", r.kind, err)
	}
	return nil
}

func (k *Kernel) info() object {
	return object{
		"status":                 "ok",
		"protocol_version":       protocolVersion,
		"implementation":         "tfkernel",
		"implementation_version": k.options.Version,
		"banner":                 "tfkernel " + k.options.Version + ": a persistent TensorFlow graph and session. Try help().",
		"help_links":             []object{},
		"debugger":               false,
		"supported_features":     []string{},
		"language_info": object{
			"name":           "tfs",
			"version":        k.options.Version,
			"file_extension": ".tfs",
			// Front ends highlight only the languages they know, and the syntax is Python's.
			"mimetype":        "text/x-python",
			"codemirror_mode": "python",
			"pygments_lexer":  "python",
		},
	}
}

// codeAtCursor is what completion and inspection are asked about.
type codeAtCursor struct {
	Code   string `json:"code"`
	Cursor *int   `json:"cursor_pos"` // in code points
}

// offset gives the cursor in bytes, as the engine counts.
func (c codeAtCursor) offset() int {
	if c.Cursor != nil {
		passed := 0
		for offset := range c.Code {
			if passed >= *c.Cursor {
				return offset
			}
			passed++
		}
	}
	return len(c.Code)
}

func (k *Kernel) complete(at codeAtCursor) object {
	found := k.engine.Complete(at.Code, at.offset())
	start, end := utf8.RuneCountInString(at.Code[:found.Start]), utf8.RuneCountInString(at.Code[:found.End])
	matches, kinds := make([]string, len(found.Items)), make([]object, len(found.Items))
	for i, item := range found.Items {
		matches[i] = item.Text
		kinds[i] = object{"start": start, "end": end, "text": item.Text, "type": item.Kind, "signature": item.Detail}
	}
	return object{
		"status": "ok", "matches": matches, "cursor_start": start, "cursor_end": end,
		"metadata": object{"_jupyter_types_experimental": kinds},
	}
}

func (k *Kernel) inspect(at codeAtCursor) object {
	display, found := k.engine.Inspect(at.Code, at.offset(), notebookFormat)
	data := object{}
	if found {
		data = mimeBundle(display)
	}
	return object{"status": "ok", "found": found, "data": data, "metadata": object{}}
}

func (k *Kernel) isComplete(source struct{ Code string }) object {
	switch status, indent := k.engine.IsComplete(source.Code); status {
	case cell.Incomplete:
		return object{"status": "incomplete", "indent": indent}
	case cell.Invalid:
		return object{"status": "invalid"}
	default:
		return object{"status": "complete"}
	}
}
