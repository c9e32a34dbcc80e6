package model_test

import (
	"math"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// wantWarnings holds that m has one warning that begins with each of starts.
func wantWarnings(t *testing.T, m *model.Model, starts ...string) {
	t.Helper()
	warnings, err := m.Warnings(t.Context())
	testenv.Must(t, err)
	matches := len(warnings) == len(starts)
	for i := 0; matches && i < len(starts); i++ {
		matches = strings.HasPrefix(warnings[i], starts[i])
	}
	if !matches {
		t.Errorf("%v warns of %q, want %q", m, warnings, starts)
	}
}

func TestTrainingModeIsWarnedOf(t *testing.T) {
	described, err := model.Describe(t.Context(), "testdata/training", model.Options{})
	testenv.Must(t, err)
	for _, m := range []*model.Model{load(t, "testdata/training").Model, described} {
		wantWarnings(t, m, "the layer drop is random", "the layer norm mixes the rows",
			"a call writes norm/moving_mean and norm/moving_variance,")
	}
	for _, name := range append([]string{"shared", "shared_keras2"}, networks...) {
		wantWarnings(t, load(t, "testdata/"+name).Model)
	}
	wantWarnings(t, load(t, "testdata/signatures").Model, "in the signature add, a call writes count,")
}

func TestAWeightThatIsNaNIsWarnedOf(t *testing.T) {
	m := load(t, "testdata/embedding")
	edited, err := m.Replace(t.Context(), map[*graph.Node]any{m.node("head/bias"): []float64{math.NaN(), 0}})
	testenv.Must(t, err)
	folder := t.TempDir()
	testenv.Must(t, export.Options{}.Whole(t.Context(), folder, edited))
	described, err := model.Describe(t.Context(), folder, model.Options{})
	testenv.Must(t, err)
	for _, m := range []*model.Model{edited, described} {
		wantWarnings(t, m, "the weight head/bias is NaN in 1 of 2 elements")
	}
	edited, err = m.Replace(t.Context(),
		map[*graph.Node]any{m.node("head/bias"): []float64{-math.MaxFloat32, math.Inf(-1)}})
	testenv.Must(t, err)
	wantWarnings(t, edited, "the weight head/bias is infinite in 1 of 2 elements")
}

func TestRandomOpsThatAreSwitchedOffAreNotLive(t *testing.T) {
	s, ctx := newSession(t), t.Context()
	testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
		x := b.Placeholder(tensor.Float32, tensor.Shape{tensor.Unknown, 2})
		withDefault := func(value any) *graph.Node {
			return b.Op("PlaceholderWithDefault", value, graph.Attrs{"shape": tensor.Shape{}})
		}
		drop := func(rate any) *graph.Node { return ops.Dropout(ctx, b, x, rate, nil, new(int64(1))) }
		dropIf := func(flag *graph.Node) *graph.Node {
			return flow.Cond(b, flag,
				func() []any { return []any{drop(0.5)} },
				func() []any { return []any{x} })[0]
		}
		fixed := b.Op("StatelessRandomUniform", []int32{2}, []int32{1, 2})
		for name, c := range map[string]struct {
			root *graph.Node
			live int
		}{
			"seeded dropout":      {drop(0.5), 1},
			"a rate to be fed":    {drop(b.Placeholder(tensor.Float32, tensor.Shape{})), 1},
			"a rate that is zero": {drop(withDefault(0.0)), 0},
			"a branch taken":      {dropIf(withDefault(true)), 1},
			"a branch not taken":  {dropIf(withDefault(false)), 0},
			"a side not selected": {ops.Where(b, withDefault(false), drop(0.5), x), 0},
			"a constant seed":     {fixed, 0},
		} {
			if got := model.RandomOps(c.root); len(got) != c.live {
				t.Errorf("%s has %d live random ops", name, len(got))
			}
		}
	}))
}

func TestVersion1DropoutFollowsItsFlag(t *testing.T) {
	for flag, live := range map[string]int{"false": 0, "true": 1} {
		m := load(t, writeGraph(t,
			placeholder("x", "DT_FLOAT"),
			node("off", "Const", "dtype=type: DT_BOOL", "value=tensor { dtype: DT_BOOL bool_val: "+flag+" }"),
			node("training", "PlaceholderWithDefault", "off", "dtype=type: DT_BOOL", "shape=shape {}"),
			node("switch", "Switch", "x", "training", float),
			node("shape", "Shape", "switch:1", float),
			node("noise", "RandomUniform", "shape", "T=type: DT_INT32", "dtype=type: DT_FLOAT"),
			node("noisy", "Mul", "switch:1", "noise", float),
			node("y", "Merge", "switch", "noisy", float, "N=i: 2"),
		))
		if got := m.Default.RandomOps(); len(got) != live {
			t.Errorf("with the flag %s, %d random ops are live", flag, len(got))
		}
	}
}
