package session_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestEveryDTypeComesBackUnchanged(t *testing.T) {
	f := open(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, dtype := range tensor.DTypes() {
		for _, shape := range []tensor.Shape{{}, {0, 3}, {2, 3}, {1, 1, 1, 1, 1, 1, 1, 1, 1, 2}, {300, 100}} {
			values := make([]any, shape.Len())
			for i := range values {
				values[i] = random.IntN(2)
				if dtype == tensor.String {
					values[i] = strings.Repeat("a\x00\xff", random.IntN(20))
				}
			}
			want, err := tensor.From(values, dtype)
			if err != nil {
				t.Fatal(err)
			}
			want = want.Reshape(shape)
			x := f.placeholder("x", dtype, nil)
			got := f.run(feeds{x: want}, f.op("Identity", x))[0]
			if got.Type() != want.Type() || !reflect.DeepEqual(got.List(), want.List()) {
				t.Errorf("%s came back as %s %v", want.Type(), got.Type(), got)
			}
		}
	}
}

func TestFeedsAreCheckedFirst(t *testing.T) {
	f := open(t)
	pixels := f.placeholder("pixels", tensor.Float32, tensor.Shape{-1, 3})
	scale := f.placeholder("scale", tensor.Int32, tensor.Shape{})
	y := f.op("Mul", pixels, f.op("Cast", scale, attrs{"DstT": tensor.Float32}))
	for _, c := range []struct {
		fed  feeds
		want string
	}{
		{nil, "no value was fed for pixels float32[?, 3] and scale int32[]"},
		{feeds{pixels: [][]int{{1, 2}}, scale: 1}, "cannot feed pixels float32[?, 3]: the value has shape [1, 2]"},
		{feeds{pixels: [][]int{{1, 2, 3}}, scale: 2.5}, "cannot feed scale int32[]: 2.5 does not fit int32"},
		{feeds{pixels: y, scale: 1}, "the value is a node"},
	} {
		_, err := f.Run(t.Context(), []node{y}, c.fed)
		f.expectError(err, c.want)
	}
}

func TestAnyNodeCanBeFedOrFetched(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Int32, nil)
	y := f.op("AddV2", x, 2)
	f.expect(f.op("Mul", y, 10), feeds{y: 7}, "70")
	var halves []node
	var group node
	f.build(func(b builder) {
		halves = b.Apply("Split", 0, x, attrs{"num_split": 2}).Outputs()
		group = b.Group(y, x)
	})
	got := f.run(feeds{x: []int{1, 2}, halves[0]: []int{9}}, halves[0], group, halves[1], x, x)
	if text := fmt.Sprint(got); text != "[[9] <nil> [2] [1 2] [1 2]]" {
		t.Errorf("got %s", text)
	}
	if got := f.run(feeds{x: 1}, x.Op().Done()); got[0] != nil {
		t.Errorf("a fed placeholder as a target gave %v", got)
	}
}

func TestABadNodeIsNamedAndSpoilsNothing(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Int32, nil)
	var elsewhere, inLoop node
	f.build(func(b builder) {
		elsewhere = b.In(graph.Scope{Device: "/device:GPU:7"}).Op("Neg", x)
		inLoop = loop(b, x, func(node) node { return b.Const(true, 0) }, func(n node) node {
			return b.Op("FloorMod", n, 0)
		})
	})
	for _, c := range []struct {
		bad          node
		opType, want string
		code         capi.Code
	}{
		{elsewhere, "Neg", "there is no device /device:GPU:7", capi.InvalidArgument},
		{f.op("Inv", f.op("Cast", x, attrs{"DstT": tensor.Int8})), "Inv", "no kernel for Inv with T=int8", capi.InvalidArgument},
		{f.op("FloorDiv", x, 0), "FloorDiv", "FloorDiv of x int32[2] and int32[]: Integer division by zero", capi.InvalidArgument},
		{f.op("AddV2", x, []int{1, 2, 3}), "AddV2", "x int32[2] and int32[3]", capi.InvalidArgument},
		{inLoop, "FloorMod", "division by zero", capi.InvalidArgument},
		{f.op("Fill", f.op("Mul", x, 1000000), 1.0), "Fill", "memory", capi.Unknown},
	} {
		_, err := f.Run(t.Context(), []node{c.bad}, feeds{x: []int{1, 2}})
		f.expectError(err, c.want)
		failure, ok := errors.AsType[*graph.RunError](err)
		if !ok || failure.Op == nil ||
			failure.Op.Type() != c.opType {
			t.Errorf("%v does not blame %s", err, c.opType)
		}
		if capi.CodeOf(err) != c.code {
			t.Errorf("%v has code %d, want %d", err, capi.CodeOf(err), c.code)
		}
		f.expect(f.op("Neg", x), feeds{x: 1}, "-1")
	}
}

