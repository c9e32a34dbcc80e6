package model

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Warnings says, in a sentence each, what would surprise someone who deploys the model: layers that are random or
// mix the rows of a batch, calls that write weights, and weights that are NaN or infinite.
// It reads every weight: its present value, or for a model from [Describe] the checkpoint's.
func (m *Model) Warnings(ctx context.Context) ([]string, error) {
	var warnings []string
	for _, s := range m.servedSignatures() {
		if s != m.Default && s.SameAs(m.Default) {
			continue
		}
		for _, warning := range s.Warnings() {
			if slices.Contains(warnings, warning) {
				continue
			}
			if s != m.Default {
				warning = fmt.Sprintf("in the signature %s, %s", s.Name, warning)
			}
			warnings = append(warnings, warning)
		}
	}
	err := m.eachWeight(ctx, func(weight *graph.Node, value *tensor.Tensor) error {
		if isFiniteFloat32(value) {
			return nil
		}
		summary, err := stats.Of(ctx, value)
		if summary.Faults() > 0 {
			warnings = append(warnings, weightWarning(weight, summary, value.Len()))
		}
		return err
	})
	return warnings, err
}

// servedSignatures leaves out the saved functions beside the default one, since some of those are meant for training.
// So is much of a signature that is only put together from the others.
func (m *Model) servedSignatures() []*Signature {
	return slices.DeleteFunc(m.allSignatures(), func(s *Signature) bool {
		return s != m.Default && s.IsFunction || s.Name == "" && len(m.Signatures) > 0
	})
}

// Warnings are those of [Model.Warnings] that the graph alone shows.
func (s *Signature) Warnings() (warnings []string) {
	for _, subject := range subjectsOf(s.RandomOps()) {
		warnings = append(warnings, subject+" is random, as in training mode, so one input can give different results")
	}
	for _, subject := range subjectsOf(s.RowMixingOps()) {
		warnings = append(warnings,
			subject+" mixes the rows of a batch, as in training mode, so a row's result depends on the others")
	}
	if names := s.writtenWeights(); len(names) > 0 {
		warnings = append(warnings, "a call writes "+words.List(names)+", so the model changes as it is used")
	}
	if s.keepsLSTMState() {
		warnings = append(warnings, "a fused LSTM goes on from the state that the last call left, as on a device "+
			"until reset_all_variables; each batch of a data set starts from zero")
	}
	return warnings
}

// subjectsOf names the layer of each op, once, or the op if it is in none.
func subjectsOf(ops []*graph.Op) (subjects []string) {
	for _, op := range ops {
		subject := "the op " + PlainName(op.Node())
		if layer := LayerOf(op); layer != "" {
			subject = "the layer " + layer
		}
		if !slices.Contains(subjects, subject) {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

// writtenWeights names the variables that a call writes, apart from the seeds of random ops.
func (s *Signature) writtenWeights() (names []string) {
	all := slices.Collect(graph.WithBodies(s.needed))
	seeds, arguments := seedVariables(all), argumentsOf(all)
	for _, op := range liveOps(s.needed, Nodes(s.Outputs)) {
		if !opinfo.Named(op.Type()).Is(opinfo.WritesVariable) || len(op.Inputs()) == 0 {
			continue
		}
		v := variableBehind(op.Inputs()[0], arguments)
		if v != nil && v.Role == "" && !seeds[v] && !isLSTMState(v) && !slices.Contains(names, v.Value.Name()) {
			names = append(names, v.Value.Name())
		}
	}
	return names
}

// variableBehind follows a handle out of functions, and out of TensorFlow 1's loops and branches.
func variableBehind(handle *graph.Node, arguments map[*graph.Node]*graph.Node) *graph.Variable {
	for handle.Variable() == nil {
		op := handle.Op()
		switch {
		case op.IsParam() && arguments[handle] != nil:
			handle = arguments[handle]
		case len(op.Inputs()) > 0 && op.Inputs()[0].Op().ID() < op.ID():
			handle = op.Inputs()[0]
		default:
			return nil
		}
	}
	return handle.Variable()
}

// isFiniteFloat32 clears most weights several times faster than a summary would. It looks at two elements at once:
// one more than an exponent of all ones carries into the place of the sign.
func isFiniteFloat32(t *tensor.Tensor) bool {
	const exponents, ones, signs = 0x7f800000_7f800000, 0x00800000_00800000, 0x80000000_80000000
	if t.DType() != tensor.Float32 || t.Len()%2 != 0 {
		return false
	}
	var carries uint64
	t.ReadBytes(func(data []byte) {
		var found uint64
		for ; len(data) >= 8; data = data[8:] {
			found |= binary.NativeEndian.Uint64(data)&exponents + ones
		}
		carries = found
	})
	return carries&signs == 0
}

func weightWarning(weight *graph.Node, summary stats.Summary, size int) string {
	fault := "NaN or infinite"
	switch {
	case summary.Inf == 0:
		fault = "NaN"
	case summary.NaN == 0:
		fault = "infinite"
	}
	return fmt.Sprintf("the weight %s is %s in %d of %s",
		PlainName(weight), fault, summary.Faults(), words.Count(size, "element"))
}

// eachWeight visits the float weights of all signatures that have values, a few megabytes at a time.
func (m *Model) eachWeight(ctx context.Context, visit func(*graph.Node, *tensor.Tensor) error) error {
	const chunkBytes = 32 << 20
	var chunk []*graph.Node
	var bytes int64
	weights := m.floatWeights()
	for i, weight := range weights {
		chunk = append(chunk, weight)
		bytes += max(weight.Shape().Bytes(weight.DType()), 0)
		if bytes < chunkBytes && i < len(weights)-1 {
			continue
		}
		values, err := m.Values(ctx, variablesAmong(chunk))
		for _, weight := range chunk {
			if value := cmp.Or(weight.Constant(), values[weight.Variable()]); value != nil && err == nil {
				err = visit(weight, value)
			}
		}
		if err != nil {
			return err
		}
		chunk, bytes = nil, 0
	}
	return nil
}

// floatWeights has one of the copies that signatures have of a constant.
func (m *Model) floatWeights() []*graph.Node {
	byName := map[string]*graph.Node{}
	for _, s := range m.allSignatures() {
		for _, weight := range indexWeights(s.Ops()).byOp {
			if name := PlainName(weight); weight.DType().IsFloat() {
				byName[name] = cmp.Or(byName[name], weight)
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName), graph.ByAge)
}

func variablesAmong(weights []*graph.Node) (variables []*graph.Variable) {
	for _, weight := range weights {
		if v := weight.Variable(); v != nil {
			variables = append(variables, v)
		}
	}
	return variables
}
