package lite

import (
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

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

// state gives the variable for a tensor that an op changes in place. With no start, it starts as real zeros.
func (t *translator) state(held *tflite.Tensor, start *graph.Node) *graph.Variable {
	if t.states[held] != nil {
		return t.states[held]
	}
	v := t.newVariable(held)
	t.states[held] = v
	if t.isSketch {
		return v
	}
	b := t.builderFor(nil, nil)
	if start == nil {
		var zero int64
		if held.Quantization != nil {
			zero = held.Quantization.ZeroPoint[0]
		}
		start = b.Op("Fill", b.Const([]int(held.Shape), tensor.Int64), b.Const(zero, held.DType))
	}
	t.model.Init = append(t.model.Init, b.Op("AssignVariableOp", v.Handle, start))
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
