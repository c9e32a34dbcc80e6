package kernel

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/kernel/transport"
)

const (
	// Printed text and updates of a display are sent at most this often, unless much piles up.
	coalesceFor   = 50 * time.Millisecond
	maxStreamText = 64 << 10
	maxPending    = 16

	// A Jupyter server throws output away once 3 s hold 3,000 messages or 3 MB of printed
	// text. Counting a message as 1,000 bytes, this budget stays under both.
	serverBurst     = 1_200_000
	serverPerSecond = 500_000
	messageCost     = 1000
)

var notebookFormat = cell.Format{Width: 100, Rich: true}

// output sends what a cell shows to iopub. A lone print leaves at once and a result leaves
// with the idle status, so only a cell that prints again and again starts a timer.
type output struct {
	ctx        context.Context
	execution  *execution
	resultText string
	displayIDs map[string]string // from the engine's to the protocol's
	budget     *rate.Limiter

	mu          sync.Mutex
	overflow    *overflow // if the output goes to a page
	pending     []pendingOutput
	pendingText int // bytes
	lastSent    time.Time
	timer       *time.Timer // set while a flush is due
	resumeAt    time.Time   // when the budget allows more
	closed      bool
}

// pendingOutput is text for a stream, or else a display.
type pendingOutput struct {
	kind    string
	stream  string
	text    []byte
	display cell.Display
}

func newOutput(ctx context.Context, e *execution) *output {
	limit := rate.Inf
	if e.kernel.options.BehindServer {
		limit = serverPerSecond
	}
	return &output{ctx: ctx, execution: e, displayIDs: map[string]string{}, budget: rate.NewLimiter(limit, serverBurst)}
}

func (o *output) Format() cell.Format { return notebookFormat }

func (o *output) Print(text string) { o.print("stdout", text) }

func (o *output) Notice(text string) { o.write("stderr", escape(strings.TrimSuffix(text, "\n")+"\n")) }

// escape spells out control characters: notebooks obey colour codes, carriage returns and
// backspaces, and a console hands the text to a terminal.
func escape(text string) string { return termtext.Escape(strings.ReplaceAll(text, "\r\n", "\n")) }

// print writes as much of text as the client can show, and leaves the rest to the overflow.
func (o *output) print(stream, text string) {
	text = escape(text)
	if o.overflow == nil {
		o.write(stream, text)
		return
	}
	o.mu.Lock()
	shown, rest := o.overflow.split(text)
	o.mu.Unlock()
	o.write(stream, shown)
	if rest != "" {
		o.add(func() (urgent bool) {
			o.overflow.add(rest)
			return false
		})
	}
}

func (o *output) write(stream, text string) {
	for continued := false; text != ""; continued = true {
		if continued && o.ctx.Err() != nil {
			return
		}
		end := min(len(text), maxStreamText)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		o.add(func() (urgent bool) {
			// Text may pass updates, which have their place already.
			at := len(o.pending) - 1
			for at >= 0 && o.pending[at].kind == "update_display_data" {
				at--
			}
			if at < 0 || o.pending[at].stream != stream {
				at, o.pending = len(o.pending), append(o.pending, pendingOutput{kind: "stream", stream: stream})
			}
			o.pending[at].text = append(o.pending[at].text, text[:end]...)
			o.pendingText += end
			return o.pendingText >= maxStreamText || len(o.pending) >= maxPending
		})
		text = text[end:]
	}
}

func (o *output) Show(display cell.Display) {
	kind := "display_data"
	if display.Result {
		kind, o.resultText = "execute_result", display.Text
	}
	if id, shown := o.displayIDs[display.ID]; shown {
		kind, display.ID = "update_display_data", id
	} else if display.ID != "" {
		// Front ends match IDs across the notebook, so one must not repeat after a restart.
		id = o.execution.kernel.codec.newID()
		o.displayIDs[display.ID], display.ID = id, id
	}

	if kind == "execute_result" {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.pending = append(o.pending, pendingOutput{kind: kind, display: display})
		return
	}
	o.add(func() (urgent bool) {
		o.pending = slices.DeleteFunc(o.pending, func(older pendingOutput) bool {
			return older.kind == "update_display_data" && older.display.ID == display.ID
		})
		o.pending = append(o.pending, pendingOutput{kind: kind, display: display})
		return kind == "display_data"
	})
}

// add lets change add to the pending output, sends that now or soon, and then waits until
// the clients can take more.
func (o *output) add(change func() (urgent bool)) {
	o.mu.Lock()
	if urgent := change(); urgent || o.timer == nil && time.Since(o.lastSent) >= coalesceFor {
		o.flush()
	} else if o.timer == nil {
		o.timer = time.AfterFunc(coalesceFor, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.timer = nil
			o.flush()
		})
	}
	resumeAt := o.resumeAt
	o.resumeAt = time.Time{}
	o.mu.Unlock()

	if resumeAt.IsZero() { // nothing was sent since the last wait
		return
	}
	if wait := time.Until(resumeAt); wait > 0 {
		select {
		case <-time.After(wait):
		case <-o.ctx.Done():
		}
	}
	o.execution.kernel.iopub.Pace(o.ctx)
}

// flush is called with o.mu held.
func (o *output) flush() {
	if o.closed {
		return
	}
	if messages := o.take(); len(messages) > 0 {
		o.execution.kernel.iopub.Publish(messages...)
	}
}

// take turns the pending output into messages and charges them to the budget.
func (o *output) take() []transport.Message {
	e := o.execution
	if o.overflow != nil && o.overflow.changed {
		o.pending = append(o.pending, o.overflow.report(e.kernel.codec))
	}
	o.lastSent = time.Now()
	messages := make([]transport.Message, len(o.pending))
	for i, item := range o.pending {
		messages[i] = e.kernel.broadcast(e.request, item.kind, item.content(e.count))
		cost := messageCost
		if item.kind == "stream" {
			cost += len(messages[i][len(messages[i])-1])
		}
		o.resumeAt = o.lastSent.Add(o.budget.ReserveN(o.lastSent, cost).DelayFrom(o.lastSent))
	}
	o.pending, o.pendingText = nil, 0
	return messages
}

// close gives the messages not yet sent. Nothing is sent after it.
func (o *output) close() []transport.Message {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if o.timer != nil {
		o.timer.Stop()
	}
	if o.overflow != nil {
		defer o.overflow.close()
	}
	return o.take()
}

func (p pendingOutput) content(executionCount int) object {
	if p.kind == "stream" {
		return object{"name": p.stream, "text": string(p.text)}
	}
	content := object{"data": mimeBundle(p.display), "metadata": object{}}
	if width := p.display.ImageWidth; width > 0 {
		content["metadata"] = object{"image/png": object{"width": width}}
	}
	if p.display.ID != "" {
		content["transient"] = object{"display_id": p.display.ID}
	}
	if p.kind == "execute_result" {
		content["execution_count"] = executionCount
	}
	return content
}

func mimeBundle(display cell.Display) object {
	bundle := object{"text/plain": display.Text}
	for mime, data := range display.Rich {
		if strings.HasPrefix(mime, "text/") || strings.HasSuffix(mime, "+xml") {
			bundle[mime] = string(data)
		} else {
			bundle[mime] = data // JSON makes it base64
		}
	}
	return bundle
}

// resultOnly is the output of code that must show nothing.
type resultOnly struct {
	result cell.Display
}

func (*resultOnly) Format() cell.Format { return notebookFormat }
func (*resultOnly) Print(string)        {}
func (*resultOnly) Notice(string)       {}

func (r *resultOnly) Show(display cell.Display) {
	if display.Result {
		r.result = display
	}
}
