package kernel

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

func TestCellsAreCountedAndShowTheirResult(t *testing.T) {
	c := start(t, nil)
	reply, outputs := c.run("pass")
	reply.is("execute_reply", `{"status": "ok", "execution_count": 1, "payload": [], "user_expressions": {}}`)
	expectKinds(t, outputs)

	reply, outputs = c.run("<five>")
	reply.is("execute_reply", `{"status": "ok", "execution_count": 2}`)
	expectKinds(t, outputs, "execute_result")
	outputs[0].is("execute_result", `{"execution_count": 2, "data": {"text/plain": "<five>"}, "metadata": {}}`)
}

func TestErrorHasAColouredTrace(t *testing.T) {
	reply, outputs := start(t, nil).run("fail")
	reply.is("execute_reply", `{"status": "error", "execution_count": 1, "ename": "Error", "evalue": "it failed"}`)
	expectKinds(t, outputs, "error")
	outputs[0].is("error", `{"ename": "Error", "evalue": "it failed", "traceback":
		["\u001b[31mIn[1]:1:1:\u001b[0m \u001b[1mit failed\u001b[0m", "  fail", "  \u001b[1m^\u001b[0m", "  \u001b[0ma hint\u001b[0m"]}`)
}

func TestPanicIsOnlyAnError(t *testing.T) {
	c := start(t, nil)
	reply, _ := c.run("panic")
	reply.is("execute_reply", `{"status": "error", "evalue": "internal error: a bug"}`)
	reply, _ = c.ask(c.shell, "complete_request", `{"code": "panic"}`)
	reply.is("complete_reply", `{"status": "error", "evalue": "internal error: a bug"}`)
	reply, _ = c.run("pass")
	reply.is("execute_reply", `{"status": "ok"}`)
}

func TestSilentCellRunsUnseen(t *testing.T) {
	ran := make(chan bool, 1)
	c := start(t, map[string]script{"noisy": func(_ context.Context, out cell.Output) error {
		out.Print("text\n")
		out.Show(cell.Display{Text: "5", Result: true})
		ran <- true
		return nil
	}})
	for code, status := range map[string]string{"noisy": "ok", "fail": "error"} {
		reply, outputs := c.ask(c.shell, "execute_request",
			fmt.Sprintf(`{"code": %q, "silent": true, "store_history": true}`, code))
		reply.is("execute_reply", fmt.Sprintf(`{"status": %q, "execution_count": 0}`, status))
		expectKinds(t, outputs)
	}
	if len(ran) == 0 {
		t.Fatal("the cell did not run")
	}
}

func TestUnstoredCellIsShownButNotCounted(t *testing.T) {
	c := start(t, nil)
	reply, outputs := c.ask(c.shell, "execute_request", `{"code": "5", "store_history": false}`)
	reply.is("execute_reply", `{"status": "ok", "execution_count": 0}`)
	expectKinds(t, outputs, "execute_input", "execute_result")
	reply, _ = c.ask(c.shell, "history_request", `{"hist_access_type": "tail", "n": 5}`)
	reply.is("history_reply", `{"history": []}`)
}

func TestUserExpressionsFailOneByOne(t *testing.T) {
	c := start(t, nil)
	reply, outputs := c.ask(c.shell, "execute_request",
		`{"code": "pass", "user_expressions": {"a": "fail", "b": "7", "c": "pass"}}`)
	expectKinds(t, outputs, "execute_input")
	for name, fields := range map[string]string{
		"a": `{"status": "error", "evalue": "it failed"}`,
		"b": `{"status": "ok", "data": {"text/plain": "7"}, "metadata": {}}`,
		"c": `{"status": "ok", "data": {"text/plain": "None"}}`,
	} {
		received{t: t, kind: name, content: reply.content["user_expressions"].(object)[name].(object)}.is(name, fields)
	}
}

func TestStopOnError(t *testing.T) {
	for stop, status := range map[bool]string{true: "aborted", false: "ok"} {
		t.Run(fmt.Sprint(stop), func(t *testing.T) {
			c := start(t, nil)
			failing := c.send(c.shell, "execute_request", fmt.Sprintf(`{"code": "wait", "stop_on_error": %v}`, stop))
			second := c.submit("2")
			question := c.send(c.shell, "is_complete_request", `{"code": "x"}`)
			third := c.submit("3")
			for len(c.kernel.queue) < 3 || c.kernel.running.Load() == nil {
				time.Sleep(time.Millisecond)
			}
			c.kernel.Interrupt()

			c.replyTo(c.shell, failing).is("execute_reply", `{"status": "error"}`)
			after := c.submit("4") // sent in knowledge of the failure, so it runs
			c.replyTo(c.shell, second).is("execute_reply", fmt.Sprintf(`{"status": %q}`, status))
			c.replyTo(c.shell, question).is("is_complete_reply", `{"status": "complete"}`)
			c.replyTo(c.shell, third).is("execute_reply", fmt.Sprintf(`{"status": %q}`, status))
			c.replyTo(c.shell, after).is("execute_reply", `{"status": "ok"}`)
			if ran := len(c.outputs(second)) > 0; ran == stop {
				t.Fatalf("the queued cell ran: %v", ran)
			}
		})
	}
}

func TestStopOnErrorCatchesACellThatIsStillOnItsWay(t *testing.T) {
	k := &Kernel{queue: make(chan *request, 1)}
	late := &request{kind: "execute_request"}
	time.AfterFunc(20*time.Millisecond, func() { k.queue <- late })
	// An arrival in the future stretches the gap, so that a busy machine cannot miss it.
	if queued := k.takeQueued(time.Now().Add(time.Minute)); len(queued) != 1 || queued[0] != late {
		t.Fatalf("took %v", queued)
	}
}

func TestExitKeepsTheKernel(t *testing.T) {
	exit := func(status int) script {
		return func(context.Context, cell.Output) error { return &cell.Exit{Status: status} }
	}
	c := start(t, map[string]script{"exit(0)": exit(0), "exit(3)": exit(3)})
	reply, _ := c.run("exit(0)")
	reply.is("execute_reply", `{"status": "ok", "payload": [{"source": "ask_exit", "keepkernel": false}]}`)
	reply, _ = c.run("exit(3)")
	reply.is("execute_reply", `{"status": "error", "ename": "SystemExit", "evalue": "3", "execution_count": 2}`)
}

func TestCrashReachesTheRunningCell(t *testing.T) {
	c := start(t, nil)
	id := c.startCell("wait")
	c.kernel.ReportCrash("Check failed\n  while running In[1]:1")
	c.replyTo(c.shell, id).is("execute_reply", `{"status": "error", "ename": "Crash"}`)
	outputs := c.until(id, isIdle)
	expectKinds(t, outputs, "error")
	trace := fmt.Sprint(outputs[0].content["traceback"])
	if !strings.Contains(trace, "Check failed") ||
		!strings.Contains(trace, "In[1]:1") {
		t.Fatal(trace)
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	c := start(b, nil)
	b.ReportAllocs()
	for b.Loop() {
		_ = c.shell.Raw.SetDeadline(time.Time{})
		_ = c.iopub.Raw.SetDeadline(time.Time{})
		c.submit("5")
		c.shell.Receive()
		for range 4 { // busy, the input, the result, idle
			c.iopub.Receive()
		}
	}
}
