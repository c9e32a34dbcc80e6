package lite

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// called gives one of the subgraphs that the operator's options name.
func (o *op) called(index int) *tflite.Subgraph {
	if index >= len(o.Calls) {
		o.Failf("its options name no subgraph")
	}
	return o.Calls[index]
}

// results builds a call of g, and gives its outputs.
func (o *op) results(g *tflite.Subgraph, args []*graph.Node) []*graph.Node {
	return o.body.call(g, args).results(g.Outputs)
}

// noteEffects keeps a loop or branch that uses state in its place among the reads and writes.
func (o *op) noteEffects(outputs []*graph.Node) {
	if len(outputs) > 0 && outputs[0].Op().Stateful() {
		o.wrote(outputs[0].Op())
	}
}

func branch(o *op) []*graph.Node {
	condition, args := o.in(0), o.all()[1:]
	side := func(g *tflite.Subgraph) func() []any {
		return func() (results []any) {
			body := o.body.call(g, args)
			if len(g.Outputs) == 0 { // it is there for its effects
				return []any{o.Group(body.lastWrite...)}
			}
			for _, result := range body.results(g.Outputs) {
				results = append(results, result)
			}
			return results
		}
	}
	outputs := flow.Cond(o.afterEffects(), condition, side(o.called(0)), side(o.called(1)))
	o.noteEffects(outputs)
	return slices.DeleteFunc(outputs, func(n *graph.Node) bool { return n.Index() < 0 })
}

func loop(o *op) []*graph.Node {
	keepGoing := func(values []*graph.Node) *graph.Node {
		results := o.results(o.called(0), values)
		if len(results) != 1 {
			o.Failf("its condition gives %d values", len(results))
		}
		return results[0]
	}
	step := func(values []*graph.Node) []*graph.Node { return o.results(o.called(1), values) }
	outputs := flow.While(o.afterEffects(), o.all(), keepGoing, step)
	o.noteEffects(outputs)
	return outputs
}

// decompose builds the plain ops that come with a composite one, for runtimes that have no kernel for it.
func decompose(o *op) []*graph.Node { return o.results(o.called(0), o.all()) }

// callOnce has the model run a subgraph when it is loaded, where the interpreter would at the first call.
func callOnce(o *op) []*graph.Node {
	t, g := o.body.translator, o.called(0)
	if !t.initialised[g] {
		writes := t.call(g, nil).lastWrite
		t.model.Init = append(t.model.Init, writes...)
		t.initialised[g] = true
	}
	return nil
}

// resources are the variables and tables of a file, which all its subgraphs share.
type resources struct {
	contents    map[string]*tflite.Tensor // by the name of a variable, a tensor that is read from it or written to it
	variables   map[string]*graph.Variable
	states      map[*tflite.Tensor]*graph.Variable
	tables      map[int]*graph.Node
	borrowed    map[string]*graph.Op // TensorFlow's own resources, by type and shared name
	initialised map[*tflite.Subgraph]bool
}

func variableName(handle *tflite.Operator) string {
	if container := handle.Options.Text("container"); container != "" {
		return container + "/" + handle.Options.Text("shared_name")
	}
	return handle.Options.Text("shared_name")
}

// findResources finds what each variable holds, which the op for its handle does not say.
func findResources(file *tflite.File) resources {
	r := resources{
		contents:    map[string]*tflite.Tensor{},
		variables:   map[string]*graph.Variable{},
		states:      map[*tflite.Tensor]*graph.Variable{},
		tables:      map[int]*graph.Node{},
		borrowed:    map[string]*graph.Op{},
		initialised: map[*tflite.Subgraph]bool{},
	}
	names := map[*tflite.Tensor]string{}
	note := func(handle, value *tflite.Tensor) {
		name, isKnown := names[handle]
		if !isKnown || value == nil {
			return
		}
		held := *value
		if earlier := r.contents[name]; earlier != nil {
			held.Shape = held.Shape.Common(earlier.Shape)
		}
		held.Name = name
		r.contents[name] = &held
	}
	for _, g := range file.Subgraphs {
		for _, op := range g.Operators {
			switch {
			case op.Type == "VAR_HANDLE" && len(op.Outputs) == 1:
				names[op.Outputs[0]] = variableName(op)
			case op.Type == "ASSIGN_VARIABLE" && len(op.Inputs) == 2:
				note(op.Inputs[0], op.Inputs[1])
			case op.Type == "READ_VARIABLE" && len(op.Inputs) == 1 && len(op.Outputs) == 1:
				note(op.Inputs[0], op.Outputs[0])
			}
		}
	}
	return r
}

func (t *translator) newVariable(held *tflite.Tensor) *graph.Variable {
	spec := graph.OpSpec{Type: "VarHandleOp", Attrs: graph.Attrs{"dtype": held.DType, "shape": held.Shape}}
	if t.isSketch {
		spec.Outputs = []graph.Type{{DType: tensor.Resource}}
	}
	return t.source(held, spec).Variable()
}

// state gives the variable for a tensor that an op changes in place. It starts as real zeros.
func (t *translator) state(held *tflite.Tensor) *graph.Variable {
	if t.states[held] != nil {
		return t.states[held]
	}
	v := t.newVariable(held)
	t.states[held] = v
	if !t.isSketch {
		b, zero := t.builderFor(nil, nil), int64(0)
		if held.Quantization != nil {
			zero = held.Quantization.ZeroPoint[0]
		}
		zeros := b.Op("Fill", b.Const([]int(held.Shape), tensor.Int64), b.Const(zero, held.DType))
		t.model.Init = append(t.model.Init, b.Op("AssignVariableOp", v.Handle, zeros))
	}
	return v
}

func variableHandle(o *op) []*graph.Node {
	t, name := o.body.translator, variableName(o.Operator)
	if t.variables[name] == nil {
		held := t.contents[name]
		if held == nil { // only loops and branches use it, and nothing gives it a value
			held = &tflite.Tensor{Name: name, DType: tensor.Float32}
		}
		t.variables[name] = t.newVariable(held)
	}
	return []*graph.Node{t.variables[name].Handle}
}

func readVariable(o *op) []*graph.Node {
	return o.read(func(b *graph.Builder) *graph.Op {
		return b.Apply("ReadVariableOp", o.in(0), graph.Attrs{"dtype": o.out().DType})
	}).Outputs()
}

func assignVariable(o *op) []*graph.Node {
	o.write(func(b *graph.Builder) *graph.Op { return b.Apply("AssignVariableOp", o.in(0), o.in(1)) })
	return nil
}

func tableHandle(o *op) []*graph.Node {
	t, id := o.body.translator, o.Options.Int("table_id")
	if t.tables[id] == nil {
		t.tables[id] = t.source(o.out(), graph.OpSpec{Type: "HashTableV2", Attrs: o.attrs("key_dtype", "value_dtype")})
	}
	return []*graph.Node{t.tables[id]}
}

func fillTable(o *op) []*graph.Node {
	o.write(func(b *graph.Builder) *graph.Op { return b.Apply("LookupTableImportV2", o.in(0), o.in(1), o.in(2)) })
	return nil
}

func findInTable(o *op) []*graph.Node {
	return o.read(func(b *graph.Builder) *graph.Op {
		return b.Apply("LookupTableFindV2", o.in(0), o.in(1), o.scalar(2))
	}).Outputs()
}

func tableSize(o *op) *graph.Node {
	size := o.read(func(b *graph.Builder) *graph.Op { return b.Apply("LookupTableSizeV2", o.in(0)) })
	return o.Op("Reshape", size.Node(), []int{1})
}
