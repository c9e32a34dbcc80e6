package kernel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/kernel/transport"
)

// A cell can fail faster than "Run All" sends the next one. So a failure is held back until
// no cell has arrived for this long, and all that came by then count as queued behind it.
const (
	burstGap             = 10 * time.Millisecond
	burstGapBehindServer = 75 * time.Millisecond
	longestBurst         = 2 * time.Second
)

type executeRequest struct {
	Code            string            `json:"code"`
	Silent          bool              `json:"silent"`
	StoreHistory    bool              `json:"store_history"`
	StopOnError     bool              `json:"stop_on_error"`
	AllowStdin      bool              `json:"allow_stdin"` // false from nbclient and papermill, which no one sits at
	UserExpressions map[string]string `json:"user_expressions"`
}

// execution is a cell while it runs.
type execution struct {
	kernel    *Kernel
	request   *request
	count     int
	silent    bool
	output    *output
	interrupt context.CancelFunc
	finished  sync.Once // a crash finishes the cell from another goroutine
}

func (k *Kernel) execute(r *request) {
	asked := executeRequest{StoreHistory: true, StopOnError: true, AllowStdin: true}
	if err := r.parse(&asked); err != nil {
		k.answer(r, func() (object, error) { return nil, err })
		return
	}
	stored := asked.StoreHistory && !asked.Silent
	source := cell.Source{Name: "cell", Code: asked.Code, Cell: k.readCellMetadata(r), Unattended: !asked.AllowStdin}
	source.Deleted, k.deletedCells = k.deletedCells, nil
	if stored {
		k.executionCount++
		source.Name = fmt.Sprintf("In[%d]", k.executionCount)
	}

	ctx, interrupt := context.WithCancel(k.life)
	defer interrupt()
	e := &execution{kernel: k, request: r, count: k.executionCount, silent: asked.Silent, interrupt: interrupt}
	e.output = newOutput(ctx, e)
	if source.Cell != "" {
		e.output.overflow = new(overflow)
	}
	k.running.Store(e) // before anyone hears of the cell, so that no interrupt is missed
	e.announce(asked.Code)

	var out cell.Output = e.output
	if asked.Silent {
		out = &resultOnly{}
	} else if k.options.LastCrash != "" {
		out.Notice("The kernel was restarted after a crash.\n" + k.options.LastCrash)
		k.options.LastCrash = ""
	}
	err := k.eval(ctx, source, out)
	reply := outcome(err)
	if err == nil {
		reply["user_expressions"] = k.evalExpressions(ctx, asked.UserExpressions)
	}
	if stored {
		k.history.add(k.executionCount, asked.Code, e.output.resultText)
	}

	var queued []*request
	if err != nil && asked.StopOnError && !asked.Silent {
		queued = k.takeQueued(r.arrived)
	}
	k.running.Store(nil)
	e.finish(reply)
	k.abort(queued)
}

// readCellMetadata gives the id that a notebook sends with a cell, and notes the cells that it says are deleted.
func (k *Kernel) readCellMetadata(r *request) (id string) {
	var metadata struct {
		ID      string   `json:"cellId"`
		Deleted []string `json:"deletedCells"`
	}
	_ = json.Unmarshal(r.metadata, &metadata) // the protocol leaves it to each client
	k.deletedCells = append(k.deletedCells, metadata.Deleted...)
	return metadata.ID
}

func (k *Kernel) eval(ctx context.Context, source cell.Source, out cell.Output) error {
	return k.survive(func() error { return k.engine.Eval(ctx, source, out) })
}

func (e *execution) announce(code string) {
	k := e.kernel
	messages := []transport.Message{k.status(e.request, "busy")}
	if !e.silent {
		messages = append(messages,
			k.broadcast(e.request, "execute_input", object{"code": code, "execution_count": e.count}))
	}
	k.iopub.Publish(messages...)
}

// finish sends the reply, and then the last output and the idle status in one write.
func (e *execution) finish(reply object) {
	e.finished.Do(func() {
		k := e.kernel
		messages := e.output.close()
		if reply["status"] == "error" && !e.silent {
			report := maps.Clone(reply)
			delete(report, "status")
			messages = append(messages, k.broadcast(e.request, "error", report))
		}
		reply["execution_count"] = e.count
		k.reply(e.request, reply)
		k.iopub.Publish(append(messages, k.status(e.request, "idle"))...)
	})
}

// outcome is the reply to a cell that ended with err. A call of exit closes a console but
// leaves a notebook its state, and fails the notebook if the status is not 0.
func outcome(err error) object {
	payload := []object{}
	if exit, ok := errors.AsType[*cell.Exit](err); ok {
		if exit.Status != 0 {
			return object{
				"status":    "error",
				"ename":     "SystemExit",
				"evalue":    strconv.Itoa(exit.Status),
				"traceback": []string{exit.Error()},
			}
		}
		payload = append(payload, object{"source": "ask_exit", "keepkernel": false})
	} else if err != nil {
		return failure(err)
	}
	return object{"status": "ok", "payload": payload, "user_expressions": object{}}
}

// A notebook shows errors on pink or on dark red, where bold red and cyan cannot be read.
// So the place is red, the headline bold and the hints plain.
var notebookColours = strings.NewReplacer("\x1b[1m", "\x1b[31m", "\x1b[1;31m", "\x1b[1m", "\x1b[36m", "\x1b[0m")

func failure(err error) object {
	report, ok := errors.AsType[*cell.Error](err)
	if !ok {
		report = &cell.Error{Kind: cell.RuntimeError, Message: err.Error()}
	}
	return object{
		"status":    "error",
		"ename":     report.Kind,
		"evalue":    termtext.Escape(report.Message),
		"traceback": strings.Split(notebookColours.Replace(report.Render(true)), "\n"),
	}
}

func (k *Kernel) evalExpressions(ctx context.Context, expressions map[string]string) object {
	values := object{}
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		out := &resultOnly{result: cell.Display{Text: "None"}}
		if err := k.eval(ctx, cell.Source{Name: "expression", Code: expressions[name]}, out); err != nil {
			values[name] = failure(err)
		} else {
			values[name] = object{"status": "ok", "data": mimeBundle(out.result), "metadata": object{}}
		}
	}
	return values
}

// takeQueued empties the queue behind a failed cell. It runs before the failure is told, so
// a cell sent in answer to it is never among them.
func (k *Kernel) takeQueued(lastArrival time.Time) (queued []*request) {
	gap := burstGap
	if k.options.BehindServer {
		gap = burstGapBehindServer
	}
	for end := time.Now().Add(longestBurst); time.Now().Before(end); {
		var next *request
		select {
		case next = <-k.queue:
		case <-time.After(time.Until(lastArrival.Add(gap))):
			if len(k.queue) == 0 {
				return queued
			}
			continue
		}
		queued = append(queued, next)
		if next.kind == "execute_request" {
			lastArrival = next.arrived
		}
	}
	return queued
}

// abort refuses the cells among the requests and serves the rest.
func (k *Kernel) abort(requests []*request) {
	for _, r := range requests {
		if r.kind == "execute_request" {
			k.readCellMetadata(r) // a deletion is told only once
			k.answer(r, func() (object, error) { return object{"status": "aborted"}, nil })
		} else {
			k.serveShell(r)
		}
	}
}
