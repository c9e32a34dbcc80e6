package exec_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/exec"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// fixture is a runtime and a builder, whose failures end the test.
type fixture struct {
	*graph.Builder
	rt *exec.Runtime
}

func with(t *testing.T, body func(fixture)) {
	t.Helper()
	err := graph.New(nil).Build(graph.Scope{}, func(b *graph.Builder) {
		library, err := install.Find()
		b.Check(err)
		b.Check(capi.Load(library.Path))
		rt, err := exec.New(exec.Options{Threads: 2}, nil)
		b.Check(err)
		defer rt.Close(nil)
		body(fixture{b, rt})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) job(fetch *graph.Node, feeds ...*graph.Node) (*exec.Job, exec.Call) {
	run := work.Request{Fetches: []*graph.Node{fetch}, Feeds: feeds}.Walk()
	relower := func(instance lower.Instance) (*lower.Program, error) {
		return lower.Run(run, lower.Options{Instance: instance})
	}
	program, err := relower(lower.Instance{})
	f.Check(err)
	return f.rt.NewJob(program, run.Traits, exec.Threads{}, false), exec.Call{Lower: relower}
}

func (f fixture) run(ctx context.Context, fetch *graph.Node) []*tensor.Tensor {
	job, call := f.job(fetch)
	results, err := f.rt.Run(ctx, job, call)
	f.Check(err)
	return results
}

func TestAProgramIsKeptUntilItIsForgotten(t *testing.T) {
	with(t, func(f fixture) {
		job, call := f.job(f.Op("Neg", 1.0))
		expect := func(call exec.Call, want error) {
			t.Helper()
			if _, err := f.rt.Run(t.Context(), job, call); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		expect(exec.Call{}, exec.ErrNoProgram)
		expect(call, nil)
		expect(exec.Call{}, nil)
		f.rt.Forget(job)
		expect(exec.Call{}, exec.ErrNoProgram)
		f.rt.Close(nil)
		expect(call, exec.ErrClosed)
	})
}

func TestAVariableOutlivesItsProgramsAndCountsItsWrites(t *testing.T) {
	with(t, func(f fixture) {
		v := f.Op("VarHandleOp", graph.Attrs{"dtype": tensor.Int32, "shape": tensor.Shape{}}).Variable()
		job, call := f.job(f.Op("AssignVariableOp", v, 5))
		_, err := f.rt.Run(t.Context(), job, call)
		f.Check(err)
		f.rt.Forget(job)
		written := f.rt.Version(v.Handle.Op())
		if got := f.run(t.Context(), v.Value)[0].Int(0); got != 5 || f.rt.Version(v.Handle.Op()) != written {
			t.Errorf("read %d, or the read counted as a write", got)
		}
		f.run(t.Context(), f.Op("AssignAddVariableOp", v, 1))
		if f.rt.Version(v.Handle.Op()) == written {
			t.Error("a write left the version as it was")
		}
	})
}

func TestTilesGiveTheirResultsInOrder(t *testing.T) {
	with(t, func(f fixture) {
		x := f.Placeholder(tensor.Int64, nil)
		job, call := f.job(f.Op("Neg", x), x)
		for i := range int64(9) {
			call.Tiles = append(call.Tiles, []*tensor.Tensor{tensor.Scalar(i)})
		}
		call.Values = call.Tiles[0]
		results, err := f.rt.Run(t.Context(), job, call)
		f.Check(err)
		for i := range call.Tiles {
			if results[i].Int(0) != int64(-i) {
				t.Fatalf("got %v", results)
			}
		}
	})
}

func TestAWaitIsCancelledAndItsQueueKept(t *testing.T) {
	with(t, func(f fixture) {
		types := graph.Attrs{"component_types": []tensor.DType{tensor.Int32}}
		queue := f.Op("FIFOQueueV2", types)
		take := f.Op("QueueDequeueV2", queue, types)
		job, call := f.job(take)
		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := f.rt.Run(brief, job, call); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		ample, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		put := f.Op("QueueEnqueueV2", queue, []any{7})
		f.run(ample, put) // which the cancelled run may still take, on a slow machine
		f.run(ample, put)
		if got := f.run(ample, take)[0].Int(0); got != 7 {
			t.Errorf("got %d", got)
		}
	})
}
