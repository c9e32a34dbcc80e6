package session_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestAnAssignmentIsSeenByEveryOtherGraph(t *testing.T) {
	f := open(t)
	v, other := f.variable(1.0), f.variable(0.0)
	x := f.placeholder("x", tensor.Float32, nil)
	set, setNegated := f.op("AssignVariableOp", v.Handle, x), f.op("AssignVariableOp", v.Handle, f.op("Neg", x))
	add, read := f.op("AssignAddVariableOp", v.Handle, 1), f.op("AddV2", v.Value, other.Value)
	for i := range 300 {
		f.run(feeds{x: i}, set)
		f.run(nil, add)
		f.expect(read, nil, fmt.Sprint(i+1))
		f.run(feeds{x: i}, setNegated)
		f.run(nil, add)
		f.expect(read, nil, fmt.Sprint(1-i))
	}
}

func TestAssignedValuesReachCompiledRunsAndStayAsTheyWere(t *testing.T) {
	const count = 70 // several packs of handles, and a part of one
	f := open(t)
	variables, values, reads := []*graph.Variable{}, []*tensor.Tensor{}, []*graph.Node{}
	for i := range count {
		v := f.variable(0.0)
		variables, values, reads = append(
			variables,
			v,
		), append(
			values,
			tensor.Scalar(float32(i)),
		), append(
			reads,
			v.Value,
		)
	}
	all := f.op("Pack", reads)
	for range 300 { // until it is hot
		f.run(nil, all)
	}
	if err := f.Assign(t.Context(), variables, values); err != nil {
		t.Fatal(err)
	}
	for i, got := range tensor.Values[float32](f.run(nil, all)[0]) {
		if got != float32(i) {
			t.Errorf("variable %d is %v", i, got)
		}
	}
	f.run(nil, f.op("AssignAddVariableOp", variables[1].Handle, 1))
	f.run(nil, f.op("AssignVariableOp", variables[2].Handle, variables[1].Value))
	f.expect(variables[2].Value, nil, "2")
	if values[1].Float(0) != 1 {
		t.Errorf("a write to the variable changed the tensor that it was given, to %v", values[1])
	}
}

func TestAnAssignmentInsideALoopLasts(t *testing.T) {
	f := open(t)
	v := f.variable(0)
	var done node
	f.build(func(b builder) {
		done = loop(b, b.Const(0, 0), func(n node) node { return b.Op("Less", n, 5) }, func(n node) node {
			return b.After(b.Op("AssignVariableOp", v.Handle, n)).Op("AddV2", n, 1)
		})
	})
	f.expect(done, nil, "5")
	f.expect(v.Value, nil, "4")
}

func TestReadsComeBeforeWritesAndFetchedValuesNeverChange(t *testing.T) {
	f := open(t)
	const size = 1 << 20 // large enough for threads, and to be fetched without a copy
	initial := tensor.Of(tensor.Shape{size}, make([]float32, size))
	v := f.variable(initial)
	step := f.op("AssignAddVariableOp", v.Handle, f.op("Fill", []int{size}, 1.0))
	seen := []*tensor.Tensor{initial}
	for range 20 {
		seen = append(seen, f.run(nil, step, v.Value)[1])
	}
	for i, value := range seen {
		if want := float64(max(i-1, 0)); value.Float(0) != want || value.Float(size-1) != want {
			t.Errorf("value %d is %v, want %v", i, value.Float(0), want)
		}
	}
}

func TestWritesHappenInTheOrderTheyWereBuilt(t *testing.T) {
	f := open(t)
	v := f.variable(1)
	first, second := f.op("AssignVariableOp", v.Handle, 10), f.op("AssignAddVariableOp", v.Handle, 5)
	f.run(nil, second, first)
	f.expect(v.Value, nil, "15")
}

func TestAnUninitialisedVariableIsNamed(t *testing.T) {
	f := open(t)
	v := f.op("VarHandleOp", attrs{"dtype": tensor.Int32, "shape": []int{}}).Variable()
	_, err := f.Run(t.Context(), []node{v.Value.SetName("steps")}, nil)
	f.expectError(err, "variable steps is uninitialised")
	_, err = f.Run(t.Context(), []node{f.op("AssignVariableOp", v.Handle, v.Value)}, nil)
	f.expectError(err, "variable steps is uninitialised")
	_, err = f.Run(t.Context(), []node{f.op("AssignVariableOp", v.Handle, f.op("FloorDiv", 1, 0))}, nil)
	f.expectError(err, "division by zero")
	_, err = f.Run(t.Context(), []node{v.Value}, nil)
	f.expectError(err, "variable steps is uninitialised")
	f.run(nil, f.op("AssignVariableOp", v.Handle, 3))
	f.expect(v.Value, nil, "3")
}

