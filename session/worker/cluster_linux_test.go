package worker_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// pair is a cluster of two workers, on ports of its own.
type pair struct {
	*testing.T
	port int
}

func (p pair) cluster() string {
	return fmt.Sprintf(`{"worker": ["127.0.0.1:%d", "127.0.0.1:%d"]}`, p.port, p.port+1)
}

func (p pair) target() string { return fmt.Sprintf("grpc://127.0.0.1:%d", p.port) }

// serve starts a process and waits for its first line.
func (p pair) serve(command *exec.Cmd) *exec.Cmd {
	p.Helper()
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { kill(command) })
	if line, err := bufio.NewReader(stdout).ReadString('\n'); !strings.Contains(line, "serving") {
		p.Fatalf("%v printed %q: %v", command, line, err)
	}
	return command
}

func kill(command *exec.Cmd) {
	_ = command.Process.Kill()
	_ = command.Wait()
}

func (p pair) worker(task int) *exec.Cmd {
	return p.serve(
		exec.Command(testenv.Binary(p, "tfrepl"), "worker", "--cluster", p.cluster(), "--task", strconv.Itoa(task),
			"--open-to-anyone"),
	)
}

func (p pair) open(target string) *session.Session {
	s, err := session.New(session.Options{Target: target})
	p.check(err)
	p.Cleanup(func() { p.check(s.Close()) })
	return s
}

func (p pair) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p pair) variable(s *session.Session, name, device string, value int) (v *graph.Variable) {
	p.Helper()
	p.check(s.Build(graph.Scope{Device: device}, func(b *graph.Builder) { v = b.Variable(p.Context(), value) }))
	v.Value.SetName(name)
	return v
}

func (p pair) op(s *session.Session, device, opType string, args ...any) (n *graph.Node) {
	p.Helper()
	p.check(s.Build(graph.Scope{Device: device}, func(b *graph.Builder) { n = b.Op(opType, args...) }))
	return n
}

func (p pair) expect(s *session.Session, n *graph.Node, want string) {
	p.Helper()
	got, err := s.Run(p.Context(), []*graph.Node{n}, nil)
	p.check(err)
	if fmt.Sprint(got[0]) != want {
		p.Errorf("%v is %v, want %s", n, got[0], want)
	}
}

func (p pair) expectLoss(s *session.Session, n *graph.Node, want string) {
	p.Helper()
	_, err := s.Run(p.Context(), []*graph.Node{n}, nil)
	if _, ok := errors.AsType[*session.WorkerError](err); !ok || !strings.Contains(err.Error(), want) {
		p.Errorf("got %v, want a WorkerError with %q", err, want)
	}
}

const second = "/job:worker/task:1"

func TestVariablesStayWhereTheyWereMadeAndFollowTheTarget(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p := pair{t, 2200}
	p.worker(0)
	p.worker(1)
	s := p.open("")
	steps := p.variable(s, "steps", "", 1)
	table := p.op(s, "", "HashTableV2", graph.Attrs{"key_dtype": tensor.String, "value_dtype": tensor.Int32})
	p.expect(s, p.op(s, "", "LookupTableImportV2", table, []string{"cat"}, []int{7}), "<nil>")

	p.check(s.Configure(t.Context(), session.Options{Target: p.target()}))
	devices, err := s.Devices(t.Context())
	p.check(err)
	if len(devices) != 2 || !session.DeviceMatches(second, devices[1].Name) {
		t.Errorf("devices are %v", devices)
	}
	p.expect(s, p.op(s, second, "AssignAddVariableOp", steps.Handle, 10), "<nil>")
	p.check(s.Configure(t.Context(), session.Options{Target: p.target(), Threads: 1}))
	p.expect(s, steps.Value, "11")
	_, err = s.Run(t.Context(), []*graph.Node{p.op(s, "/job:ps", "Neg", steps.Value)}, nil)
	if err == nil || !strings.Contains(err.Error(), "there is no device /job:ps") {
		t.Errorf("got %v", err)
	}

	other := p.open(p.target())
	p.expect(other, p.variable(other, "steps", "", 5).Value, "5")

	queueTypes := graph.Attrs{"component_types": []tensor.DType{tensor.Int32}}
	blocked := p.op(other, "", "QueueDequeueV2", p.op(other, second, "FIFOQueueV2", queueTypes), queueTypes)
	ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond) // past two heartbeats
	defer cancel()
	if _, err := other.Run(ctx, []*graph.Node{blocked}, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a time-out", err)
	}
	if err := other.Configure(t.Context(), session.Options{}); err == nil ||
		!strings.Contains(err.Error(), "cannot move") {
		t.Errorf("leaving a queue behind gave %v", err)
	}
	runtime.KeepAlive(blocked)

	p.check(s.Configure(t.Context(), session.Options{}))
	p.expect(s, steps.Value, "11")
	p.expect(s, p.op(s, "", "LookupTableFindV2", table, "cat", -1), "7")
}

func TestAnAbsentWorkerIsAnError(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p := pair{t, 2210}
	s := p.open(p.target())
	n := p.op(s, "", "Neg", 1)
	p.expectLoss(s, n, p.target()+" does not answer (connect: connection refused)")
	p.worker(0)
	p.expectLoss(s, n, "another worker in the cluster")
}

func TestAKilledWorkerIsNamedWithItsVariables(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p := pair{t, 2220}
	p.worker(0)
	victim := p.worker(1)
	s := p.open(p.target())
	near, far := p.variable(s, "near", "", 1), p.variable(s, "far", second, 2)
	sum := p.op(s, "", "AddV2", near.Value, far.Value)
	p.expect(s, sum, "3")

	kill(victim)
	for range 2 {
		p.expectLoss(s, sum, "task:1 does not answer; these variables went with it: far")
	}
	p.expect(s, p.op(s, "", "Neg", near.Value), "-1")

	p.worker(1)
	p.expectLoss(s, sum, "task:1 has been restarted; these variables went with it: far")
	p.expect(s, p.op(s, "", "AssignVariableOp", far.Handle, 5), "<nil>")
	p.expect(s, sum, "6")
}

func TestAFrozenWorkerDoesNotHangARun(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p := pair{t, 2230}
	p.worker(0)
	victim := p.worker(1)
	s := p.open(p.target())
	far := p.variable(s, "far", second, 2)
	p.expect(s, far.Value, "2")
	p.check(victim.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(victim.Process.Pid, nil, syscall.WUNTRACED, nil)
	p.check(err)
	p.expectLoss(s, far.Value, "task:1 does not answer")
	p.check(victim.Process.Signal(syscall.SIGCONT))
	p.expect(s, far.Value, "2")
}