func TestARefusalStopsARunEvenFromInsideAFunction(t *testing.T) {
	f := open(t)
	refusal := errors.New("not trusted")
	var result node
	f.build(func(b builder) {
		result = loop(b, b.Const(1, 0), func(node) node { return b.Const(false, 0) }, func(n node) node {
			return b.Add(graph.OpSpec{Type: "Neg", Inputs: []node{n}, Refusal: refusal}).Node()
		})
	})
	if _, err := f.Run(t.Context(), []node{result}, nil); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
}

func TestResultsStayTheSameAsAGraphSettlesAndItsFeedsGrow(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Float32, tensor.Shape{-1, 2})
	w, bias := f.variable([][]float32{{1, 2}, {3, 4}}), f.variable([]float32{1, -1})
	y := f.op("Max", f.op("AddV2", f.op("MatMul", x, w.Value), bias.Value), 0)
	for i := range 500 {
		rows := 1
		if i%100 == 99 {
			rows = 300_000
		}
		input := make([]float32, 2*rows)
		input[0] = float32(i)
		f.expect(y, feeds{x: tensor.Of(tensor.Shape{rows, 2}, input)}, fmt.Sprint([]int{i + 1, 2*i - 1}))
	}
}

func TestAGuardSeesABadFeedThatFollowsAGoodOne(t *testing.T) {
	f := open(t)
	perm := f.placeholder("perm", tensor.Int32, nil)
	y := f.op("Transpose", [][]int{{1, 2}}, perm)
	f.expect(y, feeds{perm: []int{1, 0}}, "[[1] [2]]")
	_, err := f.Run(t.Context(), []node{y}, feeds{perm: []int{1, -2}})
	f.expectError(err, "perm", "negative")
}

func TestADeepGraphRuns(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Int32, nil)
	y := x
	for range 20_000 {
		y = f.op("AddV2", y, x)
	}
	f.expect(y, feeds{x: 1}, "20001")
}

func TestProfileFindsEachOp(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Float32, nil)
	product := f.op("MatMul", x, x).SetName("product")
	profile, err := f.Profile(t.Context(), []node{f.op("Neg", product)}, feeds{x: [][]int{{1, 2}, {3, 4}}})
	if err != nil {
		t.Fatal(err)
	}
	if len(profile) != 2 || profile[0].Op != product.Op() || profile[0].Bytes != 16 || profile[0].Duration <= 0 {
		t.Errorf("got %+v", profile)
	}
	var trace strings.Builder
	if err := profile.WriteTrace(&trace); err != nil || !strings.Contains(trace.String(), `"name":"product"`) {
		t.Errorf("trace %s, error %v", &trace, err)
	}
}

func TestAClosedSessionRefusesRuns(t *testing.T) {
	f := open(t)
	y := f.op("Neg", 1)
	f.expect(y, nil, "-1")
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Run(t.Context(), []node{y}, nil); !errors.Is(err, session.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestDeeplyNestedBranchesRunOrAreRefused(t *testing.T) {
	f := open(t)
	taken := f.placeholder("taken", tensor.Bool, tensor.Shape{})
	var nest func(b builder, depth int, n node) node
	nest = func(b builder, depth int, n node) node {
		if depth == 0 {
			return n
		}
		return flow.Cond(b, taken, func() []any { return []any{nest(b, depth-1, b.Op("AddV2", n, 1))} }, func() []any { return []any{n} })[0]
	}
	var deep, deeper node
	f.build(func(b builder) { deep, deeper = nest(b, 2000, b.Const(0, 0)), nest(b, 2001, b.Const(0, 0)) })
	f.expect(deep, feeds{taken: true}, "2000")
	_, err := f.Run(t.Context(), []node{deeper}, feeds{taken: true})
	f.expectError(err, "nested 2000 deep")
}

func TestAHotRunThatFailsNamesItsOpAndWritesOnce(t *testing.T) {
	f := open(t)
	x, before, after := f.placeholder("x", tensor.Int32, tensor.Shape{}), f.variable(0), f.variable(0)
	quotient := f.op("FloorDiv", 6, x).SetName("quotient")
	for v, write := range map[*graph.Variable]node{
		before: f.op("AssignAddVariableOp", before.Handle, 1),
		after:  f.op("AssignAddVariableOp", after.Handle, quotient),
	} {
		for range 300 {
			f.run(feeds{x: 6}, write, quotient)
		}
		_, err := f.Run(t.Context(), []node{write, quotient}, feeds{x: 0})
		f.expectError(err, "quotient (FloorDiv)", "division by zero")
		f.expect(v.Value, nil, map[bool]string{true: "301", false: "300"}[v == before])
	}
}
