package session_test

import (
	"errors"
	"testing"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestAFeedReachesTheInsideOfALoop(t *testing.T) {
	f := open(t)
	w := f.variable(2)
	var inner, y node
	f.build(func(b builder) {
		y = repeat(b, 3, []node{b.Const(1, 0)}, func(_ node, v []node) []node {
			inner = b.Const(0, 0)
			weight := b.Op("ReadVariableOp", w.Handle)
			return []node{b.Op("AddV2", b.Op("Mul", v[0], weight), inner)}
		})[0]
	})
	f.expect(y, nil, "8")
	f.expect(y, feeds{inner: 1}, "15")
	f.expect(y, feeds{w.Value: 3}, "27")
	f.expect(w.Value, nil, "2")
	_, err := f.Run(t.Context(), []node{y, f.op("AssignVariableOp", w.Handle, 5)}, feeds{w.Value.SetName("w"): 3})
	f.expectError(err, "cannot feed w", "both writes to it and reads it")
}

func TestAFedConstantIsHonouredOrRefused(t *testing.T) {
	f := open(t)
	x := f.variable([][]float32{{1, 2, 3}, {4, 5, 6}}).Value
	var size, axis, factor, baked, slope, mean node
	f.build(func(b builder) {
		axis, factor = b.Const(0, 0).SetName("axis"), b.Const(2, 0).SetName("factor")
		size = b.Const([]int{1}, 0).SetName("size")
		mean = b.Op("Mean", b.Op("Mul", b.Op("Sum", x, axis), b.Op("Fill", size, 1.0)), 0)
	})
	f.build(func(b builder) { slope = autodiff.Gradients(t.Context(), b, []node{mean}, []node{x})[0] })
	f.build(func(b builder) { baked = b.Const(b.Fixed(factor).Int(0)*10, tensor.Int32) })
	f.expect(mean, feeds{axis: 1}, "10.5")
	f.run(feeds{size: []int{1}}, slope)
	_, err := f.Run(t.Context(), []node{slope}, feeds{size: []int{3}})
	f.expectError(err, "cannot feed size", "built for that shape")
	_, err = f.Run(t.Context(), []node{baked}, feeds{factor: 3})
	f.expectError(err, "cannot feed factor", "built into")
}

func TestAnAbortIsAnErrorThatNamesItsOp(t *testing.T) {
	f := open(t)
	v := f.variable(1)
	for _, size := range []int{1, 1 << 20} { // on the calling thread, and in a pool
		before := f.op("GatherV2", f.op("Exp", f.op("Fill", []int{size}, 0.0)), 0, 0)
		var abort, after node
		f.build(func(b builder) {
			abort = b.After(before, b.Op("Cos", b.Op("Fill", []int{size}, 0.0))).Op("Abort")
			after = b.After(abort).Op("GatherV2", []int{1}, 0, 0)
		})
		for range 3 {
			_, err := f.Run(t.Context(), []node{after, v.Value}, nil)
			failure, ok := errors.AsType[*graph.RunError](err)
			if !ok || failure.Op != abort.Op() ||
				!errors.Is(err, capi.ErrAborted) {
				t.Fatalf("got %v", err)
			}
			f.run(nil, f.op("AssignVariableOp", v.Handle, f.op("AddV2", v.Value, 1)))
		}
	}
	f.expect(v.Value, nil, "7")
}
