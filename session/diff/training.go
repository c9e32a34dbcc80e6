package diff

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/session/diff/measure"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// TrainingSign is a layer that behaves as layers do in training mode.
type TrainingSign struct {
	Layer  string `json:"layer"`  // or the name of an op that is in none
	Random bool   `json:"random"` // it draws random numbers; otherwise it mixes the rows of a batch
	// Model is "first" or "second" if no layer of the other model does likewise, and else "".
	Model string `json:"model"`
}

// findTrainingMode lists the layers that are random, and those that mix rows in one model alone.
func (d *driver) findTrainingMode(p *pair.Signatures, in *measure.Inputs, changed bool) {
	var random, mixing [2][]*graph.Op
	var searching sync.WaitGroup
	for side, signature := range p.Sides {
		if changed && !p.IsConversion() {
			searching.Go(func() { mixing[side] = signature.RowMixingOps() })
		}
		random[side] = randomOps(p, side, in.Flags[side])
	}
	searching.Wait()
	for side, name := range pair.Ordinals {
		if len(mixing[1-side]) == 0 {
			d.addSigns(mixing[side], TrainingSign{Model: name})
		}
		if len(random[1-side]) > 0 {
			name = ""
		}
		d.addSigns(random[side], TrainingSign{Random: true, Model: name})
	}
}

func (d *driver) addSigns(ops []*graph.Op, sign TrainingSign) {
	for _, op := range ops {
		sign.Layer = cmp.Or(model.LayerOf(op), model.PlainName(op.Node()))
		if !slices.Contains(d.found.TrainingMode, sign) {
			d.found.TrainingMode = append(d.found.TrainingMode, sign)
		}
	}
}

// randomOps lists those of one side that are live when its boolean inputs, such as is_training, have some values.
func randomOps(p *pair.Signatures, side int, flags map[*graph.Node]bool) []*graph.Op {
	if len(flags) == 0 {
		return p.Sides[side].RandomOps()
	}
	outputs := model.Nodes(p.Sides[side].Outputs)
	err := p.Session(side).Build(graph.Scope{}, func(b *graph.Builder) {
		constants := map[*graph.Node]*graph.Node{}
		for n, value := range flags {
			constants[n] = b.Const(value, n.DType())
		}
		outputs = b.Rewrite(outputs, constants)
	})
	if err != nil {
		return p.Sides[side].RandomOps()
	}
	return model.RandomOps(outputs...)
}
