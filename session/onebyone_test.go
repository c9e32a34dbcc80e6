package session_test

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// outcome is what a run gives, and leaves in the variables that it uses.
type outcome struct {
	results, variables []*tensor.Tensor
	err                error
}

func valuesOf(variables []*graph.Variable) (nodes []node) {
	for _, v := range variables {
		nodes = append(nodes, v.Value)
	}
	return nodes
}

// together is the outcome of an ordinary run.
func (f fixture) together(fed feeds, fetches ...node) (o outcome) {
	o.results, o.err = f.Run(f.Context(), fetches, fed)
	o.variables = f.run(nil, valuesOf(graph.Variables(fetches...))...)
	return o
}

// oneByOne is the outcome that a run must have. It runs each op by itself, takes branches and
// turns loops on the host, and changes no variable. What is fed must be tensors.
func (f fixture) oneByOne(fed feeds, fetches ...node) (o outcome) {
	variables := graph.Variables(fetches...)
	m := &machine{fixture: f, fed: fed, now: map[*graph.Variable]*tensor.Tensor{}}
	for i, value := range f.run(nil, valuesOf(variables)...) {
		m.now[variables[i]] = value
	}
	m.before = maps.Clone(m.now)
	results, err := m.evaluate(fetches, map[node]any{})
	for _, result := range results {
		t, _ := result.(*tensor.Tensor) // nil for a target
		o.results = append(o.results, t)
	}
	for _, v := range variables {
		o.variables = append(o.variables, m.now[v])
	}
	o.err = err
	return o
}

// machine interprets a graph. Its values are tensors, and variables for their handles.
type machine struct {
	fixture
	fed         feeds
	before, now map[*graph.Variable]*tensor.Tensor
}

func (m *machine) evaluate(roots []node, values map[node]any) ([]any, error) {
	for n, value := range m.fed {
		if values[n] == nil {
			values[n] = value
		}
	}
	g := graph.Walk(roots, func(n node) bool { _, given := values[n]; return given })
	g.SortByAge()
	valuesOf := func(nodes []node) (found []any) {
		for _, n := range nodes {
			value, given := values[n]
			if !given && n.Index() >= 0 {
				value = values[g.StandIn(n.Op()).Output(n.Index())]
			}
			found = append(found, value)
		}
		return found
	}
	for _, op := range g.Ops {
		outputs, err := m.apply(op, valuesOf(op.Inputs()))
		if err != nil {
			return nil, err
		}
		for i, output := range outputs {
			if values[op.Output(i)] == nil {
				values[op.Output(i)] = output
			}
		}
	}
	return valuesOf(roots), nil
}

func (m *machine) call(f *graph.Func, args []any) ([]any, error) {
	values := map[node]any{}
	for _, param := range f.Params {
		values[param] = nil
		if param.Index() >= 0 {
			values[param], args = args[0], args[1:]
		}
	}
	results, err := m.evaluate(slices.Concat(f.Results, f.Effects), values)
	return results[:min(len(results), len(f.Results))], err
}

func isTrue(value any) bool { return value.(*tensor.Tensor).Int(0) != 0 }

func (m *machine) apply(op *graph.Op, in []any) ([]any, error) {
	switch op.Type() {
	case "Const":
		return []any{op.Node().Constant()}, nil
	case "NoOp", "Identity":
		return in, nil
	case "VarHandleOp":
		return []any{op.Node().Variable()}, nil
	case "ReadVariableOp":
		if op.Node().Variable() != nil {
			return []any{m.before[in[0].(*graph.Variable)]}, nil
		}
		return []any{m.now[in[0].(*graph.Variable)]}, nil
	case "AssignVariableOp":
		m.now[in[0].(*graph.Variable)] = in[1].(*tensor.Tensor)
		return nil, nil
	case "AssignAddVariableOp":
		v := in[0].(*graph.Variable)
		m.now[v] = m.run(nil, m.op("AddV2", m.now[v], in[1]))[0]
		return nil, nil
	case "If", "StatelessIf":
		if isTrue(in[0]) {
			return m.call(op.FuncAttr("then_branch"), in[1:])
		}
		return m.call(op.FuncAttr("else_branch"), in[1:])
	case "While", "StatelessWhile":
		for {
			test, err := m.call(op.FuncAttr("cond"), in)
			if err != nil || !isTrue(test[0]) {
				return in, err
			}
			in, err = m.call(op.FuncAttr("body"), in)
			if err != nil {
				return nil, err
			}
		}
	}
	return m.alone(op, in)
}

// alone runs a copy of op that knows nothing of its inputs.
func (m *machine) alone(op *graph.Op, in []any) (outputs []any, err error) {
	spec, fed := graph.OpSpec{Type: op.Type(), Attrs: op.Attrs(), Outputs: []graph.Type{}}, feeds{}
	var copied *graph.Op
	m.build(func(b builder) {
		for i, input := range op.Inputs() {
			spec.Inputs = append(spec.Inputs, b.Placeholder(input.DType(), nil))
			fed[spec.Inputs[i]] = in[i]
		}
		for _, output := range op.Outputs() {
			spec.Outputs = append(spec.Outputs, graph.Type{DType: output.DType()})
		}
		copied = b.Add(spec)
	})
	results, err := m.Run(m.Context(), copied.Outputs(), fed, session.Targets(copied.Done()))
	for _, result := range results {
		outputs = append(outputs, result)
	}
	return outputs, err
}

// differs says how o departs from want, or gives "". Finite floats may be off by tolerance, as a share of 1 + their size.
func (o outcome) differs(want outcome, tolerance float64) string {
	if (o.err == nil) != (want.err == nil) {
		return fmt.Sprintf("the error is %v, want %v", o.err, want.err)
	}
	if o.err != nil {
		return ""
	}
	expected := slices.Concat(want.results, want.variables)
	for i, got := range slices.Concat(o.results, o.variables) {
		if got == nil {
			continue
		}
		if got.Type() != expected[i].Type() {
			return fmt.Sprintf("value %d is %s, want %s", i, got.Type(), expected[i].Type())
		}
		for j := range got.Len() {
			x, y := got.Float(j), expected[i].Float(j)
			isNear := got.DType().IsFloat() && !math.IsInf(y, 0) && math.Abs(x-y) <= tolerance*(1+math.Abs(y))
			if x != y && !isNear && !(math.IsNaN(x) && math.IsNaN(y)) {
				return fmt.Sprintf("element %d of value %d, %s, is %v, want %v", j, i, got.Type(), x, y)
			}
		}
	}
	return ""
}