func (f fixture) expectTimeout(n node) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := f.Run(ctx, []node{n}, nil); !errors.Is(err, context.DeadlineExceeded) {
		f.Fatalf("got %v, want a time-out", err)
	}
}

func TestStateSurvivesCancellationAndConfiguration(t *testing.T) {
	f := open(t)
	v := f.variable(1)
	table := f.op("HashTableV2", attrs{"key_dtype": tensor.String, "value_dtype": tensor.Int32})
	f.run(nil, f.op("LookupTableImportV2", table, []string{"cat"}, []int{7}))
	queueTypes := attrs{"component_types": []tensor.DType{tensor.Int32}}
	empty, full := f.op("FIFOQueueV2", queueTypes), f.op("FIFOQueueV2", queueTypes)
	f.run(nil, f.op("QueueEnqueueV2", full, []any{42}))
	draw := f.op("RandomUniform", []int{}, attrs{"dtype": tensor.Float64, "seed": 1})
	draws := map[float64]bool{f.run(nil, draw)[0].Float(0): true}

	var forever node
	f.build(func(b builder) {
		forever = loop(b, b.Const(0, 0), func(node) node { return b.Const(true, 0) }, func(n node) node {
			return b.After(b.Op("AssignAddVariableOp", v.Handle, 0)).Op("Identity", n)
		})
	})
	take := f.op("QueueDequeueV2", empty, queueTypes)
	for threads := range 2 {
		f.expectTimeout(forever)
		f.expectTimeout(take)
		if err := f.Configure(t.Context(), session.Options{Threads: threads + 1}); err != nil {
			t.Fatal(err)
		}
		draws[f.run(nil, draw)[0].Float(0)] = true
	}
	f.expect(v.Value, nil, "1") // would wait for ever if the loop were still running
	f.expect(f.op("LookupTableFindV2", table, "cat", -1), nil, "7")
	f.expect(f.op("QueueDequeueV2", full, queueTypes), nil, "42")
	f.run(nil, f.op("QueueEnqueueV2", empty, []any{5}))
	f.expect(take, nil, "5") // no cancelled run is still waiting to take it
	if len(draws) != 3 {
		t.Errorf("a seeded stream restarted: %v", draws)
	}
}

func TestGoroutinesLoseNoUpdates(t *testing.T) {
	f := open(t)
	counter, scratch := f.variable(0), f.variable(0)
	const workers, steps = 6, 250
	var wait sync.WaitGroup
	for worker := range workers {
		wait.Go(func() {
			var fetches []node
			err := f.Build(graph.Scope{}, func(b builder) {
				// Passing through Identity makes each graph adopt the counter.
				fetches = []node{b.Op("AssignAddVariableOp", b.Op("Identity", counter.Handle), 1)}
				for range worker % 3 {
					fetches = append(fetches, b.Op("AssignVariableOp", scratch.Handle, worker))
				}
			})
			for i := 0; i < steps && err == nil; i++ {
				_, err = f.Run(t.Context(), fetches, nil)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wait.Wait()
	f.expect(counter.Value, nil, fmt.Sprint(workers*steps))
}

func TestVariablesMayBeFreedWhileTheirSessionCloses(t *testing.T) {
	for range 20 {
		f := open(t)
		var writes []node
		for range 200 {
			writes = append(writes,
				f.op("AssignVariableOp", f.op("VarHandleOp", attrs{"dtype": tensor.Int32, "shape": []int{}}), 1))
		}
		if _, err := f.Compute(t.Context(), writes...); err != nil {
			t.Fatal(err)
		}
		runtime.GC() // finds the ops; the next collection finds their handles
		var closing sync.WaitGroup
		closing.Go(runtime.GC)
		closing.Go(func() { _ = f.Close() })
		closing.Wait()
		if left := f.Variables(); len(left) > 0 {
			t.Fatalf("%d variables are left", len(left))
		}
	}
}
